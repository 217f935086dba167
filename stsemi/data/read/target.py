"""Which column holds the classes, and what they are."""

import re
from collections.abc import Iterator

import numpy as np

from stsemi.arrays import Ints
from stsemi.data.options import ReadOptions
from stsemi.data.read import added_columns as provenance
from stsemi.data.read import keel
from stsemi.data.read.cells import (
    MISSING_NUMBER,
    categories,
    category_key,
    is_number,
    look_alikes,
    number,
)
from stsemi.data.read.leakage import SAVED_INDEX
from stsemi.data.read.table import SAMPLE_ROWS, TARGET_NAMES, Table, quoted, tidy

_FEW_CLASSES = 20
_MOST_NUMERIC_CLASSES = 50
#: Labels that may mean "no label", in lower case. "None" and "-" are common names of classes.
_DOUBTFUL = (MISSING_NUMBER - {"none", "-"}) | {keel.UNLABELED, "unlabelled"}


def find_target(table: Table, options: ReadOptions) -> int:
    """The column that `target` names, else the one that the file points to."""
    if table.format == "delimited" and len(table.header) < 2:
        raise table.error("there is only one column; set `separator` if there should be more")
    if options.target is not None:
        return table.find(options.target, "target")
    if len(table.outputs) > 1:
        raise table.error("the header declares several outputs; set `target` to one of them")
    if table.outputs:
        return table.outputs[0]

    dropped = {table.find(column, "drop") for column in options.drop}
    if options.groups is not None:
        dropped.add(table.find(options.groups, "groups"))
    named = {name.lstrip("'") + suffix for name in table.header for suffix in provenance.SUFFIXES}
    places = [
        place
        for place, name in enumerate(table.header)
        if place not in dropped and name.lstrip("'") not in named
        if not SAVED_INDEX.fullmatch(name) and (name or _filled(table, place))
    ]
    if not places:
        raise table.error("no column is left to be the target; check `drop`")
    if len(others := [place for place in places if place not in table.inputs]) == 1:
        return others[0]
    likely = _likely_targets(table, places)
    if len(likely) > 1:
        names = quoted([table.name(place) for place in likely])
        raise table.error(f"the classes could be in any of {names}; set `target`")
    return likely[0]


def _filled(table: Table, column: int) -> bool:
    return bool((np.strings.strip(table.columns[column]) != "").any())


def _likely_targets(table: Table, places: list[int]) -> list[int]:
    """The columns that a name, a declaration or the last place points to. Several are a doubt."""
    last = places[-1]
    named = [place for place in places if table.header[place].casefold() in TARGET_NAMES]
    if last in named:
        return named
    if nominal := [place for place in places if place in table.levels]:
        named = [place for place in named if place in nominal]
        return sorted({*(named or [last]), nominal[-1]})
    return sorted({*(named or [last]), *_rivals(table, places, (named or [last])[0])})


def _rivals(table: Table, places: list[int], chosen: int) -> Iterator[int]:
    """Columns that look as much like classes as `chosen` does."""
    samples = {at: _sample(table, at) for at in places}
    own = set(samples[chosen])
    is_numeric = all(map(is_number, own))
    for place, cells in samples.items():
        values = set(cells)
        is_few = len(values) <= min(_FEW_CLASSES, len(cells) / 2)
        is_fewer, is_words = len(values) < len(own), not any(map(is_number, values))
        if chosen != places[-1]:  # its name alone speaks for it, and "class" may be a passenger's
            is_placed = place == places[-1] or (place == places[0] and is_words)
            is_likely = is_fewer or (is_few and (is_placed or len(values) == len(own)))
        else:
            is_placed = place == places[0] and len(values) <= len(own)
            is_plainer = bool(table.header[place]) and (is_words or (is_numeric and is_fewer))
            is_likely = is_few and (is_placed or is_plainer)
        if is_likely and len(values) > 1:
            yield place


def _sample(table: Table, column: int) -> list[str]:
    """The values in a column's first rows, as text."""
    values = table.typed.get(column)
    if values is not None and values.dtype.kind in "iuf":
        return list(map(str, values.iloc[:SAMPLE_ROWS].dropna()))
    return list(filter(None, map(tidy, table.columns[column][:SAMPLE_ROWS])))


def read_target(
    table: Table, column: int, options: ReadOptions, needs_classes: bool = True
) -> tuple[tuple[str, ...], Ints, list[str]]:
    """Return the classes, each row's place among them or -1, and notes.

    Fewer than two classes are an error, unless `needs_classes` is false.
    """
    declared = table.levels.get(column, frozenset())
    sure = {*options.classes, *(declared - {keel.UNLABELED})}
    blanks = {*keel.MISSING, keel.UNLABELED} if table.format == "keel" else {"?"}
    blank_keys = {category_key(word) for word in ("", *(blanks - sure), *options.unlabeled)}
    predicted = provenance.predicted_rows(table, column)
    cells = np.where(predicted, "", table.columns[column])
    spellings, y = categories(cells, lambda cell: category_key(cell) in blank_keys, declared)
    classes = tuple(_class_name(group) for group in spellings)
    if len(set(classes)) < len(classes):  # such as 1 and 1.0, where a header declares both
        classes = tuple(group[0] for group in spellings)
    name = table.name(column)
    for code, label in enumerate(classes):
        if label.casefold() in _DOUBTFUL and label not in sure:
            raise table.error(
                f"is {label!r} in {name!r} a class? List it under `unlabeled` if it means that a "
                "row has no label, or else under `classes`",
                row=int((y == code).argmax()),
            )
    if needs_classes and len(classes) < 2:
        found = f"only one class, {quoted(classes)}" if classes else "no labels"
        raise table.error(f"{name!r} has {found}; label a few rows of each class first")
    nominal = {table.find(given, "nominal") for given in options.nominal}
    if column not in nominal and table.declared.get(column) != "nominal":
        _refuse_measurements(table, name, classes, labeled=int((y >= 0).sum()))

    notes = [
        f"the labels {quoted(group)} differ only in spaces or spelling, and are read as one class"
        for group in spellings
        if len(group) > 1
    ]
    notes += look_alikes(classes, name)
    if "-1" in classes and len(classes) > 2 and "-1" not in sure:
        notes.append(
            "'-1' is read as a class; if it means that a row has no label, set `unlabeled`"
        )
    if predicted.any():
        notes.append(f"{predicted.sum():,} labels are marked as predicted, and count as blank")
    return classes, y, notes


def _class_name(spellings: list[str]) -> str:
    shortest = min(map(tidy, spellings), key=lambda spelling: (len(spelling), spelling))
    return re.sub(r"^([+-]?\d+)(?:\.0*|,00?)$", r"\1", shortest)


def _refuse_measurements(table: Table, name: str, classes: tuple[str, ...], labeled: int) -> None:
    numerals = [label for label in classes if is_number(label)]
    fractions = any(not label.lstrip("+-").isdigit() for label in numerals)
    sizes = [number(label, ".") for label in numerals]
    scattered = len(sizes) >= 10 and max(sizes) - min(sizes) > 5 * len(sizes)
    many, seldom_repeated = len(classes) > _FEW_CLASSES, 2 * len(classes) > labeled
    if (
        ((many or scattered) and seldom_repeated)
        or (fractions and (many or seldom_repeated))
        or len(numerals) > _MOST_NUMERIC_CLASSES
    ):
        kind = "is continuous" if numerals else "holds ids or free text"
        raise table.error(
            f"the target {name!r} {kind}: it has {len(classes)} different values in {labeled} "
            "labeled rows. Set `target` to a column of classes or, if these are classes, list "
            "this one under `nominal`"
        )
