"""Reading a table that is to be filled together with another one, whose labels are learned from."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import keel
from stsemi.data.read.added_columns import SUFFIXES, Origin, check_aligned, origins, predicted_rows
from stsemi.data.read.cells import Feature
from stsemi.data.read.features import read_levels, read_like, table_decimal_mark
from stsemi.data.read.table import Cells, Table, distinct, locate_in, quoted, tidy
from stsemi.data.read.target import read_target
from stsemi.data.read.to_dataset import ParsedColumn, assemble_dataset, read_columns
from stsemi.encoding.dates import add_centuries, date_order, two_digit_years
from stsemi.files import unescape_cell
from stsemi.labeling.new_columns import usual_rows


@dataclass(frozen=True)
class Joined:
    """All rows of the table to fill, mingled with the labeled rows of the other."""

    #: The table to fill. It ends in an empty target if it had none.
    table: Table
    target: int
    data: Dataset
    origins: Ints
    #: Which rows of `data` are those of `table`, and each row's place in its own table.
    own: Bools
    places: Ints
    #: Each class as it is usually spelled.
    spellings: tuple[str, ...]


def join(table: Table, other: Table, other_target: int, options: ReadOptions) -> Joined:
    """`other` alone decides the features and their kinds, and `table` is read to match them."""
    check_aligned(other, other_target)
    name = other.name(other_target)
    classes, y, _ = read_target(other, other_target, options, needs_classes=False)
    parsed = read_columns(other, other_target, options)
    alone = assemble_dataset(other, name, parsed, classes, y)
    columns = [column for column in parsed if column.name not in alone.left_out]
    matches = _matches(table, other)
    if lacking := [other.name(c.position) for c in columns if matches[c.position] is None]:
        raise table.error(
            f"columns that are features in {other.path} are missing here: {quoted(lacking)}. Add "
            "or rename them, or leave them out with `drop`"
        )
    table, target = _with_target(table, matches[other_target], other, other_target)
    labels = _stacked(
        other, other_target, table, _labels(other, other_target), _labels(table, target)
    )
    is_nominal = other_target in [other.find(column, "nominal") for column in options.nominal]
    label_options = options.model_copy(update={"nominal": (1,) if is_nominal else ()})
    classes, y, label_notes = read_target(labels, 0, label_options, needs_classes=False)

    own = np.arange(len(y)) >= len(other.lines)
    places = np.r_[np.arange(len(other.lines)), np.arange(len(table.lines))]
    # Each table is spread over the whole, so that only a table's own order can look sorted.
    order = np.argsort(places / np.where(own, len(table.lines), len(other.lines)), kind="stable")
    rows = order[(own | (y >= 0))[order]]
    mark, joined = table_decimal_mark(table), []
    for column in columns:
        match = matches[column.position]
        assert match is not None
        both = _concatenated(other, column, table, match, options, mark)
        joined.append(column._replace(feature=replace(both, values=both.values[rows])))
    data = assemble_dataset(labels, name, joined, classes, y[rows])

    extra = [name for at, name in enumerate(table.header) if at not in matches and name]
    added = {table.name(target) + suffix for suffix in SUFFIXES}
    left_out = {name: f"not in {other.path}" for name in extra if name not in added}
    left_out.pop(table.name(target), None)
    notes = (
        *table.notes,
        *label_notes,
        *data.notes,
        *(
            f"in {other.path}, {note}"
            for note in (*other.notes, *alone.notes)
            if note not in data.notes
        ),
        *_unseen(data, own[rows]),
    )
    return Joined(
        table,
        target,
        replace(data, left_out=alone.left_out | data.left_out | left_out, notes=notes),
        _origins(origins(other, other_target), origins(table, target))[rows],
        own[rows],
        places[rows],
        tuple(labels.columns[0][usual_rows(labels.columns[0], y, len(classes))].tolist()),
    )


def _keys(table: Table, spelling: Callable[[str], str]) -> Iterator[tuple[str, int]]:
    """Each column's name, and how many columns up to it have that name."""
    seen: Counter[str] = Counter()
    for at in range(len(table.header)):
        name = spelling(unescape_cell(table.name(at)))
        seen[name] += 1
        yield name, seen[name]


