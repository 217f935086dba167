"""The option `learn_from`: joining the labeled rows of a training table to the table to label."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import keel
from stsemi.data.read.added_columns import AddedColumns, Origin, check_aligned, read_added_columns
from stsemi.data.read.cells import Feature
from stsemi.data.read.features import ColumnReader, read_levels, table_decimal_mark
from stsemi.data.read.table import Cells, Table, distinct, locate_in, quoted, tidy
from stsemi.data.read.target import read_target
from stsemi.data.read.to_dataset import ParsedColumn, assemble_dataset, read_columns
from stsemi.encoding.dates import add_centuries, date_order, two_digit_years
from stsemi.files import unescape_cell
from stsemi.labeling.new_columns import representative_rows


class TrainingTable:
    """A table to learn from. It alone decides which columns are features, and of which kind."""

    def __init__(self, table: Table, target: int, options: ReadOptions):
        self.table, self.target, self.options = table, target, options
        self.earlier = read_added_columns(table, target)
        check_aligned(table, target, self.earlier)
        self.labels = _given_labels(table, target, self.earlier)
        #: The most common spelling of each class of both tables. `join` sets it.
        self.classes: list[str] = []

    def find_or_add_target(self, table: Table) -> tuple[Table, int]:
        """`table` with a target column for which the training labels are declared as classes."""
        target = _match_columns(table, self.table).get(self.target)
        if target is None:
            target = len(table.header)
            table = table.with_empty_column(self.table.header[self.target])
        known = frozenset({*table.levels.get(target, ()), *distinct(self.labels)[0]} - {""})
        return replace(table, levels=table.levels | {target: known}), target

    def join(self, table: Table, target: int, earlier: AddedColumns) -> tuple[Dataset, Ints, Ints]:
        """Make one data set of the labeled training rows and all rows of `table`.

        Also return each row's index in its table, and its `Origin`. The index of a training row
        is negative: it counts from the end of the training table.
        """
        training, options, name = self.table, self.options, self.table.name(self.target)
        is_predicted = self.earlier.is_predicted
        classes, y, _ = read_target(
            training, self.target, options, needs_classes=False, is_predicted=is_predicted
        )
        parsed = read_columns(training, self.target, options)
        training_data = assemble_dataset(training, name, parsed, classes, y)
        features = [column for column in parsed if column.name not in training_data.left_out]
        matches = _match_columns(table, training)
        if missing := [training.name(c.position) for c in features if c.position not in matches]:
            raise table.error(
                f"columns that are features in {training.path} are missing here: "
                f"{quoted(missing)}. Add or rename them, or leave them out with `drop`"
            )

        labels = self._stack(self.target, table, self.labels, _given_labels(table, target, earlier))
        is_nominal = self.target in training.find_all(options.nominal, "nominal")
        label_options = options.model_copy(update={"nominal": (1,) if is_nominal else ()})
        classes, y, label_notes = read_target(labels, 0, label_options, needs_classes=False)
        cells = labels.columns[0]
        self.classes = cells[representative_rows(cells, y, len(classes))].tolist()

        # Interleave the tables evenly. One after the other, the labels would look sorted.
        n_training, n_rows = len(training.lines), len(table.lines)
        rows = np.arange(-n_training, n_rows)
        progress = np.r_[np.arange(n_training) / n_training, np.arange(n_rows) / n_rows]
        order = np.argsort(progress, kind="stable")
        order = order[((rows >= 0) | (y >= 0))[order]]
        mark, joined = table_decimal_mark(table), []
        for column in features:
            both = self._concatenate(column, table, matches[column.position], mark)
            joined.append(column._replace(feature=replace(both, values=both.values[order])))
        data = assemble_dataset(labels, name, joined, classes, y[order])

        used = {target, *matches.values()}
        extra = [name for i, name in enumerate(table.header) if name and i not in used]
        left_out = training_data.left_out | data.left_out
        left_out |= dict.fromkeys(extra, f"not in {training.path}")
        notes = [*table.notes, *label_notes, *data.notes]
        training_notes = [n for n in (*training.notes, *training_data.notes) if n not in data.notes]
        notes += [f"in {training.path}, {note}" for note in training_notes]
        notes += _unseen_category_notes(data, rows[order] >= 0)

        # The training table's audit is used only until `table` has its own.
        origins = np.r_[self.earlier.origins, earlier.origins]
        if (earlier.origins == Origin.AUDIT).any():
            origins[(rows < 0) & (origins == Origin.AUDIT)] = Origin.GIVEN
        return replace(data, left_out=left_out, notes=tuple(notes)), rows[order], origins[order]

    def _concatenate(
        self, column: ParsedColumn, table: Table, match: int, mark: str | None
    ) -> Feature:
        """A training feature, followed by the column `match` of `table`, read as the same kind."""
        first, position, options = column.feature, column.position, self.options
        assert isinstance(first, Feature)
        if first.kind in ("category", "text"):
            both = self._stack(position, table, self.table.columns[position], table.columns[match])
            return Feature.of_levels(*read_levels(both, 0, options), first.kind)
        if first.kind == "date" and position not in self.table.typed:
            # Dates such as 01/02 do not show if the day is first, so the training table decides.
            order = date_order(distinct(self.table.columns[position])[0], options.date_order)
            options = options.model_copy(update={"date_order": order})
        second = ColumnReader(table, match, options, mark).read_like(first)
        if first.kind == "number":
            return replace(first, values=np.r_[first.values, second.values], note=second.note)
        times = second.times
        if match not in table.typed and two_digit_years(distinct(table.columns[match])[0]):
            # Two-digit years that continue the training dates belong to the same century.
            centuries = (pd.Series(first.times).median() - pd.Series(times).median()).days / 36_525
            times = add_centuries(times, round(centuries) if abs(centuries) > 0.8 else 0)
        return Feature.of_dates(np.r_[first.times, times], second.note)

    def _stack(self, column: int, table: Table, first: Cells, second: Cells) -> Table:
        """A one-column table of both tables' cells, declared like the training table's `column`."""
        training = self.table
        return Table(
            Path(f"{table.path} with {training.path}"),
            "delimited",
            (training.name(column),),
            [np.concatenate([first, _match_spelling(second, first)])],
            np.r_[training.lines, table.lines],
            header_line=1,
            declared={0: training.declared[column]} if column in training.declared else {},
            levels={0: training.levels[column]} if column in training.levels else {},
            locate=locate_in([training, table]),
        )


def _match_columns(table: Table, training: Table) -> dict[int, int]:
    """Map training columns to the columns of `table` with the same name, or else ignoring case."""
    matches = {}
    for normalize in (str.lower, str):
        positions = _positions_by_name(table, normalize)
        for key, position in _positions_by_name(training, normalize).items():
            if key in positions:
                matches[position] = positions[key]
    return matches


def _positions_by_name(table: Table, normalize: Callable[[str], str]) -> dict[tuple[str, int], int]:
    """The key is a column's name and its occurrence, as several columns can have one name."""
    seen: Counter[str] = Counter()
    positions = {}
    for position in range(len(table.header)):
        name = normalize(unescape_cell(table.name(position)))
        seen[name] += 1
        positions[name, seen[name]] = position
    return positions


