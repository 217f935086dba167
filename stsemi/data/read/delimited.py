"""Reading delimited text, such as CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from stsemi.data.options import ReadOptions
from stsemi.data.read.added_columns import is_labeled_output
from stsemi.data.read.cells import MISSING_NUMBER, is_number, unit_of
from stsemi.data.read.layout import find_table
from stsemi.data.read.table import MAX_BYTES, Cells, Record, Table, check_size, error_at
from stsemi.errors import InputError

# In order of preference: with decimal commas, the comma can score as well as the true separator.
_SEPARATORS = "\t;,|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def read_delimited(path: Path, lines: list[str], options: ReadOptions) -> Table:
    """Read the lines of a delimited file."""
    separator = options.separator or _separator(path, lines)
    # Only now is it known what separates the cells, so the size is checked once more.
    widths = (
        len(line.split()) if separator == " " else line.count(separator) + 1 for line in lines
    )
    check_size(path, cells=sum(widths))
    rows = (
        (line, cells)
        for line, cells in records(path, lines, separator)
        if not (line == 1 and lines[0].startswith("sep="))  # a hint for Excel
    )
    table = find_table(path, "delimited", rows, options, separator)
    has_apostrophes = any("'" in line for line in lines)
    return _unescaped(table) if has_apostrophes and is_labeled_output(table) else table


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula.

    Such a text also gets one if it has apostrophes already, so that `unescape_formula` can tell
    ours from the user's.
    """
    stripped = cell.lstrip("'")
    if not stripped.startswith(_FORMULA_STARTS):
        return cell
    is_value = (
        is_number(stripped) or unit_of(stripped) or stripped.strip().casefold() in MISSING_NUMBER
    )
    return cell if is_value else f"'{cell}"


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return cell[1:] if cell.startswith("'") and escape_formula(cell[1:]) == cell else cell


def _unescaped(table: Table) -> Table:
    def column(cells: Cells) -> Cells:
        cells, rows = cells.copy(), np.flatnonzero(np.strings.startswith(cells, "'"))
        cells[rows] = list(map(unescape_formula, cells[rows]))
        return cells

    return replace(
        table,
        header=tuple(map(unescape_formula, table.header)),
        columns=list(map(column, table.columns)),
        other_rows={n: list(map(unescape_formula, row)) for n, row in table.other_rows.items()},
    )


def records(path: Path, lines: list[str], separator: str) -> Iterator[Record]:
    """Yield every row, empty ones too. A quoted cell can make a row span several lines."""
    csv.field_size_limit(MAX_BYTES)
    padded = separator == " " or any(' "' in line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    n_read = 0
    try:
        for cells in reader:
            if reader.line_num > n_read + 1:
                # A quote that is never closed would silently swallow the rows after it.
                span = lines[n_read : reader.line_num]
                list(csv.reader(span, reader.dialect, strict=True))
                # So would a stray one, such as a ditto mark, up to the next stray one.
                if len(span) > 2 and {s.count(separator) for s in span} == {len(cells) - 1} != {0}:
                    raise csv.Error(f"it encloses whole rows, up to line {reader.line_num}")
            yield n_read + 1, cells
            n_read = reader.line_num
    except csv.Error as error:
        raise error_at(path, n_read + 1, f"a quote is not closed ({error})") from None


def raw_cells(row: str, separator: str) -> list[str]:
    """Split a row where `records` does, but keep quotes and padding."""
    if '"' not in row and separator != " ":
        return row.split(separator)
    mark = re.escape(separator)
    return re.findall(rf'{mark}( *(?:"(?:[^"]|"")*+")?[^{mark}]*)', separator + row)


def _separator(path: Path, lines: list[str]) -> str:
    """Choose the separator that gives the most rows of one width."""
    rows = {separator: _first_rows(path, lines, separator) for separator in _SEPARATORS + " "}
    widths = {s: Counter(len(cells) for cells in rows[s] if len(cells) > 1) for s in rows}

    def score(separator: str) -> tuple[int, int]:
        stray_quotes = sum('"' in cell for cells in rows[separator] for cell in cells)
        return max(widths[separator].values(), default=0), -stray_quotes

    def splits_few_rows(separator: str) -> bool:
        is_unsplit = [len(cells) == 1 for cells in rows[separator]]
        return sum(is_unsplit) > score(separator)[0] and is_unsplit[0]

    best = max(_SEPARATORS, key=score)
    # In a single column of texts, punctuation splits few rows, and spaces split unevenly.
    if all(map(splits_few_rows, _SEPARATORS)) and 3 * score(" ")[0] < 2 * len(rows[" "]):
        return min(",;\t|", key=lambda separator: widths[separator].total())
    return best if score(best)[0] or score(" ")[0] < 2 else " "


def _first_rows(path: Path, lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(InputError):  # the rows so far are enough; the full read reports any error
        first = islice(records(path, lines[:2000], separator), 200)
        rows.extend(cells for _, cells in first if cells)
    return rows
