"""Where the table is among the rows of a text file or a sheet: title, header, data and totals."""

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
            # Dashes alone make a ruled line, or a row of units where no column has any.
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
    known = 1 if given else 0 if options.header is False else _exported_header(sample)
    start, has_header = (0, True) if known else _start(sample, options)
    if has_header is None:
        message = "is this the row of column names, or data? Set `header` to true or false"
        raise error_at(path, head[start][0], message)

    first, width = sample[start], mode(map(len, sample[start:]))
    if start:
        notes.append(f"the text above line {head[start][0]} is skipped as a title")
    top = start + (known or bool(has_header))
    if has_header and not known:
        top += _further_header(path, [line for line, _ in head[start:]], sample[top:], options)
    notes += [f"line {n} is skipped as a further row of the header" for n, _ in head[start:top][1:]]
    body: Iterator[Record] = as_data(chain(head[top:], rows))
    if has_header:
        below = sample[top:]
        if _lacks_index_name(first, below):
            first = ["", *first]
        used = max(map(_reach, [first, *below]))
        width = len(first) if format == "workbook" else min(len(first), used)
        # Between runs of spaces, there is no telling which cell is the empty one.
        if separator != " " and _omits_empty_last_cells(below, width):
            notes.append(f"rows that end before {first[width - 1]!r} are read as empty there")
            body = ((n, [*cells, ""] if len(cells) < width else cells) for n, cells in body)
    columns, lines = collect(_checked(path, body, width, head[start], has_header), width)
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
    """Drop the lone texts that follow an empty row at the end of the file."""
    held: list[Record] = []
    above: list[list[str]] = []
    previous = None
    for line, cells in rows:
        if previous and (held or line > previous + 1):
            filled = [cell for cell in cells if cell.strip()]
            if len(filled) == 1 and " " in filled[0].strip() and not is_number(filled[0]):
                held.append((line, cells))
                continue
        yield from held
        yield line, cells
        held, previous = [], line
        if len(above) < SAMPLE_ROWS:
            above.append(cells)
    if held and _holds_lone_texts(above, _reach([cell.strip() for cell in held[0][1]]) - 1):
        yield from held
    elif held:
        notes.append(f"the text from line {held[0][0]} on is skipped as a footnote")


def _holds_lone_texts(rows: list[list[str]], column: int) -> bool:
    """Whether most rows are a text in `column` and at most a label, so that a lone text is data."""
    thin = [row for row in rows if column < len(row) and sum(map(bool, row)) <= 2]
    texts = [row[column] for row in thin if row[column]]
    return 2 * len(texts) > len(rows) and are_text(list(set(texts)), len(texts))


def _lacks_index_name(names: list[str], rows: list[list[str]]) -> bool:
    """Whether rows are numbered under no header cell at all, as R's write.table leaves them."""
    return (
        bool(rows)
        and all(len(row) == len(names) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]
        and not named_as_id(names[0])
    )


def _omits_empty_last_cells(rows: list[list[str]], width: int) -> bool:
    """Whether short rows are the file's way to leave the last cell empty, and no slip."""
    short = sum(len(row) == width - 1 for row in rows)
    return short >= 3 and all(row[width - 1] for row in rows if len(row) >= width)


def _ends_in_totals(columns: list[Cells]) -> bool:
    last = [column[-1].strip() for column in columns]
    place = next((place for place, cell in enumerate(last) if cell), 0)
    # "Average" may also be a category, but then the row is seldom incomplete.
    is_caption = _TOTAL.fullmatch(last[place]) or (_MEAN.fullmatch(last[place]) and not all(last))
    return bool(is_caption) and last[place] not in columns[place][:-1]


