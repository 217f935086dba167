"""From a table of text to a data set: the target, the features, and what is left out."""

import logging

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.categories import categories, category_key
from stsemi.data.read.features import Feature, read_feature, usual_mark
from stsemi.data.read.identifiers import could_be_ids
from stsemi.data.read.leaks import quotes_the_class, tells_the_class, why_leaking, within_reach
from stsemi.data.read.numerals import MISSING
from stsemi.data.read.provenance import added_columns
from stsemi.data.read.table import Table
from stsemi.data.read.target import find_target, read_target

_log = logging.getLogger(__name__)


def interpret(table: Table, options: ReadOptions) -> Dataset:
    """Make a data set with one row for each row of `table`."""
    if options.features is not None:
        raise table.error("`features` is for .mat and .npz files; `drop` leaves a column out")
    target = find_target(table, options)
    classes, y, label_notes = read_target(table, target, options)
    notes = list(table.notes)
    if options.target is None and not table.outputs:
        notes.append(f"{table.name(target)!r} is taken as the target; `target` names another")
    notes += label_notes

    drop, keep, nominal = (
        {table.find(column, key) for column in getattr(options, key)}
        for key in ("drop", "keep", "nominal")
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
    groups = None
    if grouping is not None:
        groups, excluded[grouping] = read_groups(table, grouping, options), "it gives the groups"

    mark = usual_mark(table)
    features: dict[str, Feature] = {}
    left_out: dict[str, str] = {}
    for column, name in enumerate(_unique_names(table)):
        _log.info("reading columns: %d%%", 100 * column / len(table.header))
        if column == target:
            continue
        if column not in drop and table.header[column] == table.name(target):
            raise table.error(
                f"column {column + 1} has the name of the target, {table.name(target)!r}, and "
                "may hold the labels too; rename it, or give `drop` its position"
            )
        feature = excluded.get(column) or read_feature(
            table, column, options, mark, nominal=column in nominal, keep=column in keep
        )
        if isinstance(feature, Feature) and column not in keep:
            feature = why_leaking(name, table.name(target), feature, y, classes) or (
                within_reach(name, feature, y) if feature.kind == "date" else feature
            )
        if isinstance(feature, str):
            if feature != "empty" or table.header[column]:
                left_out[name] = feature
            continue
        if column not in keep and tells_the_class(feature, y):
            finding = f"{name!r} alone tells the class of every labeled row"
            if not feature.nominal and could_be_ids(feature.values):
                raise table.error(f"{finding}; `drop` it if it is an id, or else `keep` it")
            notes.append(f"{finding}; if it is an id or comes from the labels, set `drop`")
        elif column not in keep and quotes_the_class(feature, y, classes):
            notes.append(f"{name!r} quotes the labels; if it was written after them, set `drop`")
        features[name] = feature
        if feature.note:
            notes.append(feature.note)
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
        groups=groups,
    )


def read_groups(table: Table, column: int, options: ReadOptions) -> Ints:
    """Each row's group, counted from 0."""
    missing = set(map(category_key, options.missing))
    _, groups = categories(
        table.columns[column],
        lambda cell: cell.casefold() in MISSING or category_key(cell) in missing,
        table.levels.get(column, ()),
    )
    if (groups < 0).any():
        message = f"{table.name(column)!r} has no value here, but `groups` needs one in every row"
        raise table.error(message, int(groups.argmin()))
    return groups


def _unique_names(table: Table) -> list[str]:
    """Tell columns of one name apart by their positions."""
    names: dict[str, None] = {}
    for column in range(len(table.header)):
        name = table.name(column)
        while name in names:
            name += f" (column {column + 1})"
        names[name] = None
    return list(names)
