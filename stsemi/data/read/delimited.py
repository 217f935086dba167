"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stsemi.data.options import ReadOptions
from stsemi.data.read.layout import find_table
from stsemi.data.read.limits import MOST_BYTES
from stsemi.data.read.table import Record, Table, error_at
from stsemi.errors import InputError

# In order of preference: decimal commas can make the comma fit as well as the true separator.
_SEPARATORS = "\t;,|"


def read_delimited(path: Path, lines: list[str], options: ReadOptions) -> Table:
    """Read the lines of a delimited file."""
    separator = options.separator or _separator(path, lines)
    rows = (
        (line, cells)
        for line, cells in records(path, lines, separator)
        if not (line == 1 and lines[0].startswith("sep="))  # a hint for Excel
    )
    table = find_table(path, "delimited", rows, options, separator)
    if len(table.header) < 2:
        raise table.error("there is only one column; set `separator` if there should be more")
    return table


def records(path: Path, lines: list[str], separator: str) -> Iterator[Record]:
    """Yield every row, empty ones too. A quoted cell can make a row span several lines."""
    csv.field_size_limit(MOST_BYTES)
    padded = separator == " " or any(' "' in line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    done = 0
    try:
        for cells in reader:
            if reader.line_num > done + 1:
                # A quote that is never closed would silently swallow the rows after it.
                span = lines[done : reader.line_num]
                list(csv.reader(span, reader.dialect, strict=True))
                # So would a stray one, such as a ditto mark, up to the next stray one.
                if len(span) > 2 and {s.count(separator) for s in span} == {len(cells) - 1} != {0}:
                    raise csv.Error(f"it takes in whole rows, up to line {reader.line_num}")
            yield done + 1, cells
            done = reader.line_num
    except csv.Error as error:
        message = f"a quote is not closed ({error})"
        raise error_at(path, done + 1, message) from None


def raw_cells(row: str, separator: str) -> list[str]:
    """Split a row where `records` does, but keep quotes and padding."""
    if '"' not in row and separator != " ":
        return row.split(separator)
    mark = re.escape(separator)
    return re.findall(rf'{mark}( *(?:"(?:[^"]|"")*+")?[^{mark}]*)', separator + row)


def _separator(path: Path, lines: list[str]) -> str:
    """Choose the separator that gives the most rows of one width."""
    head = lines[:2000]

    def fit(separator: str) -> tuple[int, int]:
        rows: list[list[str]] = []
        with suppress(InputError):  # judge by the rows so far; the real pass reports a real fault
            rows.extend(cells for _, cells in islice(records(path, head, separator), 200))
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        stray_quotes = sum('"' in cell for cells in rows for cell in cells)
        return max(widths.values(), default=0), -stray_quotes

    best = max(_SEPARATORS, key=fit)
    return best if fit(best)[0] or fit(" ")[0] < 2 else " "
