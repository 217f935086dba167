"""Finding the target column, and reading its classes."""

import re
from collections.abc import Iterator

import numpy as np

from stsemi.arrays import Bools, Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import keel
from stsemi.data.read.added_columns import SUFFIXES, read_added_columns
from stsemi.data.read.cells import (
    MISSING_NUMBER,
    categories,
    category_key,
    is_number,
    number,
    similar_spelling_notes,
)
from stsemi.data.read.leakage import SAVED_INDEX
from stsemi.data.read.table import SAMPLE_ROWS, TARGET_NAMES, Table, quoted, tidy

#: A column with more different values is unlikely to hold classes.
_FEW_CLASSES = 20
#: A target with more different numbers is refused as continuous, however often they repeat.
_MAX_NUMERIC_CLASSES = 50
#: Labels that may mean "no label", in lower case. "None" and "-" are common names of classes.
_AMBIGUOUS = (MISSING_NUMBER - {"none", "-"}) | {keel.UNLABELED, "unlabelled"}


def find_target(table: Table, options: ReadOptions) -> int:
    """The column that `target` names, or else the only likely one."""
    if table.format == "delimited" and len(table.header) < 2:
        raise table.error("there is only one column; set `separator` if there should be more")
    if options.target is not None:
        return table.find(options.target, "target")
    if len(table.outputs) > 1:
        raise table.error("the header declares several outputs; set `target` to one of them")
    if table.outputs:
        return table.outputs[0]

    dropped = table.find_all(options.drop, "drop")
    if options.groups is not None:
        dropped.add(table.find(options.groups, "groups"))
    named = {name.lstrip("'") + suffix for name in table.header for suffix in SUFFIXES}
    candidates = [
        index
        for index, name in enumerate(table.header)
        if index not in dropped and name.lstrip("'") not in named
        if not SAVED_INDEX.fullmatch(name)
        and (name or np.strings.strip(table.columns[index]).astype(bool).any())
    ]
    if not candidates:
        raise table.error("no column is left to be the target; check `drop`")
    if len(others := [index for index in candidates if index not in table.inputs]) == 1:
        return others[0]
    likely = _likely_targets(table, candidates)
    if len(likely) > 1:
        names = quoted([table.name(index) for index in likely])
        raise table.error(f"the classes could be in any of {names}; set `target`")
    return likely[0]


def _likely_targets(table: Table, candidates: list[int]) -> list[int]:
    """The columns that are likely targets, by their name, their declaration or being last.

    In ARFF, the last nominal attribute is also likely, unless the last column is named as a target.
    """
    last = candidates[-1]
    named = [index for index in candidates if table.header[index].casefold() in TARGET_NAMES]
    if last in named:
        return named
    if nominal := [index for index in candidates if index in table.levels]:
        named = [index for index in named if index in nominal]
        return sorted({*(named or [last]), nominal[-1]})
    return sorted(
        {*(named or [last]), *_other_likely_targets(table, candidates, (named or [last])[0])}
    )


def _other_likely_targets(table: Table, candidates: list[int], chosen: int) -> Iterator[int]:
    """Columns that look as much like classes as `chosen` does."""
    samples = {index: _sample(table, index) for index in candidates}
    chosen_values = set(samples[chosen])
    is_numeric = all(map(is_number, chosen_values))
    for index, cells in samples.items():
        values = set(cells)
        is_few = len(values) <= min(_FEW_CLASSES, len(cells) / 2)
        is_fewer, are_strings = len(values) < len(chosen_values), not any(map(is_number, values))
        if chosen != candidates[-1]:  # chosen by name only, but "class" may be a travel class
            is_at_edge = index == candidates[-1] or (index == candidates[0] and are_strings)
            is_likely = is_fewer or (is_few and (is_at_edge or len(values) == len(chosen_values)))
        else:
            is_at_edge = index == candidates[0] and len(values) <= len(chosen_values)
            is_more_like_classes = bool(table.header[index]) and (
                are_strings or (is_numeric and is_fewer)
            )
            is_likely = is_few and (is_at_edge or is_more_like_classes)
        if is_likely and len(values) > 1:
            yield index


