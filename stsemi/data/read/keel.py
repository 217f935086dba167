"""KEEL and dense ARFF files. One parser reads both, as KEEL's header extends ARFF's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from stsemi.data.read.cells import from_declared, key_among
from stsemi.data.read.table import Record, Table, collect, distinct, error_at, tidy
from stsemi.data.read.text_file import split_end

#: What these formats write for a value that is missing. In quotes, a header may declare it.
MISSING = ("", "?", "<null>")
#: KEEL's semi-supervised partitions declare this as if it were a class.
UNLABELED = "unlabeled"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_CELL = re.compile(rf",(\s*+(?:{_QUOTED})?[^,%]*)")
_SPACED_CELL = re.compile(rf",?(\s*+(?:{_QUOTED}|[^\s,%]++)(?:\s++(?=,))?)")
_KEYWORD = re.compile(r"@([a-z]+)(.*)", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"""\s*({_QUOTED}|[^\s{{'"][^\s{{]*+)\s*(.*)""")
_NOMINAL = re.compile(rf"\{{((?>(?<=[{{,\s])(?:{_QUOTED})|.)*?)\}}\s*(?:%.*)?")
_OTHER_TYPE = re.compile(r"(real|integer|numeric|string|date)\b", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    line: int
    #: None for strings and dates, which are judged by their values.
    kind: Literal["numeric", "nominal"] | None
    values: frozenset[str] = frozenset()
    date_format: str = ""


def looks_like_keel(lines: list[str]) -> bool:
    """Whether the first line that is no comment starts a KEEL or ARFF header."""
    first = next((text for _, text in _content(lines)), "")
    return first.lower().startswith(("@relation", "@attribute"))


def raw_cells(row: str, width: int = 2) -> tuple[list[str], str]:
    """Split a row into cells that keep their quotes and padding, and its closing comment.

    Where commas give fewer than `width` cells, spaces and tabs part them too, and stay as the next
    cell's padding. So a row without commas is its cells joined by nothing, and joining any row's
    cells by commas gives the same values.
    """
    is_plain = not any(special in row for special in "'\"%")
    cells, comment = (row.split(","), "") if is_plain else _split(_CELL, row)
    if len(cells) < width:
        spaced, rest = _split(_SPACED_CELL, row)
        if len(spaced) >= width and rest.lstrip(", \t")[:1] in ("", "%"):
            return spaced, rest
    return cells, comment


def _split(cell: re.Pattern[str], row: str) -> tuple[list[str], str]:
    cells, position, row = [], 0, "," + row
    while found := cell.match(row, position):
        cells.append(found[1])
        position = found.end()
    if cells and position < len(row):  # the space before a comment goes with the comment
        position -= len(cells[-1]) - len(cells[-1].rstrip())
        cells[-1] = cells[-1].rstrip()
    return cells, row[position:]


def read_keel(path: Path, lines: list[str]) -> Table:
    """Read the lines of a KEEL or ARFF file."""
    content = _content(lines)
    attributes: list[_Attribute] = []
    roles: dict[str, tuple[int, list[str]]] = {}
    for line, text in content:
        found = _KEYWORD.fullmatch(text)
        keyword, rest = (found[1].lower(), found[2]) if found else ("", "")
        if keyword == "data":
            break
        if keyword == "attribute":
            attributes.append(_attribute(path, line, rest))
        elif keyword in ("input", "inputs", "output", "outputs"):
            names = [name for name in _values(path, line, rest, 1) if name]
            roles[keyword.removesuffix("s")] = line, names
        elif keyword != "relation":
            expected = "@relation, @attribute, @inputs, @outputs or @data"
            raise error_at(path, line, f"expected {expected}, but found {text[:40]!r}")
    else:
        raise error_at(path, max(1, len(lines)), "the file ends before @data")
    if len(attributes) < 2:
        raise error_at(path, line, "at least two attributes must be declared before @data")

    columns, row_lines = collect(_rows(path, content, len(attributes)), len(attributes))
    if not len(row_lines):
        raise error_at(path, line, "there are no data rows after @data")
    table = Table(
        path,
        "keel",
        tuple(attribute.name for attribute in attributes),
        columns,
        row_lines,
        header_line=attributes[-1].line,
        declared={place: a.kind for place, a in enumerate(attributes) if a.kind},
        levels={place: a.values for place, a in enumerate(attributes) if a.kind == "nominal"},
        inputs=_places(path, attributes, *roles.get("input", (0, []))),
        outputs=_places(path, attributes, *roles.get("output", (0, []))),
    )
    for place, attribute in enumerate(attributes):
        if attribute.kind == "nominal":
            _check_declared(table, place, attribute)
    formats = {index: a.date_format for index, a in enumerate(attributes) if a.date_format}
    dates = {index: pd.Series(from_declared(table, index, form)) for index, form in formats.items()}
    return replace(table, typed=dates)


def _content(lines: list[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if (text := split_end(line)[0].strip()) and not text.startswith("%"):
            yield number, text


def _values(path: Path, line: int, text: str, width: int) -> list[str]:
    values = [cell.strip() for cell in raw_cells(text, width)[0]]
    if "?" in text or "<" in text:
        values = ["" if value in MISSING else value for value in values]
    if "'" in text or '"' in text:
        return [_unquoted(path, line, value) for value in values]
    return values


def _unquoted(path: Path, line: int, value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    if not re.fullmatch(_QUOTED, value):
        raise error_at(path, line, f"the quotes in {value[:40]!r} do not match")
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _attribute(path: Path, line: int, text: str) -> _Attribute:
    if parts := _ATTRIBUTE.fullmatch(text):
        name = tidy(_unquoted(path, line, parts[1]))
        if listed := _NOMINAL.fullmatch(parts[2]):
            values = set(_values(path, line, listed[1], 2))
            if "," not in listed[1]:  # {a b} may be two values or one
                values.add(listed[1].strip())
            return _Attribute(name, line, "nominal", frozenset(values - {""}))
        if kind := _OTHER_TYPE.match(parts[2]):
            if kind[1].lower() == "date":
                form = re.match(rf"{_QUOTED}|[^\s%]*", parts[2][kind.end() :].strip())
                return _Attribute(
                    name, line, None, date_format=_unquoted(path, line, form[0]) if form else ""
                )
            return _Attribute(name, line, None if kind[1].lower() == "string" else "numeric")
    message = "an attribute needs a name and a type: real, integer, numeric, string, date or {a, b}"
    raise error_at(path, line, message)


def _places(
    path: Path, attributes: list[_Attribute], line: int, names: list[str]
) -> tuple[int, ...]:
    places = {attribute.name.casefold(): place for place, attribute in enumerate(attributes)}
    places |= {attribute.name: place for place, attribute in enumerate(attributes)}
    found = []
    for name in map(tidy, names):
        if (place := places.get(name, places.get(name.casefold()))) is None:
            raise error_at(path, line, f"{name!r} is not a declared attribute")
        found.append(place)
    return tuple(found)


def _rows(path: Path, content: Iterator[tuple[int, str]], width: int) -> Iterator[Record]:
    for line, text in content:
        if text.startswith("{"):
            raise error_at(path, line, "sparse ARFF is not supported; save the data as dense rows")
        cells = _values(path, line, text, width)
        if len(cells) > width and cells[width].startswith("{"):
            message = f"ARFF row weights, such as {cells[width]}, are not supported; remove them"
            raise error_at(path, line, message)
        if len(cells) < width or any(cells[width:]):
            message = f"this row has {len(cells)} values, but {width} attributes are declared"
            raise error_at(path, line, message)
        yield line, cells[:width]


def _check_declared(table: Table, column: int, attribute: _Attribute) -> None:
    key_of = key_among(attribute.values)
    allowed = {key_of(value) for value in (*attribute.values, *MISSING, UNLABELED)}
    values, places = distinct(table.columns[column])
    for place, value in enumerate(values):
        if key_of(value) not in allowed:
            raise table.error(
                f"{value[:40]!r} is not among the values that line {attribute.line} declares "
                f"for {attribute.name!r}",
                row=int((places == place).argmax()),
            )
