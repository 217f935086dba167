"""Detecting target leakage: ids, and other columns that reveal the labels.

Such columns would make any method look better than it is. The rules for ids use only a column's
name and values. The other rules compare the column with the labels.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.read.cells import Feature
from stsemi.data.read.table import FEW_LEVELS, name_words
from stsemi.encoding.text import MAX_CATEGORIES, WORD, are_ids, are_text, sample_evenly

SAVED_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|level_0|__index_level_\d+__|\.\.\.1", re.IGNORECASE)
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "mrn", "ssn"}
# "Patient", "Patient No." and "patientid" say as much as "patient_id" does.
_ENTITY = "account|case|client|customer|employee|participant|patient|record|sample|student|subject"
_PERSON = {"participant", "patient", "subject", "subj", "pid", "ptid", "person", "respondent"}
_PERSON |= {"animal", "client", "customer", "donor", "employee", "speaker", "student", "user"}
_NUMBERED_ENTITY = re.compile(
    rf"(?:{_ENTITY}|{'|'.join(sorted(_PERSON))}) ?(?:id|#|no|nr|nbr|num|number|code)"
)
# A name that ends like this means an id only if the values rarely repeat.
_SERIAL_WORDS = {"#", "no", "nr", "num", "number", "code", "key", "idx", "serial", "row", "ref"}
_SERIAL_WORDS |= {"accession", "barcode", "invoice", "phone", "ticket", *_ENTITY.split("|")}
_ZERO_PADDED = re.compile(r"0\d{2,}")
_LETTERS_THEN_DIGITS = re.compile(r"[^\W\d_].*\d")
_ADDRESS_OR_HASH = re.compile(r"[^\s@]+@[\w.-]+|(?=.*[a-f])[\da-f-]{16,}", re.IGNORECASE)


def named_as_id(name: str) -> bool:
    """Whether a column's name says clearly that it holds ids."""
    words = name_words(name)
    return bool({words[0], words[-1]} & _ID_WORDS) or named_as_individual(name)


def named_as_individual(name: str) -> bool:
    """Whether a column's name says that it identifies a person or a record, and not a site."""
    whole = " ".join(name_words(name))
    return whole in _PERSON or bool(_NUMBERED_ENTITY.fullmatch(whole))


def could_be_ids(values: Floats) -> bool:
    """Whether these are whole numbers that rarely repeat. A row entered twice repeats its id."""
    present = values[~np.isnan(values)]
    return not (present % 1).any() and len(np.unique(present)) >= 0.9 * len(present)


def numeric_id_reason(
    name: str, cells: Iterable[str], values: Floats, unnamed_first: bool
) -> str | None:
    """The reason to leave out a numeric column as an id. `cells` are some of it as strings."""
    present, words = values[~np.isnan(values)], name_words(name)
    if not len(present):
        return None
    if (present != np.floor(present)).any():
        return "an id" if words == ["id"] and len(np.unique(present)) == len(present) else None
    if unnamed_first or SAVED_INDEX.fullmatch(name):
        return "a saved index"
    unique = np.unique(present)
    if named_as_id(name) and _too_many(len(unique), len(present)):
        return "an id"
    if not could_be_ids(present):
        return None
    is_padded = any(_ZERO_PADDED.fullmatch(cell.strip()) for cell in cells)
    if is_padded or words[-1] in _SERIAL_WORDS or words == ["index"]:
        return "an id"
    # Measurements that rarely repeat lie far apart, but row numbers are mostly consecutive.
    if len(unique) >= 10 and np.mean(np.diff(unique) == 1) >= 0.75:
        return "a row number"
    return None


def are_codes(words: list[str]) -> bool:
    """Whether the unique strings among a column's numbers are codes, such as PC 17599."""
    sample = words[:200]
    codes = sum(bool(_LETTERS_THEN_DIGITS.fullmatch(word.strip())) for word in sample)
    return codes >= max(10, 0.9 * len(sample))


def are_string_ids(name: str, values: list[str], n_present: int) -> bool:
    """Whether a column holds ids. `values` are its unique strings, in `n_present` cells."""
    sample, are_many = sample_evenly(values), len(values) > MAX_CATEGORIES
    # A column "Subject" may hold school subjects, the titles of messages, or S01 and S02.
    are_numbered = are_many or any(map(str.isdigit, "".join(sample)))
    n_words = sum(len(WORD.findall(value)) for value in sample if " " in value)
    are_titles = n_words > 2.2 * len(sample)
    if named_as_id(name) and are_numbered and not are_titles and _too_many(len(values), n_present):
        return True
    # E-mail addresses and hashes identify somebody, even if they repeat.
    n_addresses = sum(bool(_ADDRESS_OR_HASH.fullmatch(value)) for value in sample)
    return (are_many and 2 * n_addresses > len(sample)) or are_ids(values, n_present)


