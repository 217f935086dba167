"""Reading a table that is to be filled together with another one, whose labels are learned from."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from stsemi.arrays import Bools, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import keel
from stsemi.data.read.features import read_feature, usual_mark
from stsemi.data.read.interpret import interpret
from stsemi.data.read.provenance import SUFFIXES, Origin, check_aligned, origins, predicted_rows
from stsemi.data.read.table import Cells, Table, distinct, quoted, tidy
from stsemi.encoding.dates import date_order
from stsemi.errors import InputError
from stsemi.files import unescape_cell
from stsemi.labeling.filling import usual_rows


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
    """The features are those of `other` alone: ids that start anew would repeat in the two."""
    check_aligned(other, other_target)
    alone = interpret(other, options)
    matches = _matches(table, other)
    features = _feature_places(other, alone)
    if lacking := [other.name(at) for at in features if matches[at] is None]:
        raise table.error(
            f"columns that are features in {other.path} are missing here: {quoted(lacking)}. Add "
            "or rename them, or leave them out with `drop`"
        )
    table, target = _with_target(table, matches[other_target], other, other_target)

    pairs = [(_labels(other, other_target), _labels(table, target))]
    marks = usual_mark(other), usual_mark(table)
    for at, kind in zip(features, alone.kinds.values(), strict=True):
        match = matches[at]
        assert match is not None
        upper, lower = other.columns[at], table.columns[match]
        if kind == "number":
            upper = _figures(other, at, options, marks[0])
            lower = _figures(table, match, options, marks[1])
        elif kind == "date" and at not in other.declared:
            # The first days of a month do not show their order, so they take the other file's.
            shown = date_order(distinct(upper)[0], options.date_order)
            ordered = options.model_copy(update={"date_order": shown})
            upper = _iso_dates(other, at, options, marks[0])
            lower = _iso_dates(table, match, ordered, marks[1])
        pairs.append((upper, lower))
    both, both_options = _stacked(table, other, [other_target, *features], pairs, options)
    data = interpret(both, both_options)

    own = np.arange(len(data.y)) >= len(other.lines)
    places = np.r_[np.arange(len(other.lines)), np.arange(len(table.lines))]
    # Each table is spread over the whole, so that only a table's own order can look sorted.
    order = np.argsort(places / np.where(own, len(table.lines), len(other.lines)), kind="stable")
    rows = order[(own | (data.y >= 0))[order]]
    extra = [name for at, name in enumerate(table.header) if at not in matches and name]
    added = {table.name(target) + suffix for suffix in SUFFIXES}
    left_out = {name: f"not in {other.path}" for name in extra if name not in added}
    left_out.pop(table.name(target), None)
    notes = (
        *table.notes,
        *data.notes,
        *(f"in {other.path}, {note}" for note in alone.notes if note not in data.notes),
        *_unseen(data, own),
    )
    return Joined(
        table,
        target,
        replace(
            data,
            X=data.X[rows],
            y=data.y[rows],
            left_out=alone.left_out | data.left_out | left_out,
            notes=notes,
        ),
        _origins(origins(other, other_target), origins(table, target))[rows],
        own[rows],
        places[rows],
        tuple(both.columns[0][usual_rows(both.columns[0], data.y, len(data.classes))].tolist()),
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


def _feature_places(table: Table, data: Dataset) -> list[int]:
    return [
        at
        for at, (_, count) in enumerate(_keys(table, str))
        if table.name(at) + (f" (column {at + 1})" if count > 1 else "") in data.feature_names
    ]


def _with_target(
    table: Table, target: int | None, other: Table, other_target: int
) -> tuple[Table, int]:
    """The table with a target, for which the labels of `other` are declared."""
    if target is None:
        target, empty = len(table.header), np.zeros_like(table.columns[0])
        header = (*table.header, other.header[other_target])
        table = replace(table, header=header, columns=[*table.columns, empty])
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


def _figures(table: Table, column: int, options: ReadOptions, mark: str | None) -> Cells:
    """A numeric column, read with its own table's decimal mark and written with a point."""
    numeric = replace(table, declared={column: "numeric"})
    feature = read_feature(numeric, column, options, mark, nominal=False, keep=True)
    assert not isinstance(feature, str)
    return feature.values.astype(table.columns[column].dtype)


def _iso_dates(table: Table, column: int, options: ReadOptions, mark: str | None) -> Cells:
    """A column of dates, read as its own table writes them. Other cells stay as they are."""
    cells = table.columns[column]
    feature = read_feature(table, column, options, mark, nominal=False, keep=False)
    if isinstance(feature, str) or feature.kind != "date":
        return cells
    written = np.datetime_as_string(feature.times).astype(cells.dtype)
    return np.where(np.isnan(feature.values), cells, written)


def _respelled(cells: Cells, usual: Cells) -> Cells:
    """Undo what saving in another format does to a value: TRUE for true, or '+ for +."""

    def key(cell: str) -> str:
        word = unescape_cell(tidy(cell))
        return word.lower() if word.lower() in ("true", "false") else word

    known, (values, places) = distinct(usual)[0], distinct(cells)
    exact, loose = set(known), {key(value): value for value in known}
    respelled = [value if value in exact else loose.get(key(value), value) for value in values]
    return np.array(respelled, dtype=cells.dtype)[places]


@dataclass(frozen=True)
class _Stack(Table):
    """One table below another. An error about a row names that row's own table."""

    parts: tuple[Table, ...] = ()

    def error(self, message: str, row: int | None = None) -> InputError:
        upper, lower = self.parts
        if row is None:
            return InputError(f"{lower.path} with {upper.path}: {message}")
        below = row - len(upper.lines)
        return upper.error(message, row) if below < 0 else lower.error(message, below)


def _stacked(
    table: Table,
    other: Table,
    places: list[int],
    pairs: list[tuple[Cells, Cells]],
    options: ReadOptions,
) -> tuple[Table, ReadOptions]:
    """The `pairs` as one table whose columns are called as the `places` of `other`."""
    new = {at: place for place, at in enumerate(places)}
    stack = _Stack(
        table.path,
        "delimited",
        tuple(map(other.name, places)),
        [np.concatenate([upper, _respelled(lower, upper)]) for upper, lower in pairs],
        np.r_[other.lines, table.lines],
        header_line=1,
        declared={new[at]: kind for at, kind in other.declared.items() if at in new},
        levels={new[at]: levels for at, levels in other.levels.items() if at in new},
        parts=(other, table),
    )
    changes: dict[str, object] = {"target": stack.header[0], "drop": (), "groups": None}
    for key in ("keep", "nominal"):
        named = (other.find(column, key) for column in getattr(options, key))
        changes[key] = tuple(other.name(at) for at in named if at in new)
    return stack, options.model_copy(update=changes | {"decimal": "."})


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