def _sample(table: Table, column: int) -> list[str]:
    """The values in a column's first rows, as text."""
    values = table.typed.get(column)
    if values is not None and values.dtype.kind in "iuf":
        return list(map(str, values.iloc[:SAMPLE_ROWS].dropna()))
    return list(filter(None, map(tidy, table.columns[column][:SAMPLE_ROWS])))


def read_target(
    table: Table,
    column: int,
    options: ReadOptions,
    needs_classes: bool = True,
    is_predicted: Bools | None = None,
) -> tuple[tuple[str, ...], Ints, list[str]]:
    """Return the classes, each row's index among them or -1, and notes.

    Fewer than two classes are an error, unless `needs_classes` is false. The rows of
    `is_predicted`, by default those that the added columns mark, count as unlabeled.
    """
    declared = table.levels.get(column, frozenset())
    confirmed = {*options.classes, *(declared - {keel.UNLABELED})}
    blanks = {*keel.MISSING, keel.UNLABELED} if table.format == "keel" else {"?"}
    blank_keys = {category_key(word) for word in ("", *(blanks - confirmed), *options.unlabeled)}
    if is_predicted is None:
        is_predicted = read_added_columns(table, column).is_predicted
    cells = np.where(is_predicted, "", table.columns[column])
    spellings, y = categories(cells, lambda cell: category_key(cell) in blank_keys, declared)
    classes = tuple(_class_name(group) for group in spellings)
    if len(set(classes)) < len(classes):  # such as 1 and 1.0, where a header declares both
        classes = tuple(group[0] for group in spellings)
    name = table.name(column)
    for code, label in enumerate(classes):
        if label.casefold() in _AMBIGUOUS and label not in confirmed:
            raise table.error(
                f"is {label!r} in {name!r} a class? List it under `unlabeled` if it means that a "
                "row has no label, or else under `classes`",
                row=int((y == code).argmax()),
            )
    if needs_classes and len(classes) < 2:
        found = f"only one class, {quoted(classes)}" if classes else "no labels"
        raise table.error(f"{name!r} has {found}; label a few rows of each class first")
    nominal = table.find_all(options.nominal, "nominal")
    if column not in nominal and table.declared.get(column) != "nominal":
        _check_not_continuous(table, name, classes, labeled=int((y >= 0).sum()))

    notes = [
        f"the labels {quoted(group)} differ only in spaces or spelling, and are read as one class"
        for group in spellings
        if len(group) > 1
    ]
    notes += similar_spelling_notes(classes, name)
    if "-1" in classes and len(classes) > 2 and "-1" not in confirmed:
        notes.append(
            "'-1' is read as a class; if it means that a row has no label, set `unlabeled`"
        )
    if is_predicted.any():
        notes.append(f"{is_predicted.sum():,} labels are marked as predicted, and count as blank")
    return classes, y, notes


def _class_name(spellings: list[str]) -> str:
    shortest = min(map(tidy, spellings), key=lambda spelling: (len(spelling), spelling))
    return re.sub(r"^([+-]?\d+)(?:\.0*|,00?)$", r"\1", shortest)


def _check_not_continuous(table: Table, name: str, classes: tuple[str, ...], labeled: int) -> None:
    """Refuse a target whose values look like measurements, ids or free text."""
    numeric = [label for label in classes if is_number(label)]
    fractions = any(not label.lstrip("+-").isdigit() for label in numeric)
    values = [number(label, ".") for label in numeric]
    scattered = len(values) >= 10 and max(values) - min(values) > 5 * len(values)
    many, seldom_repeated = len(classes) > _FEW_CLASSES, 2 * len(classes) > labeled
    if (
        ((many or scattered) and seldom_repeated)
        or (fractions and (many or seldom_repeated))
        or len(numeric) > _MAX_NUMERIC_CLASSES
    ):
        kind = "is continuous" if numeric else "holds ids or free text"
        raise table.error(
            f"the target {name!r} {kind}: it has {len(classes)} different values in {labeled} "
            "labeled rows. Set `target` to a column of classes or, if these are classes, list "
            "this one under `nominal`"
        )