def _too_many(n_unique: int, n_present: int) -> bool:
    """Whether there are too many values for a few groups, such as sites."""
    return 2 * n_unique > n_present or n_unique > FEW_LEVELS


#: With fewer rows, a pattern may be due to chance.
_MIN_ROWS = 10
_DAY, _WEEK = 24 * 3600, 7 * 24 * 3600
_PERIOD_WORDS = {"year", "yr", "fy", "season", "quarter", "month", "week", "day", "period", "wave"}
#: A year, alone or with a part of it: 2024, 202403, 2024-03, Q1 2024, FY2024, 2023/24.
_PERIOD = re.compile(r"(?:[^\W\d]+\d?\W?)?(?:19|20)\d\d(?:\W?[^\W\d]?\d\d?|\W\d{4})?")


def leakage_reason(
    name: str, target_name: str, feature: Feature, y: Ints, classes: Sequence[str]
) -> str | None:
    """The reason to leave a column out, if it leaks the labels."""
    is_present, is_unlabeled = ~np.isnan(feature.values), y < 0
    if is_unlabeled.sum() >= _MIN_ROWS:
        is_present &= feature.values != _placeholder(feature, is_unlabeled)
        if is_present[is_unlabeled].mean() <= 0.05 and is_present[~is_unlabeled].mean() >= 0.5:
            return "filled in only for labeled rows"
        if contains_class_name(feature, y, classes):
            texts = _sample_texts(feature, is_unlabeled)
            if np.mean([any(_contains_word(text, c) for c in classes) for text in texts]) <= 0.05:
                return "it contains the class name, but only in labeled rows"
    values = feature.values
    is_number = feature.kind == "number" and not feature.is_duration
    if is_number and _follows_sorted_classes(values, y) and could_be_ids(values):
        return "probably an id, as the rows are sorted by both it and the class"
    if feature.kind == "date" and _follows_sorted_classes(values, y, repeats=True):
        return "the rows are sorted by both this date and the class"
    is_named_like_target = set(name_words(target_name)) <= set(name_words(name))
    if is_named_like_target and predicts_class(feature, y) and not _rarely_repeats(feature.values):
        return "a copy of the labels"
    return None


def restrict_to_labeled_period(name: str, feature: Feature, is_labeled: Bools) -> Feature | str:
    """Guard against extrapolation in time, for a date or a period such as a year.

    If the unlabeled rows are from another time, the date itself is of no use, but its weekday and
    hour recur. They are from another time if under a fifth of their values lie within the middle
    90% of the labeled rows' values. The weekday needs labels from two weeks, and the hour from two
    days.

    This uses only which rows have a label, never their classes, so no test label or hidden label
    takes part in feature selection.
    """
    is_present = ~np.isnan(feature.values)
    values: NDArray = feature.times.astype(np.int64) if feature.kind == "date" else feature.values
    labeled, unlabeled = values[is_present & is_labeled], values[is_present & ~is_labeled]
    if len(labeled) < _MIN_ROWS or not len(unlabeled):
        return feature
    if not (feature.kind == "date" or _is_period(name, feature)):
        return feature
    is_few = len(unlabeled) < _MIN_ROWS
    if feature.kind == "date":  # each date counts once, as a placeholder may fill many rows
        labeled, unlabeled = np.unique(labeled), np.unique(unlabeled)
    first, last = np.quantile(labeled, [0.05, 0.95], method="nearest")
    is_covered = (first <= unlabeled) & (unlabeled <= last)
    if feature.kind == "category":
        is_covered = np.isin(unlabeled, labeled)
    if is_few or is_covered.mean() >= 0.2:
        low, high = labeled.min(), labeled.max()
        if feature.kind == "number" and (unlabeled.min() < low or unlabeled.max() > high):
            note = f"values of {name!r} are clipped to the range of the labeled rows"
            return replace(feature, values=values.clip(low, high), note=note)
        return feature
    if feature.kind != "date":
        return "a period of time, and the unlabeled rows are from other periods"
    for period, words in ((_WEEK, "weekday and hour"), (_DAY, "hour")):
        if last - first >= 2 * period and np.ptp(labeled % period):
            cyclic = np.where(is_present, (values % period).astype("M8[s]"), feature.times)
            note = f"of {name!r}, only the {words} can be used, as the labels cover other dates"
            return Feature.of_dates(cyclic, note)
    return "dates, and the unlabeled rows are from other dates"


