"""The given labels that look most like mistakes."""

import re
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from stsemi.algorithms.blend.weighting import has_classmate
from stsemi.algorithms.trust.evidence import Evidence
from stsemi.data.dataset import Dataset

LISTED = 5
#: A label is doubted if a model that never saw it gives another class this probability, and these
#: odds beyond what the classes' sizes explain.
SURE, ODDS = 0.9, 15
#: A class may be a typo if it has so few labels, and its look-alike several times as many.
TYPO_LABELS, TYPO_RATIO = 2, 4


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
    return list(doubts.values())[:LISTED]


def _typos(data: Dataset) -> list[Doubt]:
    counts, names = np.bincount(data.y[data.y >= 0]), [name.casefold() for name in data.classes]
    doubts = []
    for label in np.flatnonzero(counts <= TYPO_LABELS):
        # "grade 3" is no misspelling of "grade 2".
        others = {
            name: other
            for other, name in enumerate(names)
            if counts[other] >= TYPO_RATIO * counts[label]
            and re.findall(r"\d+", name) == re.findall(r"\d+", names[label])
        }
        for name in get_close_matches(names[label], others, n=1, cutoff=0.75):
            doubts += [
                Doubt(int(row), others[name], True) for row in np.flatnonzero(data.y == label)
            ]
    return doubts