def _checked(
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


def _reach(row: list[str]) -> int:
    """The position of the last cell that is filled."""
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def _start(sample: list[list[str]], options: ReadOptions) -> tuple[int, bool | None]:
    """Return the table's first row, and whether it holds names (None: cannot tell)."""
    filled = [sum(map(bool, row)) for row in sample]
    most, reach = max(filled), max(map(_reach, sample))
    # Titles and export details fill a cell or two. The header over a saved index lacks only one.
    full = next(
        place
        for place, (row, count) in enumerate(zip(sample, filled, strict=True))
        if count == most
        or count > max(2, most / 2)
        or (count > 1 and not row[0] and _reach(row) == reach)
    )
    named = None if options.header is False else _row_with_target(sample[full:], options)
    if named is not None:
        return full + named, True
    if options.header or (options.header is None and _holds_names(sample[full:], options)):
        return full, True
    # With no header to mark the start, a thin row may be data with gaps: skip lone texts only.
    start = next(
        place
        for place, row in enumerate(sample)
        if place == full or filled[place] > 1 or any(map(is_number, row))
    )
    return start, False if options.header is False else _holds_names(sample[start:], options)


def _row_with_target(sample: list[list[str]], options: ReadOptions) -> int | None:
    """The place of the only row that names the target, if it is near the top and has no number."""
    wanted = {tidy(str(options.target)).casefold()} if options.target else TARGET_NAMES
    wanted = wanted | {f"'{name}" for name in wanted}  # as protected in a CSV file
    found = [at for at, row in enumerate(sample) if wanted & {cell.casefold() for cell in row}]
    if len(found) != 1 or found[0] > 5 or any(map(is_number, sample[found[0]])):
        return None
    # Below a full row, only names over numbers show that this is no row of data.
    over_numbers = any(is_number(cell) for row in sample[found[0] + 1 :] for cell in row)
    return found[0] if over_numbers or not found[0] else None


def _misfits(first: list[str], rest: list[list[str]], options: ReadOptions) -> tuple[int, int, int]:
    """Count a row's cells that are alien to their columns, that are new words, and that fit.

    Alien are a word over numbers, and a question over answers.
    """
    alien = new = fitting = 0
    for place, cell in enumerate(first):
        if cell.casefold() in MISSING_NUMBER or cell in options.missing + options.unlabeled:
            continue
        below = Counter(row[place] for row in rest if place < len(row))
        below = Counter({v: n for v, n in below.items() if v.casefold() not in MISSING_NUMBER})
        some = list(islice(below, 50))
        if 2 * sum(map(is_number, some)) > len(some):
            fitting += is_number(cell)
            alien += not is_number(cell)
        elif below[cell] > 1:
            fitting += 1
        elif below and _QUESTION.fullmatch(cell) and not any("?" in value for value in below):
            alien += 1
        elif below and not below[cell]:
            # An unseen word tells something only where words seldom occur just once.
            new += 20 * sum(count == 1 for count in below.values()) <= below.total()
    return alien, new, fitting


def _exported_header(sample: list[list[str]]) -> int:
    """How many rows of header Qualtrics or SurveyMonkey wrote, or 0 if the file is not theirs."""
    if _SURVEYMONKEY.match(",".join(sample[0])) and not sample[1][0]:
        return 2
    return next((n for n, row in enumerate(sample[:3], 1) if any(map(_QUALTRICS.match, row))), 0)


def _further_header(
    path: Path, lines: list[int], below: list[list[str]], options: ReadOptions
) -> int:
    """Count the rows of questions under the names, and ask about any other row unlike the data."""
    odd: list[bool] = []  # for each such row, whether it holds questions beyond doubt
    for place, row in enumerate(below[:3]):
        # The next row may belong to the header too, so it is no evidence of what data looks like.
        alien, new, fitting = _misfits(row, below[place + 2 :], options)
        if alien + new <= fitting or (not alien and new < 2):
            break
        odd.append(not fitting and min(alien, sum(bool(_QUESTION.fullmatch(c)) for c in row)) > 1)
    doubtful = [*odd, False].index(False)
    if doubtful == len(odd) or options.header:
        return doubtful
    as_data = f"{lines[0]}-{lines[doubtful]}" if doubtful else lines[0]
    raise error_at(
        path,
        lines[doubtful + 1],
        f"is this row ({quoted(list(filter(None, below[doubtful])))}) part of the header? Set "
        f"`header` to {lines[0]}-{lines[len(odd)]} if it is, or to {as_data} if it is data",
    )


def _holds_names(sample: list[list[str]], options: ReadOptions) -> bool | None:
    """Judge the first row by how each of its cells fits the column below it."""
    first, *rest = sample
    wanted = tidy(str(options.target or "")).casefold()
    if wanted and not is_number(wanted) and wanted in map(str.casefold, first):
        return True
    alien, new, fitting = _misfits(first, rest, options)
    if not fitting or alien >= max(2, fitting):
        return True

    numerals = [cell for cell in first if is_number(cell)]
    counts_up = any(
        numerals == [str(start + step) for step in range(len(numerals))] for start in (0, 1)
    )
    if alien or new:
        return True if counts_up and len(numerals) > 1 else None
    if counts_up and len(numerals) > 2:  # such as the 0, 1, 2 of a saved array
        whole = sum(cell.isdigit() for row in rest for cell in row)
        return True if 2 * whole < sum(map(len, rest)) else None
    return False