def _is_period(name: str, feature: Feature) -> bool:
    """Whether whole numbers or categories are periods of time, by their name or their values."""
    values, words = feature.values[~np.isnan(feature.values)], name_words(name)
    if feature.kind == "text" or feature.is_duration or (values != np.floor(values)).any():
        return False
    if {words[0], words[-1]} & _PERIOD_WORDS and "per" not in words:
        return True
    levels = feature.levels or (f"{value:.0f}" for value in np.unique(values))
    return all(map(_PERIOD.fullmatch, levels))


def predicts_class(feature: Feature, y: Ints) -> bool:
    """Whether the feature alone separates the classes perfectly, in enough labeled rows."""
    labeled = (y >= 0) & ~np.isnan(feature.values)
    if labeled.sum() < 0.9 * (y >= 0).sum():
        return False
    if not feature.nominal and labeled.sum() > 1000:
        # Most columns already fail on a sample, which is much quicker to sort.
        sample = sample_evenly(np.flatnonzero(labeled))
        if np.count_nonzero(np.diff(y[sample][np.argsort(feature.values[sample])])) > y.max():
            return False
    order = np.argsort(feature.values[labeled])
    values, labels = feature.values[labeled][order], y[labeled][order]
    changes = np.diff(labels) != 0
    if (np.diff(values)[changes] == 0).any() or (not feature.nominal and changes.sum() > y.max()):
        return False
    is_minority = labels != np.bincount(labels).argmax()
    outside_largest_class = is_minority.sum()
    if _rarely_repeats(values) and feature.kind == "category":  # only repeated values are evidence
        return bool(is_minority[1:][np.diff(values) == 0].sum() >= _MIN_ROWS)
    if _rarely_repeats(values):  # a good measurement often separates a few dozen labels
        return not feature.nominal and bool(outside_largest_class >= 3 * _MIN_ROWS)
    return bool(outside_largest_class >= _MIN_ROWS)


def contains_class_name(feature: Feature, y: Ints, classes: Sequence[str]) -> bool:
    """Whether nearly all labeled texts contain the name of their class, more than of another."""
    if feature.kind != "text" or (y >= 0).sum() < _MIN_ROWS:
        return False
    pairs = list(zip(_sample_texts(feature, y >= 0), sample_evenly(y[y >= 0]), strict=True))
    own = np.mean([_contains_word(text, classes[label]) for text, label in pairs])
    other = np.mean([_contains_word(text, classes[label - 1]) for text, label in pairs])
    return bool(own >= 0.9 and other < own)


def _contains_word(text: str, name: str) -> bool:
    text, name = text.casefold(), name.casefold()
    return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _sample_texts(feature: Feature, rows: Bools) -> list[str]:
    return [
        "" if np.isnan(code) else feature.levels[int(code)]
        for code in sample_evenly(feature.values[rows])
    ]


def _placeholder(feature: Feature, is_unlabeled: Bools) -> float:
    """The unlabeled rows' mode, such as "pending", if the labeled rows have text, or else NaN."""
    if feature.kind not in ("category", "text"):
        return np.nan
    codes = np.nan_to_num(feature.values, nan=-1).astype(int)
    labeled, unlabeled = codes[~is_unlabeled & (codes >= 0)], codes[is_unlabeled & (codes >= 0)]
    if len(labeled) < _MIN_ROWS or not len(unlabeled):
        return np.nan
    texts = [feature.levels[code] for code in np.unique(labeled)]
    return float(np.bincount(unlabeled).argmax()) if are_text(texts, len(labeled)) else np.nan


def _rarely_repeats(values: Floats) -> bool:
    return 5 * len(np.unique(values)) > len(values)


def _follows_sorted_classes(values: Floats, y: Ints, repeats: bool = False) -> bool:
    """Whether values rise or fall from row to row while the classes come in blocks."""
    steps = np.diff(values[~np.isnan(values)])
    steps = steps[steps != 0] if repeats else steps
    if len(steps) < _MIN_ROWS or max(np.mean(steps > 0), np.mean(steps < 0)) < 0.9:
        return False
    labels = y[y >= 0]
    # An id still reveals the class if a few rows are out of order.
    by_chance = len(labels) * (1 - np.sum((np.bincount(labels) / len(labels)) ** 2))
    return bool(np.count_nonzero(np.diff(labels)) <= max(labels.max(), by_chance / 4))