def _matches(table: Table, other: Table) -> list[int | None]:
    """For each column of `other`, the one of `table` with its name, if need be in another case."""
    exact, loose = ({key: at for at, key in enumerate(_keys(table, s))} for s in (str, str.lower))
    keys = zip(_keys(other, str), _keys(other, str.lower), strict=True)
    return [exact.get(key, loose.get(lower)) for key, lower in keys]


def _with_target(
    table: Table, target: int | None, other: Table, other_target: int
) -> tuple[Table, int]:
    """The table with a target, for which the labels of `other` are declared."""
    if target is None:
        table, target = table.with_empty_column(other.header[other_target]), len(table.header)
    known = {*table.levels.get(target, ()), *distinct(_labels(other, other_target))[0]} - {""}
    return replace(table, levels=table.levels | {target: frozenset(known)}), target


def _labels(table: Table, target: int) -> Cells:
    """The target's cells without predictions, and without the format's own words for no label."""
    cells = table.columns[target]
    is_blank = predicted_rows(table, target)
    if table.format == "keel":
        for word in {*keel.MISSING, keel.UNLABELED}:
            is_blank |= np.strings.strip(cells) == word
    return np.where(is_blank, "", cells)


def _concatenated(
    other: Table,
    column: ParsedColumn,
    table: Table,
    match: int,
    options: ReadOptions,
    mark: str | None,
) -> Feature:
    """A feature of `other`, followed by the column `match` of `table`, read as the same kind."""
    upper, position = column.feature, column.position
    assert isinstance(upper, Feature)
    if upper.kind in ("category", "text"):
        both = _stacked(other, position, table, other.columns[position], table.columns[match])
        return Feature.of_levels(*read_levels(both, 0, options), upper.kind)
    if upper.kind == "number":
        lower = read_like(upper, table, match, options, mark)
        return replace(upper, values=np.r_[upper.values, lower.values], note=lower.note)
    if position not in other.typed:
        # The first days of a month do not show their order, so they take the other file's.
        shown = date_order(distinct(other.columns[position])[0], options.date_order)
        options = options.model_copy(update={"date_order": shown})
    lower = read_like(upper, table, match, options, mark)
    times = lower.times
    if match not in table.typed and two_digit_years(distinct(table.columns[match])[0]):
        # Two-digit years that continue the other table's dates belong to the same century.
        gap = (pd.Series(upper.times).median() - pd.Series(times).median()).days / 36_525
        times = add_centuries(times, round(gap) if abs(gap) > 0.8 else 0)
    return Feature.of_dates(np.r_[upper.times, times], lower.note)


def _respelled(cells: Cells, usual: Cells) -> Cells:
    """Undo what saving in another format does to a value: TRUE for true, or '+ for +."""

    def key(cell: str) -> str:
        word = unescape_cell(tidy(cell))
        return word.lower() if word.lower() in ("true", "false") else word

    known, (values, places) = distinct(usual)[0], distinct(cells)
    exact, loose = set(known), {key(value): value for value in known}
    respelled = [value if value in exact else loose.get(key(value), value) for value in values]
    return np.array(respelled, dtype=cells.dtype)[places]


def _stacked(other: Table, column: int, table: Table, upper: Cells, lower: Cells) -> Table:
    """A table of one column of text, named and declared as `column` of `other` is."""
    return Table(
        Path(f"{table.path} with {other.path}"),
        "delimited",
        (other.name(column),),
        [np.concatenate([upper, _respelled(lower, upper)])],
        np.r_[other.lines, table.lines],
        header_line=1,
        declared={0: other.declared[column]} if column in other.declared else {},
        levels={0: other.levels[column]} if column in other.levels else {},
        locate=locate_in([other, table]),
    )


def _origins(others: Ints, own: Ints) -> Ints:
    """An audit of the other table stands in only until this one has its own."""
    if (own == Origin.AUDIT).any():
        others = np.where(others == Origin.AUDIT, Origin.GIVEN, others)
    return np.r_[others, own]


def _unseen(data: Dataset, own: Bools) -> Iterator[str]:
    """Notes on the categories that only the table to fill has."""
    for column in np.flatnonzero(data.nominal):
        codes, name = data.X[:, column], data.feature_names[column]
        is_new = own & ~np.isnan(codes) & ~np.isin(codes, codes[~own])
        if is_new.any() and name not in data.rich:
            values = [data.levels[name][int(code)] for code in np.unique(codes[is_new])]
            yield f"{name!r} has new values in {is_new.sum():,} rows: {quoted(values)}"
