"""Finding columns that know the labels, and would make any method look better than it is."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats.contingency import chi2_contingency, crosstab

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.read.features import Feature
from stsemi.data.read.identifiers import could_be_ids, name_words
from stsemi.encoding.text import are_text

#: With fewer rows, a pattern may well be chance.
_ENOUGH_ROWS = 10
_HOUR, _DAY, _WEEK = 3600, 24 * 3600, 7 * 24 * 3600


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
    if feature.kind == "number" and _follows_sorted_classes(values, y) and could_be_ids(values):
        return "probably an id, as it runs in step with the sorted classes"
    if feature.kind == "date" and _follows_sorted_classes(values, y, repeats=True):
        return "dates that run in step with the sorted classes"
    is_namesake = set(name_words(target_name)) <= set(name_words(name))
    if is_namesake and tells_the_class(feature, y) and not _hardly_repeats(feature.values):
        return "a copy of the labels"
    return None


def within_reach(name: str, dates: Feature, y: Ints) -> Feature | str:
    """The dates, unless the labels cover only a stretch of them. Then at most their cycles count.

    Where the labels end says nothing about the rows beyond, but the hour and the weekday recur.
    """
    seconds, is_filled = dates.times.astype(np.int64), ~np.isnan(dates.values)
    known, blank = seconds[is_filled & (y >= 0)], seconds[is_filled & (y < 0)]
    if min(len(known), len(blank)) < _ENOUGH_ROWS:
        return dates
    first, last = np.quantile(known, [0.05, 0.95])
    if np.mean((first <= blank) & (blank <= last)) >= 0.2:
        return dates
    for period, step, words in ((_WEEK, _DAY, "weekday and hour"), (_DAY, 3 * _HOUR, "hour")):
        counts = crosstab(known % period // step, y[is_filled & (y >= 0)]).count
        if last - first >= 2 * period and chi2_contingency(counts).pvalue < 0.01:
            folded = np.where(is_filled, (seconds % period).astype("M8[s]"), dates.times)
            note = f"of {name!r}, only the {words} can be used, as the labels cover other dates"
            return Feature.of_dates(folded, note)
    return "dates that only tell where the labels end"


def tells_the_class(feature: Feature, y: Ints) -> bool:
    """Whether each category, or one range of numbers for each class, fits all of many labels."""
    known = (y >= 0) & ~np.isnan(feature.values)
    if known.sum() < 0.9 * (y >= 0).sum():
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
