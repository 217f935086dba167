"""The given labels that look most like mistakes."""

import re
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from stsemi.algorithms.blend.weighting import has_classmate
from stsemi.algorithms.trust.evidence import Evidence
from stsemi.data.dataset import Dataset

#: A label is doubted if a model that never saw it gives another class this probability, and these
#: odds beyond what the classes' sizes explain.
SURE, ODDS = 0.9, 15
#: A class may be a typo if it has so few labels, and its look-alike several times as many.
TYPO_LABELS, TYPO_RATIO = 2, 4
#: A shorter word with one letter changed is usually another word.
TYPO_LETTERS = 4


class Doubt(NamedTuple):
    """A labeled row, and the class that it seems to have."""

    row: int
    likely: int
    is_typo: bool


def doubtful_labels(data: Dataset, evidence: Evidence) -> list[Doubt]:
    """A few rows to look at again: misspelled classes, then the model's firmest objections."""
    judged, probabilities = evidence.judged, evidence.probabilities
    likely, sureness = probabilities.argmax(axis=1), probabilities.max(axis=1)
    # Any row of a rare class is improbable, so the row itself must speak against its label.
    support, places = probabilities / (evidence.expected + 1e-9), np.arange(len(likely))
    is_doubted = support[places, likely] > ODDS * support[places, judged.truth]
    is_doubted &= (sureness >= SURE) & has_classmate(judged.truth)
    doubts = {doubt.row: doubt for doubt in _typos(data)}
    for place in sorted(np.flatnonzero(is_doubted), key=lambda place: -sureness[place]):
        row = int(judged.rows[place])
        doubts.setdefault(row, Doubt(row, int(likely[place]), False))
    return list(doubts.values())


def _typos(data: Dataset) -> list[Doubt]:
    counts = np.bincount(data.y[data.y >= 0])
    doubts = []
    for rare in np.flatnonzero(counts <= TYPO_LABELS):
        common = np.flatnonzero(counts >= TYPO_RATIO * counts[rare])
        if similar := [c for c in common if is_misspelling(data.classes[rare], data.classes[c])]:
            likely = int(max(similar, key=lambda code: counts[code]))
            doubts += [Doubt(int(row), likely, True) for row in np.flatnonzero(data.y == rare)]
    return doubts


def is_misspelling(name: str, other: str) -> bool:
    """Whether two names differ only in case and spacing, or by one edit in one word.

    The length of the text that they share does not count, so "Home > Cables" is not a misspelling
    of "Home > Cases". Short words, digits and signs tell classes apart, as in "grade II" or "B+".
    """
    words, other_words = _words(name), _words(other)
    if "".join(words) == "".join(other_words):
        return True
    different = [pair for pair in zip(words, other_words, strict=False) if pair[0] != pair[1]]
    if len(words) != len(other_words) or len(different) != 1:
        return False
    word, other_word = different[0]
    # In a script without case, such as Chinese, one character can be a whole word.
    is_long = word.islower() and max(len(word), len(other_word)) >= TYPO_LETTERS
    return is_long and _is_one_edit_apart(word, other_word)


def _words(name: str) -> list[str]:
    """Runs of letters, also within camelCase, and every other character but spacing."""
    spaced = re.sub(r"(?<=[a-z])(-?(?=[A-Z])|-(?=[a-z]))", " ", name)
    return re.findall(r"[^\W\d_]+|[^\s_]", spaced.casefold())


def _is_one_edit_apart(word: str, other: str) -> bool:
    """Damerau-Levenshtein distance 1: one insertion, deletion, substitution or transposition."""
    start = next(at for at, (x, y) in enumerate(zip_longest(word, other)) if x != y)
    a, b = word[start:], other[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