def _given_labels(table: Table, target: int, earlier: AddedColumns) -> Cells:
    """The target's cells without predictions, and without KEEL's words for a missing label."""
    cells, is_blank = table.columns[target], earlier.is_predicted
    if table.format == "keel":
        for word in {*keel.MISSING, keel.UNLABELED}:
            is_blank = is_blank | (np.strings.strip(cells) == word)
    return np.where(is_blank, "", cells)


def _match_spelling(cells: Cells, reference: Cells) -> Cells:
    """Undo what saving in another format does to a value: TRUE for true, or '+ for +."""

    def key(cell: str) -> str:
        word = unescape_cell(tidy(cell))
        return word.lower() if word.lower() in ("true", "false") else word

    known, (values, codes) = distinct(reference)[0], distinct(cells)
    exact, loose = set(known), {key(value): value for value in known}
    respelled = [value if value in exact else loose.get(key(value), value) for value in values]
    return np.array(respelled, dtype=cells.dtype)[codes]


def _unseen_category_notes(data: Dataset, is_own: Bools) -> Iterator[str]:
    """Notes on the categories that do not occur in the training rows."""
    for column in np.flatnonzero(data.nominal):
        codes, name = data.X[:, column], data.feature_names[column]
        is_new = is_own & ~np.isnan(codes) & ~np.isin(codes, codes[~is_own])
        if is_new.any() and name not in data.rich:
            values = [data.levels[name][int(code)] for code in np.unique(codes[is_new])]
            yield f"{name!r} has new values in {is_new.sum():,} rows: {quoted(values)}"
