"""Telling features from columns that only identify a row, and may give its class away.

Finding columns that know the labels, and would make any method look better than it is.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.read.cells import Feature
from stsemi.data.read.table import FEW_LEVELS, name_words
from stsemi.encoding.text import MAX_CATEGORIES, WORD, are_ids, are_text

SAVED_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|level_0|__index_level_\d+__|\.\.\.1", re.IGNORECASE)
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "mrn", "ssn"}
# "Patient", "Patient No." and "patientid" say as much as "patient_id" does.
_THING = "account|case|client|customer|employee|participant|patient|record|sample|student|subject"
_PERSON = {"participant", "patient", "subject", "subj", "pid", "ptid", "person", "respondent"}
_PERSON |= {"animal", "client", "customer", "donor", "employee", "speaker", "student", "user"}
_NUMBERED_THING = re.compile(
    rf"(?:{_THING}|{'|'.join(sorted(_PERSON))}) ?(?:id|#|no|nr|nbr|num|number|code)"
)
# A name that ends like this belongs to an id only if hardly a value repeats.
_SERIAL_WORDS = {"#", "no", "nr", "num", "number", "code", "key", "idx", "serial", "row", "ref"}
_SERIAL_WORDS |= {"accession", "barcode", "invoice", "phone", "ticket", *_THING.split("|")}
_ZERO_PADDED = re.compile(r"0\d{2,}")
_LETTERS_THEN_DIGITS = re.compile(r"[^\W\d_].*\d")
_ADDRESS_OR_HASH = re.compile(r"[^\s@]+@[\w.-]+|(?=.*[a-f])[\da-f-]{16,}", re.IGNORECASE)


def named_as_id(name: str) -> bool:
    """Whether a column's name says outright that it holds ids."""
    words = name_words(name)
    return bool({words[0], words[-1]} & _ID_WORDS) or named_as_individual(name)


def named_as_individual(name: str) -> bool:
    """Whether a column's name says that it identifies a person or a record, and not a site."""
    whole = " ".join(name_words(name))
    return whole in _PERSON or bool(_NUMBERED_THING.fullmatch(whole))


def could_be_ids(values: Floats) -> bool:
    """Whether these are whole numbers that hardly repeat. A row entered twice repeats its id."""
    present = values[~np.isnan(values)]
    return not (present % 1).any() and len(np.unique(present)) >= 0.9 * len(present)


def why_not_numbers(
    name: str, cells: Iterable[str], values: Floats, unnamed_first: bool
) -> str | None:
    """Say why a numeric column is not a feature. `cells` are some of its values that were text."""
    present, words = values[~np.isnan(values)], name_words(name)
    if not len(present):
        return None
    if (present != np.floor(present)).any():
        return "an id" if words == ["id"] and len(np.unique(present)) == len(present) else None
    if unnamed_first or SAVED_INDEX.fullmatch(name):
        return "a saved index"
    different = np.unique(present)
    if named_as_id(name) and _too_many(len(different), len(present)):
        return "an id"
    if not could_be_ids(present):
        return None
    is_padded = any(_ZERO_PADDED.fullmatch(cell.strip()) for cell in cells)
    if is_padded or words[-1] in _SERIAL_WORDS or words == ["index"]:
        return "an id"
    # Measurements that hardly repeat lie far apart. Only a counter also has few gaps.
    if len(different) >= 10 and np.mean(np.diff(different) == 1) >= 0.75:
        return "a row number"
    return None


def are_codes(words: list[str]) -> bool:
    """Whether the different words among a column's numbers are codes, such as PC 17599."""
    some = words[:200]
    codes = sum(bool(_LETTERS_THEN_DIGITS.fullmatch(word.strip())) for word in some)
    return codes >= max(10, 0.9 * len(some))


