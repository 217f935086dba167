"""From a `Table` to a `Dataset`: the target, the features, and the columns that are left out."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import leakage
from stsemi.data.read.added_columns import AddedColumns, added_columns
from stsemi.data.read.cells import MISSING, Feature
from stsemi.data.read.features import ColumnReader, read_levels, table_decimal_mark
from stsemi.data.read.table import FEW_LEVELS, Table, distinct
from stsemi.data.read.target import find_target, read_target

_log = logging.getLogger(__name__)


class ParsedColumn(NamedTuple):
    """A column of a table, before it is checked against the labels."""

    position: int
    name: str
    #: The feature, or the reason to leave the column out.
    feature: Feature | str
    #: Whether the user asked to `keep` it.
    is_kept: bool


def to_dataset(
    table: Table,
    options: ReadOptions,
    needs_classes: bool = True,
    added: AddedColumns | None = None,
) -> Dataset:
    """Make a data set with one row for each row of `table`.

    Fewer than two classes are an error, unless `needs_classes` is false. `added` saves reading the
    added columns again, if the caller has done so.
    """
    if options.features is not None:
        raise table.error("`features` is for .mat and .npz files; `drop` leaves a column out")
    target = find_target(table, options)
    is_predicted = added.is_predicted if added else None
    classes, y, label_notes = read_target(table, target, options, needs_classes, is_predicted)
    notes = list(table.notes)
    if options.target is None and not table.outputs:
        notes.append(f"{table.name(target)!r} is taken as the target; set `target` to change it")
    columns = read_columns(table, target, options)
    data = assemble_dataset(table, table.name(target), columns, classes, y)
    groups = None
    if options.groups is not None:
        groups = read_groups(table, table.find(options.groups, "groups"), options)
    id_columns = [column for column in columns if _is_id_column(table, column, options, y)]
    ids = {column.name: _id_codes(table, column.position, options) for column in id_columns}
    return replace(data, notes=(*notes, *label_notes, *data.notes), groups=groups, ids=ids)


def _is_id_column(table: Table, column: ParsedColumn, options: ReadOptions, y: Ints) -> bool:
    """Whether a column is left out as an id, or is a categorical feature of individuals."""
    if isinstance(column.feature, str):
        return column.feature == "an id"
    is_nominal = column.position in table.find_all(options.nominal, "nominal")
    if column.is_kept or is_nominal or column.feature.kind != "category":
        return False
    levels = column.feature.levels
    # Two values, as in "patient" 0 or 1, are a property of the row and not an id.
    are_numbered = len(levels) > 2 and all(any(map(str.isdigit, level)) for level in levels)
    are_many = len(levels) > FEW_LEVELS
    if leakage.named_as_individual(column.name):
        return are_numbered or are_many
    return are_numbered and are_many and leakage.predicts_class(column.feature, y)


def _id_codes(table: Table, column: int, options: ReadOptions) -> Ints:
    values, codes = distinct(np.strings.strip(table.columns[column]))
    is_missing = [value.casefold() in MISSING or value in options.missing for value in values]
    return np.where(np.array(is_missing)[codes], -1, codes)


def read_columns(table: Table, target: int, options: ReadOptions) -> list[ParsedColumn]:
    """Decide the kind of each column other than the target, and parse it. No label is used."""
    drop, keep, nominal = (
        table.find_all(getattr(options, key), key) for key in ("drop", "keep", "nominal")
    )
    grouping = None if options.groups is None else table.find(options.groups, "groups")
    if target in (*drop, grouping):
        key = "drop" if target in drop else "groups"
        raise table.error(f"{table.name(target)!r} is the target, so `{key}` cannot name it")
    added = {column for column in added_columns(table, target) if column is not None}
    excluded = dict.fromkeys(added - keep, "it describes the labels")
    if table.inputs:
        unlisted = set(range(len(table.header))) - {*table.inputs, *keep}
        excluded |= dict.fromkeys(unlisted, "not among the declared inputs")
    excluded |= dict.fromkeys(drop, "dropped as asked")
    if grouping is not None:
        excluded[grouping] = "it defines the groups"

    mark, parsed = table_decimal_mark(table), []
    for column, name in enumerate(_unique_names(table)):
        _log.info("reading columns: %d%%", 100 * column / len(table.header))
        if column == target:
            continue
        if column not in drop and table.header[column] == table.name(target):
            raise table.error(
                f"column {column + 1} has the name of the target, {table.name(target)!r}, and "
                "may hold the labels too; rename it, or give `drop` its position"
            )
        reader = ColumnReader(table, column, options, mark)
        feature = excluded.get(column) or reader.read(column in nominal, column in keep)
        if feature != "empty" or table.header[column]:
            parsed.append(ParsedColumn(column, name, feature, column in keep))
    return parsed


def assemble_dataset(
    table: Table, target_name: str, columns: list[ParsedColumn], classes: tuple[str, ...], y: Ints
) -> Dataset:
    """Make a data set of the columns that do not leak the labels."""
    features: dict[str, Feature] = {}
    left_out: dict[str, str] = {}
    notes: list[str] = []

    def check_leakage(name: str, feature: Feature) -> Feature | str:
        """The usable part of the feature, or the reason to leave it out."""
        if feature.values.ndim > 1:  # a vector is present or missing as a whole
            first = replace(feature, values=feature.values[:, 0])
            return leakage.leakage_reason(name, target_name, first, y, classes) or feature
        reason = leakage.leakage_reason(name, target_name, feature, y, classes)
        usable = reason or leakage.restrict_to_labeled_period(name, feature, y >= 0)
        if isinstance(usable, str):
            return usable
        if leakage.predicts_class(usable, y):
            finding = f"{name!r} alone predicts the class of every labeled row"
            if not (usable.nominal or usable.is_duration) and leakage.could_be_ids(usable.values):
                raise table.error(f"{finding}; `drop` it if it is an id, or else `keep` it")
            notes.append(f"{finding}; if it is an id or comes from the labels, set `drop`")
        elif leakage.contains_class_name(usable, y, classes):
            notes.append(f"{name!r} contains the class names; `drop` it if it leaks the labels")
        return usable

    for _, name, feature, is_kept in columns:
        if isinstance(feature, Feature) and not is_kept and len(classes) > 1:
            feature = check_leakage(name, feature)
        if isinstance(feature, str):
            left_out[name] = feature
        else:
            features |= feature.components(name)
            notes += [feature.note] if feature.note else []
    if not features:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in left_out.items())
        raise table.error(f"no feature is left ({reasons or 'no other column'}); see `keep`")
    return Dataset(
        X=np.column_stack([feature.values for feature in features.values()]),
        y=y,
        classes=classes,
        feature_names=tuple(features),
        nominal=np.array([feature.nominal for feature in features.values()]),
        levels={name: feature.levels for name, feature in features.items() if feature.nominal},
        rich={name: f.kind for name, f in features.items() if f.kind in ("date", "text")},
        left_out=left_out,
        notes=tuple(notes),
    )


def read_groups(table: Table, column: int, options: ReadOptions) -> Ints:
    """Each row's group, counted from 0."""
    _, groups = read_levels(table, column, options)
    if (groups < 0).any():
        message = f"{table.name(column)!r} has no value here, but `groups` needs one in every row"
        raise table.error(message, int(groups.argmin()))
    return groups


def _unique_names(table: Table) -> list[str]:
    """The column names. A repeated name is made unique by adding the column's position."""
    names: dict[str, None] = {}
    for column in range(len(table.header)):
        name = table.name(column)
        while name in names:
            name += f" (column {column + 1})"
        names[name] = None
    return list(names)
