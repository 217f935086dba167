"""Writing labels into a copy of a text file. Lines are spliced, so all else keeps its bytes."""

import codecs
import logging
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import IO

from stsemi.data.options import ReadOptions
from stsemi.data.read import delimited, keel
from stsemi.data.read.added_columns import SOURCES
from stsemi.data.read.delimited import escape_formula
from stsemi.data.read.features import table_decimal_mark
from stsemi.data.read.text_file import read_text, split_end
from stsemi.labeling.new_columns import BLANK, Filling, check_encodable

_log = logging.getLogger(__name__)


def write_text_copy(filling: Filling, options: ReadOptions, stream: IO[bytes]) -> None:
    """Write the delimited, KEEL or ARFF file of `filling` to `stream`, labeled."""
    text = read_text(filling.table.path, options.encoding)
    for new in (*filling.new_names.values(), *filling.examples.values()):
        check_encodable(new, text.codec)  # it may come from another file
    if filling.table.format == "keel":
        pieces = _keel(filling, text.lines)
    else:
        mark = options.decimal or table_decimal_mark(filling.table) or "."
        pieces = _delimited(filling, text.lines, mark)
    encode = codecs.getincrementalencoder(text.codec)().encode
    stream.write(encode(text.bom))
    for count, piece in enumerate(pieces):
        stream.write(encode(piece))
        if count % 10_000 == 0:
            _log.info("writing: %d%%", 100 * count / len(text.lines))


def _delimited(filling: Filling, lines: list[str], mark: str) -> Iterator[str]:
    table, width = filling.table, filling.width
    separator, (target, source_at, confidence_at, guess_at) = table.separator, filling.positions
    assert table.row_starts is not None
    next_start = dict(pairwise([*table.row_starts.tolist(), len(lines) + 1]))

    def row_at(line: int) -> tuple[list[str], str]:
        row, end = split_end("".join(lines[line - 1 : next_start[line] - 1]))
        return delimited.raw_cells(row, separator), end

    def cell(text: str) -> str:
        is_plain = not re.search('["\r\n]', text) and separator not in text
        # Runs of spaces count as one separator, so an empty cell between them needs quotes.
        return text if is_plain and (text or separator != " ") else _quoted(text)

    labels, guesses = {BLANK: cell("")}, {BLANK: cell("")}
    for row, name in filling.examples.items():
        labels[row] = guesses[row] = cell(escape_formula(name))
        if row >= len(table.lines):
            continue
        if escape_formula(name) == name:
            labels[row] = guesses[row] = row_at(int(table.lines[row]))[0][target]
            continue
        # A prediction is protected by an apostrophe if any given label of its class is.
        is_alike = (table.columns[target] == name) & (filling.given >= 0)
        given = (row_at(line)[0][target] for line in table.lines[is_alike].tolist())
        labels[row] = max(given, key=lambda raw: raw.count("'"))

    written = dict(zip(table.lines.tolist(), filling.written.rows(mark), strict=True))
    names = [cell(escape_formula(name)) for name in filling.new_names.values()]
    yield from lines[: table.row_starts[0] - 1]  # a "sep=" line for Excel
    for line in next_start:
        cells, end = row_at(line)
        # New cells go in at `width`, ahead of any trailing separators.
        if line in written:
            label, source, confidence, guess = written[line]
            cells += [""] * (width - len(cells))
            cells[width:width] = [labels[BLANK]] * len(names)
            if label is not None:
                cells[target] = labels[label]
            cells[source_at], cells[confidence_at] = cell(source), cell(confidence)
            cells[guess_at] = guesses[guess]
        elif line == table.header_line:
            cells[width:width] = names
        elif (table.header_line or line) < line < table.lines[0] and len(cells) >= width:
            cells[width:width] = [labels[BLANK]] * len(names)  # a further row of the header
        yield separator.join(cells) + end


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _keel(filling: Filling, lines: list[str]) -> Iterator[str]:
    table, width = filling.table, filling.width
    target, source_at, confidence_at, guess_at = filling.positions
    labels = {BLANK: "?"} | {row: _keel_name(name) for row, name in filling.examples.items()}
    for example in filling.examples:
        if example < len(table.lines):
            cells, _ = keel.raw_cells(split_end(lines[table.lines[example] - 1])[0], width)
            labels[example] = cells[target].strip()
    written = dict(zip(table.lines.tolist(), filling.written.rows(), strict=True))
    declarations, position = _declarations(filling), 0
    for number, line in enumerate(lines, 1):
        row, end = split_end(line)
        if number in written:
            label, source, confidence, guess = written[number]
            cells, comment = keel.raw_cells(row, width)
            separator = "" if "".join(cells) + comment == row else ","  # or padding parts them
            gap = cells[width - 1].removesuffix(cells[width - 1].lstrip())[:1]
            cells[width:width] = [gap + "?"] * len(filling.new_names)
            if label is not None:
                cells[target] = cells[target].replace(cells[target].strip(), labels[label], 1)
            cells[source_at] = gap + (source or "?")
            cells[confidence_at] = gap + (confidence or "?")
            cells[guess_at] = gap + labels[guess]
            row = separator.join(cells) + comment
        elif row.lstrip().lower().startswith("@attribute"):
            row, position = declarations.get(position, row), position + 1
        yield row + end
        if number == table.header_line:
            yield from (declarations[at] + end for at in filling.new_names)


def _declarations(filling: Filling) -> dict[int, str]:
    """The added attributes by their positions. Earlier ones are declared again, for new values."""

    def nominal(values: list[str]) -> str:
        return f"{{{', '.join(map(_keel_name, dict.fromkeys(values)))}}}" if values else "string"

    table, classes = filling.table, list(filling.examples.values())
    target, source_at, confidence_at, guess_at = filling.positions
    types = {source_at: nominal(list(SOURCES)), confidence_at: "real", guess_at: nominal(classes)}
    if filling.is_target_new or (filling.borrowed and table.declared.get(target) != "numeric"):
        types[target] = nominal([*classes, *sorted(table.levels.get(target, ()))])
    return {at: f"@attribute {_keel_name(filling.names[at])} {kind}" for at, kind in types.items()}


def _keel_name(name: str) -> str:
    if re.fullmatch(r"[\w.-]+", name):
        return name
    escaped = re.sub(r"(['\\])", r"\\\1", name).replace("\n", r"\n").replace("\r", r"\r")
    return f"'{escaped}'"
