"""KEEL and dense ARFF files. One parser reads both, as KEEL's header extends ARFF's.

Keywords may have any letter case, names and values may be quoted, and % starts a comment. Commas,
spaces or tabs separate the values. A nominal value that the header does not declare is an error.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from stsemi.data.read.cells import category_key_function
from stsemi.data.read.table import Record, Table, collect, distinct, error_at, tidy
from stsemi.encoding.dates import Times, century_end, in_century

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
#: The fields of Java's SimpleDateFormat, each with its code in `strptime` and what it matches.
_JAVA_FIELDS = {
    "yy": ("%y", r"\d\d"),
    "y+": ("%Y", r"\d{4}"),
    "M{3,}": ("%b", r"[a-z]{3}"),
    "M+": ("%m", r"\d\d?"),
    "d+": ("%d", r"\d\d?"),
    "D+": ("%j", r"\d{1,3}"),
    "[Hk]+": ("%H", r"\d\d?"),
    "h+": ("%I", r"\d\d?"),
    "m+": ("%M", r"\d\d?"),
    "s+": ("%S", r"\d\d?"),
    "a+": ("%p", r"[ap]m"),
    # Fractions of a second, weekdays and zones are not needed.
    "S+": ("", r"\d+"),
    "E+": ("", r"[a-z]+"),
    "[zZX]+": ("", r"[a-z]*(?:[-+][\d:]+)?"),
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    line: int
    #: None for strings and dates, whose kind is inferred from their values.
    kind: Literal["numeric", "nominal"] | None
    values: frozenset[str] = frozenset()
    date_format: str = ""


def looks_like_keel(lines: list[str]) -> bool:
    """Whether the first line that is not a comment starts a KEEL or ARFF header."""
    first = next((text for _, text in _content(lines)), "")
    return first.lower().startswith(("@relation", "@attribute"))


def raw_cells(row: str, width: int = 2) -> tuple[list[str], str]:
    """Split a row into cells that keep their quotes and padding, and its closing comment.

    Where commas give fewer than `width` cells, spaces and tabs also separate cells, and are kept
    as the padding of the next cell. So concatenating the cells restores a row without commas, and
    joining the cells of any row with commas gives the same values.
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
        declared={index: a.kind for index, a in enumerate(attributes) if a.kind},
        levels={index: a.values for index, a in enumerate(attributes) if a.kind == "nominal"},
        inputs=_column_indices(path, attributes, *roles.get("input", (0, []))),
        outputs=_column_indices(path, attributes, *roles.get("output", (0, []))),
    )
    for index, attribute in enumerate(attributes):
        if attribute.kind == "nominal":
            _check_declared(table, index, attribute)
        elif attribute.date_format:
            dates = _parse_declared_dates(table, index, attribute.date_format)
            table.typed[index] = pd.Series(dates)
    return table


def _content(lines: list[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if (text := line.strip()) and not text.startswith("%"):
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
            if kind[1].lower() not in ("date", "string"):
                return _Attribute(name, line, "numeric")
            found = re.match(rf"{_QUOTED}|[^\s%]*", parts[2][kind.end() :].strip())
            date_format = (
                _unquoted(path, line, found[0]) if found and kind[1].lower() == "date" else ""
            )
            return _Attribute(name, line, None, date_format=date_format)
    message = "an attribute needs a name and a type: real, integer, numeric, string, date or {a, b}"
    raise error_at(path, line, message)


def _column_indices(
    path: Path, attributes: list[_Attribute], line: int, names: list[str]
) -> tuple[int, ...]:
    indices = {attribute.name.casefold(): index for index, attribute in enumerate(attributes)}
    indices |= {attribute.name: index for index, attribute in enumerate(attributes)}
    found = []
    for name in map(tidy, names):
        if (index := indices.get(name, indices.get(name.casefold()))) is None:
            raise error_at(path, line, f"{name!r} is not a declared attribute")
        found.append(index)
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
    key_of = category_key_function(attribute.values)
    allowed = {key_of(value) for value in (*attribute.values, *MISSING, UNLABELED)}
    values, codes = distinct(table.columns[column])
    for code, value in enumerate(values):
        if key_of(value) not in allowed:
            message = f"{value[:40]!r} is not among the values that line {attribute.line} declares"
            raise table.error(f"{message} for {attribute.name!r}", int((codes == code).argmax()))


def _parse_declared_dates(table: Table, column: int, java_format: str) -> Times:
    """Each row's time, in the format that an ARFF header declares, such as yy-MM-dd."""
    name, codes, pattern = table.name(column), [], ""
    for token, letter in re.findall(r"('[^']*'|([a-zA-Z])\2*|.)", java_format):
        fields = [field for key, field in _JAVA_FIELDS.items() if re.fullmatch(key, token)]
        if not letter:
            pattern += re.escape(token.strip("'") or "'")
        elif not fields:
            raise table.error(f"{token!r} in the date format of {name!r} is not supported")
        else:
            code, matched = fields[0]
            codes += [code] if code else []
            pattern += f"({matched})" if code else matched
            pattern += "[a-z]*" if code == "%b" else ""
    values, rows = distinct(table.columns[column])
    found = [re.fullmatch(pattern, value, re.IGNORECASE) for value in values]
    texts = pd.Series([" ".join(match.groups()) if match else None for match in found])
    times = pd.to_datetime(texts, format=" ".join(codes), errors="coerce").to_numpy("M8[s]")
    if (is_invalid := np.isnat(times) & (np.array(values) != "")).any():
        first = int(is_invalid.argmax())
        message = f"{values[first][:40]!r} in {name!r} is not a date in the format {java_format!r}"
        raise table.error(f"{message} that the header declares", int((rows == first).argmax()))
    if "%y" in codes:
        times = in_century(times, century_end(pd.DatetimeIndex(times).dropna().year))
    return times[rows]