def why_not_words(name: str, values: list[str], present: int) -> str | None:
    """Say why a column with these different `values` in `present` cells is no feature."""
    some = values[:: len(values) // 200 + 1]
    # "Subject" may head maths and history, the titles of messages, or S01 and S02.
    are_numbered = len(values) > MAX_CATEGORIES or any(map(str.isdigit, "".join(some)))
    are_titles = sum(len(WORD.findall(value)) for value in some if " " in value) > 2.2 * len(some)
    if named_as_id(name) and are_numbered and not are_titles and _too_many(len(values), present):
        return "an id"
    # These name somebody, however many rows that somebody has.
    handles = sum(bool(_ADDRESS_OR_HASH.fullmatch(value)) for value in some)
    if len(values) > MAX_CATEGORIES and 2 * handles > len(some):
        return "an id"
    return "an id" if are_ids(values, present) else None


def _too_many(different: int, present: int) -> bool:
    """Whether an id names rows, and not a few groups such as sites."""
    return 2 * different > present or different > FEW_LEVELS


#: With fewer rows, a pattern may well be chance.
_ENOUGH_ROWS = 10
_DAY, _WEEK = 24 * 3600, 7 * 24 * 3600
_PERIOD_WORDS = {"year", "yr", "fy", "season", "quarter", "month", "week", "day", "period", "wave"}
#: A year, alone or with a part of it: 2024, 202403, 2024-03, Q1 2024, FY2024, 2023/24.
_PERIOD = re.compile(r"(?:[^\W\d]+\d?\W?)?(?:19|20)\d\d(?:\W?[^\W\d]?\d\d?|\W\d{4})?")


def why_leaking(
    name: str, target_name: str, feature: Feature, y: Ints, classes: Sequence[str]
) -> str | None:
    """Say why a column is no feature, judged beside the labels."""
    is_filled, is_blank = ~np.isnan(feature.values), y < 0
    if is_blank.sum() >= _ENOUGH_ROWS:
        is_filled &= feature.values != _placeholder(feature, is_blank)
        if is_filled[is_blank].mean() <= 0.05 and is_filled[~is_blank].mean() >= 0.5:
            return "filled in only where the label is"
        if quotes_the_class(feature, y, classes):
            texts = _some_texts(feature, is_blank)
            if np.mean([any(_quotes(text, c) for c in classes) for text in texts]) <= 0.05:
                return "it quotes the label, but only where there is one"
    values = feature.values
    is_plain = feature.kind == "number" and not feature.is_duration
    if is_plain and _follows_sorted_classes(values, y) and could_be_ids(values):
        return "probably an id, as it runs in step with the sorted classes"
    if feature.kind == "date" and _follows_sorted_classes(values, y, repeats=True):
        return "dates that run in step with the sorted classes"
    is_namesake = set(name_words(target_name)) <= set(name_words(name))
    if is_namesake and tells_the_class(feature, y) and not _hardly_repeats(feature.values):
        return "a copy of the labels"
    return None


def within_reach(name: str, feature: Feature, is_labeled: Bools) -> Feature | str:
    """Limit a date, or a period such as a year, to what the labeled rows can say about the others.

    If the unlabeled rows are from another time, the time itself would only set them apart, but a
    date's weekday and hour recur. This looks at which rows have a label and never at the classes,
    so no test label or hidden label takes part in choosing a feature.
    """
    is_filled = ~np.isnan(feature.values)
    values: NDArray = feature.times.astype(np.int64) if feature.kind == "date" else feature.values
    known, blank = values[is_filled & is_labeled], values[is_filled & ~is_labeled]
    if len(known) < _ENOUGH_ROWS or not len(blank):
        return feature
    if feature.kind != "date" and not _is_period(name, feature):
        return feature
    is_few = len(blank) < _ENOUGH_ROWS
    if feature.kind == "date":  # each date counts once, as a placeholder may fill many rows
        known, blank = np.unique(known), np.unique(blank)
    first, last = np.quantile(known, [0.05, 0.95], method="nearest")
    is_covered = (first <= blank) & (blank <= last)
    if feature.kind == "category":
        is_covered = np.isin(blank, known)
    if is_few or is_covered.mean() >= 0.2:
        if (
            feature.kind == "number"
            and not known.min() <= blank.min() <= blank.max() <= known.max()
        ):
            note = f"values of {name!r} beyond those of the labeled rows count as the nearest one"
            return replace(feature, values=values.clip(known.min(), known.max()), note=note)
        return feature
    if feature.kind != "date":
        return "it dates the rows, and the unlabeled rows are from other periods"
    for period, words in ((_WEEK, "weekday and hour"), (_DAY, "hour")):
        if last - first >= 2 * period and np.ptp(known % period):
            folded = np.where(is_filled, (values % period).astype("M8[s]"), feature.times)
            note = f"of {name!r}, only the {words} can be used, as the labels cover other dates"
            return Feature.of_dates(folded, note)
    return "dates that only tell where the labels end"


def _is_period(name: str, feature: Feature) -> bool:
    """Whether the name or the values of whole numbers or categories say that they date the rows."""
    values, words = feature.values[~np.isnan(feature.values)], name_words(name)
    if feature.kind == "text" or feature.is_duration or (values != np.floor(values)).any():
        return False
    if {words[0], words[-1]} & _PERIOD_WORDS and "per" not in words:
        return True
    levels = feature.levels or (f"{value:.0f}" for value in np.unique(values))
    return all(map(_PERIOD.fullmatch, levels))


def tells_the_class(feature: Feature, y: Ints) -> bool:
    """Whether each category, or one range of numbers for each class, fits all of many labels."""
    known = (y >= 0) & ~np.isnan(feature.values)
    if known.sum() < 0.9 * (y >= 0).sum():
        return False
    if not feature.nominal and known.sum() > 1000:
        # Most columns already fail on a sample, which is much quicker to sort.
        some = _some(np.flatnonzero(known))
        if np.count_nonzero(np.diff(y[some][np.argsort(feature.values[some])])) > y.max():
            return False
    order = np.argsort(feature.values[known])
    values, labels = feature.values[known][order], y[known][order]
    changes = np.diff(labels) != 0
    if (np.diff(values)[changes] == 0).any() or (not feature.nominal and changes.sum() > y.max()):
        return False
    outside_largest_class = len(labels) - np.bincount(labels).max()
    if _hardly_repeats(values):  # a good measurement often separates a few dozen labels
        return not feature.nominal and bool(outside_largest_class >= 3 * _ENOUGH_ROWS)
    return bool(outside_largest_class >= _ENOUGH_ROWS)


def quotes_the_class(feature: Feature, y: Ints, classes: Sequence[str]) -> bool:
    """Whether nearly all of many labeled texts name their class, and not just any class."""
    if feature.kind != "text" or (y >= 0).sum() < _ENOUGH_ROWS:
        return False
    pairs = list(zip(_some_texts(feature, y >= 0), _some(y[y >= 0]), strict=True))
    own = np.mean([_quotes(text, classes[label]) for text, label in pairs])
    other = np.mean([_quotes(text, classes[label - 1]) for text, label in pairs])
    return bool(own >= 0.9 and other < own)


def _quotes(text: str, name: str) -> bool:
    text, name = text.casefold(), name.casefold()
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _some_texts(feature: Feature, rows: Bools) -> list[str]:
    return ["" if np.isnan(at) else feature.levels[int(at)] for at in _some(feature.values[rows])]


def _some(values: NDArray) -> NDArray:
    return values[:: len(values) // 200 + 1]


def _placeholder(feature: Feature, is_blank: Bools) -> float:
    """The blank rows' usual value, such as "pending", if the labeled rows have text. Else NaN."""
    if feature.kind not in ("category", "text"):
        return np.nan
    places = np.nan_to_num(feature.values, nan=-1).astype(int)
    known, blank = places[~is_blank & (places >= 0)], places[is_blank & (places >= 0)]
    if len(known) < _ENOUGH_ROWS or not len(blank):
        return np.nan
    texts = [feature.levels[at] for at in np.unique(known)]
    return float(np.bincount(blank).argmax()) if are_text(texts, len(known)) else np.nan


def _hardly_repeats(values: Floats) -> bool:
    return 5 * len(np.unique(values)) > len(values)


def _follows_sorted_classes(values: Floats, y: Ints, repeats: bool = False) -> bool:
    """Whether values rise or fall from row to row while the classes come in blocks."""
    steps = np.diff(values[~np.isnan(values)])
    steps = steps[steps != 0] if repeats else steps
    if len(steps) < _ENOUGH_ROWS or max(np.mean(steps > 0), np.mean(steps < 0)) < 0.9:
        return False
    labels = y[y >= 0]
    # A few rows out of place do not stop an id from giving the others away.
    by_chance = len(labels) * (1 - np.sum((np.bincount(labels) / len(labels)) ** 2))
    in_blocks = np.count_nonzero(np.diff(labels)) <= max(labels.max(), by_chance / 4)
    return bool(in_blocks)
