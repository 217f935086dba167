"""Finding given labels that are probably wrong: typos, and confident disagreements."""

import re
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from stsemi.algorithms.trust.out_of_fold import Evidence
from stsemi.data.dataset import Dataset

#: A label is suspect if another class has this out-of-fold probability, and this likelihood ratio
#: against the label.
MIN_PROBABILITY, MIN_LIKELIHOOD_RATIO = 0.9, 15
#: A class may be a typo if it has at most so many labels, and a similar name so many times more.
TYPO_LABELS, TYPO_RATIO = 2, 4
#: A shorter word with one letter changed is usually another word.
TYPO_LETTERS = 4


class Doubt(NamedTuple):
    """A labeled row, and the class that it seems to have."""

    row: int
    likely: int
    is_typo: bool


def doubtful_labels(data: Dataset, evidence: Evidence) -> list[Doubt]:
    """All suspect labels: misspelled classes first, then by the probability of the other class."""
    probabilities, y = evidence.probabilities, evidence.y
    likely, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    # Divide out the class priors, or every row of a rare class would be suspect.
    likelihood, index = probabilities / (evidence.class_shares + 1e-9), np.arange(len(y))
    is_suspect = likelihood[index, likely] > MIN_LIKELIHOOD_RATIO * likelihood[index, y]
    # The only label of a class can never be predicted out of fold.
    is_suspect &= (confidence >= MIN_PROBABILITY) & (np.bincount(y)[y] > 1)
    doubts = {doubt.row: doubt for doubt in _typos(data)}
    for at in sorted(np.flatnonzero(is_suspect), key=lambda at: -confidence[at]):
        row = int(evidence.rows[at])
        doubts.setdefault(row, Doubt(row, int(likely[at]), False))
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
