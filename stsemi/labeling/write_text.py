"""Writing a labeled copy of a text file. Only the new cells differ from the input's bytes."""

import codecs
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import IO

from stsemi.data.options import ReadOptions
from stsemi.data.read import delimited, keel
from stsemi.data.read.added_columns import SOURCES
from stsemi.data.read.delimited import escape_formula
from stsemi.data.read.features import table_decimal_mark
from stsemi.data.read.text_file import read_text, split_end
from stsemi.errors import InputError
from stsemi.labeling.new_columns import BLANK, NewColumns

_log = logging.getLogger(__name__)


def write_text_copy(columns: NewColumns, options: ReadOptions, stream: IO[bytes]) -> None:
    """Write a labeled copy of a delimited, KEEL or ARFF file."""
    text = read_text(columns.table.path, options.encoding)
    if columns.table.format == "keel":
        lines = _keel_lines(columns, text.lines)
    else:
        mark = options.decimal or table_decimal_mark(columns.table) or "."
        lines = _delimited_lines(columns, text.lines, mark)
    write_lines(chain([text.bom], lines), columns, text.codec, stream)


def write_lines(
    lines: Iterable[str], columns: NewColumns, encoding: str, stream: IO[bytes]
) -> None:
    """Encode and write `lines`. Text that could not be read back is an error."""
    # The placeholders of a trial write do not use every class.
    _check_encodable(", ".join(columns.classes.values()), encoding)
    encode = codecs.getincrementalencoder(encoding)().encode
    for count, line in enumerate(lines):
        _check_encodable(line, encoding)
        stream.write(encode(line))
        if count % 10_000 == 0:
            _log.info("writing: %d rows", count)


def _check_encodable(text: str, encoding: str) -> None:
    try:
        text.encode(encoding)
        position, container = text.find("\0"), "a text file"
    except UnicodeEncodeError as error:
        position, container = error.start, f"the encoding {encoding}"
    except LookupError:
        raise InputError(f"`encoding`: {encoding!r} is not a text encoding") from None
    if position >= 0:
        character, context = text[position], text[max(0, position - 20) : position + 20]
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        raise InputError(
            f"{container} cannot hold the character {character!r} ({name}) in {context!r}; end "
            "`out` in .xlsx or .parquet"
        )


def _delimited_lines(columns: NewColumns, lines: list[str], mark: str) -> Iterator[str]:
    table, width, separator = columns.table, columns.width, columns.table.separator
    target, source_column, confidence_column, guess_column = columns.positions
    assert table.row_starts is not None
    next_start = dict(pairwise([*table.row_starts.tolist(), len(lines) + 1]))

    def read_row(line: int) -> tuple[list[str], str]:
        row, end = split_end("".join(lines[line - 1 : next_start[line] - 1]))
        return delimited.raw_cells(row, separator), end

    def cell(text: str) -> str:
        is_plain = not re.search('["\r\n]', text) and separator not in text
        # Consecutive spaces count as one separator, so an empty cell between them needs quotes.
        needs_quotes = not is_plain or (not text and separator == " ")
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    labels, guesses = {BLANK: cell("")}, {BLANK: cell("")}
    for row, name in columns.classes.items():
        labels[row] = guesses[row] = cell(escape_formula(name))
        if row >= len(table.lines):  # only the training table has this class
            continue
        if escape_formula(name) == name:  # copy the user's cell, with its quotes and spaces
            labels[row] = guesses[row] = read_row(int(table.lines[row]))[0][target]
            continue
        # A prediction is protected by an apostrophe if any given label of its class is.
        is_example = (table.columns[target] == name) & (columns.y >= 0)
        given = (read_row(line)[0][target] for line in table.lines[is_example].tolist())
        labels[row] = max(given, key=lambda raw: raw.count("'"))

    new_cells = columns.by_line(mark)
    names = [cell(escape_formula(name)) for name in columns.new_names.values()]
    yield from lines[: table.row_starts[0] - 1]  # a "sep=" line for Excel
    for line in next_start:
        cells, end = read_row(line)
        # New cells go in at `width`, before any trailing separators.
        if line in new_cells:
            label, source, confidence, guess = new_cells[line]
            cells += [""] * (width - len(cells))
            cells[width:width] = [labels[BLANK]] * len(names)
            if label is not None:
                cells[target] = labels[label]
            cells[source_column], cells[confidence_column] = cell(source), cell(confidence)
            cells[guess_column] = guesses[guess]
        elif line == table.header_line:
            cells[width:width] = names
        elif (table.header_line or line) < line < table.lines[0] and len(cells) >= width:
            cells[width:width] = [labels[BLANK]] * len(names)  # a further row of the header
        yield separator.join(cells) + end


def _keel_lines(columns: NewColumns, lines: list[str]) -> Iterator[str]:
    table, width = columns.table, columns.width
    target, source_column, confidence_column, guess_column = columns.positions
    labels = {BLANK: "?"}
    for index, name in columns.classes.items():
        labels[index] = _keel_name(name)
        if index < len(table.lines):  # copy the user's cell, with its quotes
            cells, _ = keel.raw_cells(split_end(lines[table.lines[index] - 1])[0], width)
            labels[index] = cells[target].strip()
    new_cells = columns.by_line()
    declarations, position = _declarations(columns), 0
    for number, line in enumerate(lines, 1):
        row, end = split_end(line)
        if number in new_cells:
            label, source, confidence, guess = new_cells[number]
            cells, comment = keel.raw_cells(row, width)
            separator = "" if "".join(cells) + comment == row else ","  # "" for whitespace
            padding = cells[width - 1].removesuffix(cells[width - 1].lstrip())[:1]
            cells[width:width] = [padding + "?"] * len(columns.new_names)
            if label is not None:
                cells[target] = cells[target].replace(cells[target].strip(), labels[label], 1)
            cells[source_column] = padding + (source or "?")
            cells[confidence_column] = padding + (confidence or "?")
            cells[guess_column] = padding + labels[guess]
            row = separator.join(cells) + comment
        elif row.lstrip().lower().startswith("@attribute"):
            row, position = declarations.get(position, row), position + 1
        yield row + end
        if number == table.header_line:
            yield from (declarations[i] + end for i in columns.new_names)


def _declarations(columns: NewColumns) -> dict[int, str]:
    """The added attributes by their positions. Earlier ones are declared again, for new values."""

    def nominal(values: list[str]) -> str:
        return f"{{{', '.join(map(_keel_name, dict.fromkeys(values)))}}}" if values else "string"

    table, classes = columns.table, list(columns.classes.values())
    target, source, confidence, guess = columns.positions
    types = {source: nominal(list(SOURCES)), confidence: "real", guess: nominal(classes)}
    may_have_new_classes = columns.training_classes and table.declared.get(target) != "numeric"
    if columns.is_target_new or may_have_new_classes:
        types[target] = nominal([*classes, *sorted(table.levels.get(target, ()))])
    return {i: f"@attribute {_keel_name(columns.names[i])} {kind}" for i, kind in types.items()}


def _keel_name(name: str) -> str:
    if re.fullmatch(r"[\w.-]+", name):
        return name
    escaped = re.sub(r"(['\\])", r"\\\1", name).replace("\n", r"\n").replace("\r", r"\r")
    return f"'{escaped}'"
