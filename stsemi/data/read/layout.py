"""Locating the table among the rows of a text file or a sheet: title, header, data and totals.

A row under the names is skipped only if it is certainly a header: a further row of a Qualtrics or
SurveyMonkey export, or a row of questions. For any other row that is unlike the data, such as a row
of units, an error asks for `header`. All rows must have the same width, except that a file may omit
empty last cells, or the name of its row numbers.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import Literal

import numpy as np

from stsemi.data.options import ReadOptions
from stsemi.data.read.cells import MISSING_NUMBER, is_number
from stsemi.data.read.leakage import named_as_id
from stsemi.data.read.table import (
    SAMPLE_ROWS,
    TARGET_NAMES,
    Cells,
    Record,
    Table,
    casefolded,
    collect,
    error_at,
    quoted,
    tidy,
)
from stsemi.encoding.text import are_text

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|median):?", re.IGNORECASE)
_QUESTION = re.compile(r".*\w \w.*\?", re.DOTALL)
_QUALTRICS = re.compile(r"""\{["']ImportId["']""")
_SURVEYMONKEY = re.compile(r"respondent[ _]?id,collector[ _]?id", re.IGNORECASE)


def find_table(
    path: Path,
    format: Literal["delimited", "workbook"],
    records: Iterable[Record],
    options: ReadOptions,
    separator: str = ",",
) -> Table:
    """Pick the header and the data rows out of a file's rows."""
    starts: list[int] = []
    other_rows: dict[int, list[str]] = {}  # a row stays here unless it turns out to be data

    def recorded() -> Iterator[Record]:
        for line, cells in records:
            starts.append(line)
            if any(cells):
                other_rows[line] = cells
            # A row of dashes is a horizontal rule, or a row of units where no column has any.
            if any(cell.strip().strip("-") for cell in cells):
                yield line, cells

    def as_data(rows: Iterator[Record]) -> Iterator[Record]:
        for line, cells in rows:
            del other_rows[line]
            yield line, cells

    rows = recorded()
    if given := options.header_lines:
        rows = (record for record in rows if record[0] == given[0] or record[0] > given[-1])
    notes: list[str] = []
    rows = _without_footnotes(rows, notes)
    head = list(islice(rows, SAMPLE_ROWS))
    if len(head) < 2:
        raise error_at(path, None, "there are no data rows")
    sample = [[tidy(cell) for cell in cells] for _, cells in head]

    if given and head[0][0] != given[0]:
        raise error_at(path, given[0], "`header` names this line, but it is empty")
    # How many rows the header has, where the user or a survey tool says so.
    n_header_rows = 1 if given else 0 if options.header is False else _survey_header_rows(sample)
    start, has_header = (0, True) if n_header_rows else _find_start(sample, options)
    if has_header is None:
        message = "is this the row of column names, or data? Set `header` to true or false"
        raise error_at(path, head[start][0], message)

    first, width = sample[start], mode(map(len, sample[start:]))
    if start:
        notes.append(f"the text above line {head[start][0]} is skipped as a title")
    top = start + (n_header_rows or bool(has_header))
    if has_header and not n_header_rows:
        top += _extra_header_rows(path, [line for line, _ in head[start:]], sample[top:], options)
    notes += [f"line {n} is skipped as a further row of the header" for n, _ in head[start:top][1:]]
    body: Iterator[Record] = as_data(chain(head[top:], rows))
    if has_header:
        below = sample[top:]
        if _lacks_index_name(first, below):
            first = ["", *first]
        used = max(map(_filled_width, [first, *below]))
        width = len(first) if format == "workbook" else min(len(first), used)
        # Between runs of spaces, it is not known which cell is the empty one.
        if separator != " " and _omits_empty_last_cells(below, width):
            notes.append(f"rows that end before {first[width - 1]!r} are read as empty there")
            body = ((n, [*cells, ""] if len(cells) < width else cells) for n, cells in body)
    columns, lines = collect(_check_rows(path, body, width, head[start], has_header), width)
    if not len(lines):
        raise error_at(path, None, "there are no data rows")

    while len(lines) > 1 and _ends_in_totals(columns):
        notes.append(f"line {lines[-1]} is skipped as a row of totals")
        other_rows[int(lines[-1])] = [column[-1] for column in columns]
        columns, lines = [column[:-1] for column in columns], lines[:-1]
    header = tuple(first[:width]) if has_header else ("",) * width
    header_line = head[start][0] if has_header else None
    return Table(
        path,
        format,
        header,
        columns,
        lines,
        header_line,
        tuple(notes),
        separator,
        row_starts=np.array(starts) if format == "delimited" else None,
        other_rows=other_rows,
    )


def _without_footnotes(rows: Iterator[Record], notes: list[str]) -> Iterator[Record]:
    """Drop the rows of a single text that follow an empty row at the end of the file."""
    pending: list[Record] = []
    above: list[list[str]] = []
    previous = None
    for line, cells in rows:
        if previous and (pending or line > previous + 1):
            filled = [cell for cell in cells if cell.strip()]
            if len(filled) == 1 and " " in filled[0].strip() and not is_number(filled[0]):
                pending.append((line, cells))
                continue
        yield from pending
        yield line, cells
        pending, previous = [], line
        if len(above) < SAMPLE_ROWS:
            above.append(cells)
    if pending and _is_text_only_table(
        above, _filled_width([cell.strip() for cell in pending[0][1]]) - 1
    ):
        yield from pending
    elif pending:
        notes.append(f"the text from line {pending[0][0]} on is skipped as a footnote")


def _is_text_only_table(rows: list[list[str]], column: int) -> bool:
    """Whether most rows hold only a text in `column`, and perhaps a label."""
    sparse = [row for row in rows if column < len(row) and sum(map(bool, row)) <= 2]
    texts = [row[column] for row in sparse if row[column]]
    return 2 * len(texts) > len(rows) and are_text(list(set(texts)), len(texts))


def _lacks_index_name(names: list[str], rows: list[list[str]]) -> bool:
    """Whether the row numbers have no header cell, as in the output of R's write.table."""
    return (
        bool(rows)
        and all(len(row) == len(names) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]
        and not named_as_id(names[0])
    )


def _omits_empty_last_cells(rows: list[list[str]], width: int) -> bool:
    """Whether the file regularly omits the last cell of a row where that cell is empty."""
    short = sum(len(row) == width - 1 for row in rows)
    return short >= 3 and all(row[width - 1] for row in rows if len(row) >= width)


def _ends_in_totals(columns: list[Cells]) -> bool:
    last = [column[-1].strip() for column in columns]
    index = next((index for index, cell in enumerate(last) if cell), 0)
    # "Average" may also be a category, but then the row is seldom incomplete.
    is_caption = _TOTAL.fullmatch(last[index]) or (_MEAN.fullmatch(last[index]) and not all(last))
    return bool(is_caption) and last[index] not in columns[index][:-1]


def _check_rows(
    path: Path, rows: Iterable[Record], width: int, first: Record, has_header: bool
) -> Iterator[Record]:
    first_line, names = first
    for line, cells in rows:
        if has_header and cells == names:
            raise error_at(path, line, "this row repeats the column names; remove it")
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise error_at(
                path,
                line,
                f"this row has {len(cells)} cells, but the table that starts on line {first_line} "
                f"has {width} columns; correct the row, or set `separator` or `header`",
            )
        yield line, cells[:width]


def _filled_width(row: list[str]) -> int:
    """The position of the last cell that is filled."""
    return max((index for index, cell in enumerate(row, 1) if cell), default=0)


def _find_start(sample: list[list[str]], options: ReadOptions) -> tuple[int, bool | None]:
    """Return the table's first row, and whether it holds names (None: cannot tell)."""
    filled = [sum(map(bool, row)) for row in sample]
    most, max_width = max(filled), max(map(_filled_width, sample))
    # Titles and export details fill a cell or two. The header over a saved index lacks only one.
    full = next(
        index
        for index, (row, count) in enumerate(zip(sample, filled, strict=True))
        if count == most
        or count > max(2, most / 2)
        or (count > 1 and not row[0] and _filled_width(row) == max_width)
    )
    named = None if options.header is False else _row_with_target(sample[full:], options)
    if named is not None:
        return full + named, True
    if options.header or (options.header is None and _is_header(sample[full:], options)):
        return full, True
    # With no header to mark the start, a sparse row may be data with gaps: skip single texts only.
    start = next(
        index
        for index, row in enumerate(sample)
        if index == full or filled[index] > 1 or any(map(is_number, row))
    )
    return start, False if options.header is False else _is_header(sample[start:], options)


def _row_with_target(sample: list[list[str]], options: ReadOptions) -> int | None:
    """The index of the only row that names the target, if it is near the top and has no number."""
    wanted = {casefolded(str(options.target))} if options.target else TARGET_NAMES
    wanted = wanted | {f"'{name}" for name in wanted}  # as protected in a CSV file
    found = [
        index for index, row in enumerate(sample) if wanted & {cell.casefold() for cell in row}
    ]
    if len(found) != 1 or found[0] > 5 or any(map(is_number, sample[found[0]])):
        return None
    # Below a full row, only names over numbers show that this is not a row of data.
    over_numbers = any(is_number(cell) for row in sample[found[0] + 1 :] for cell in row)
    return found[0] if over_numbers or not found[0] else None


def _count_mismatches(
    first: list[str], rest: list[list[str]], options: ReadOptions
) -> tuple[int, int, int]:
    """Count the cells of a row that mismatch their column, are unseen in it, and match it.

    A mismatch is a string above numbers, or a question above answers.
    """
    mismatched = unseen = matching = 0
    for index, cell in enumerate(first):
        if cell.casefold() in MISSING_NUMBER or cell in options.missing + options.unlabeled:
            continue
        below = Counter(row[index] for row in rest if index < len(row))
        below = Counter({v: n for v, n in below.items() if v.casefold() not in MISSING_NUMBER})
        sample_values = list(islice(below, 50))
        if 2 * sum(map(is_number, sample_values)) > len(sample_values):
            matching += is_number(cell)
            mismatched += not is_number(cell)
        elif below[cell] > 1:
            matching += 1
        elif below and _QUESTION.fullmatch(cell) and not any("?" in value for value in below):
            mismatched += 1
        elif below and not below[cell]:
            # An unseen value is evidence only in a column whose values mostly repeat.
            unseen += 20 * sum(count == 1 for count in below.values()) <= below.total()
    return mismatched, unseen, matching


def _survey_header_rows(sample: list[list[str]]) -> int:
    """How many rows of header Qualtrics or SurveyMonkey wrote, or 0 for any other file."""
    if _SURVEYMONKEY.match(",".join(sample[0])) and not sample[1][0]:
        return 2
    return next((n for n, row in enumerate(sample[:3], 1) if any(map(_QUALTRICS.match, row))), 0)


def _extra_header_rows(
    path: Path, lines: list[int], below: list[list[str]], options: ReadOptions
) -> int:
    """Count the rows of questions under the names, and ask about any other row unlike the data."""
    is_question_row: list[bool] = []  # for each such row, whether it holds questions for certain
    for index, row in enumerate(below[:3]):
        # The next row may belong to the header too, so it is no evidence of what data looks like.
        mismatched, unseen, matching = _count_mismatches(row, below[index + 2 :], options)
        if mismatched + unseen <= matching or (not mismatched and unseen < 2):
            break
        is_question_row.append(
            not matching and min(mismatched, sum(bool(_QUESTION.fullmatch(c)) for c in row)) > 1
        )
    n_certain = [*is_question_row, False].index(False)
    if n_certain == len(is_question_row) or options.header:
        return n_certain
    as_header = f"{lines[0]}-{lines[len(is_question_row)]}"
    as_data = f"{lines[0]}-{lines[n_certain]}" if n_certain else lines[0]
    raise error_at(
        path,
        lines[n_certain + 1],
        f"is this row ({quoted(list(filter(None, below[n_certain])))}) part of the header? Set "
        f"`header` to {as_header} if it is, or to {as_data} if it is data",
    )


def _is_header(sample: list[list[str]], options: ReadOptions) -> bool | None:
    """Whether the first row is a header, by how its cells match the columns. None if unclear."""
    first, *rest = sample
    wanted = casefolded(str(options.target or ""))
    if wanted and not is_number(wanted) and wanted in map(str.casefold, first):
        return True
    mismatched, unseen, matching = _count_mismatches(first, rest, options)
    if not matching or mismatched >= max(2, matching):
        return True

    numeric = [cell for cell in first if is_number(cell)]
    counts_up = any(
        numeric == [str(start + step) for step in range(len(numeric))] for start in (0, 1)
    )
    if mismatched or unseen:
        return True if counts_up and len(numeric) > 1 else None
    if counts_up and len(numeric) > 2:  # such as the 0, 1, 2 of a saved array
        whole = sum(cell.isdigit() for row in rest for cell in row)
        return True if 2 * whole < sum(map(len, rest)) else None
    return False
