"""Calibrating the confidence of each predicted class. No row's most likely class changes."""

import numpy as np
from scipy.special import expit, logit

from stsemi.arrays import Floats, Ints

#: Rare answers are overconfident, and seldom numerous enough to show it. So until they do, their
#: log-odds count by this power of the class's size, relative to an equal share.
RARITY = 0.6
#: Prior standard deviations of the changes to the log-odds: for all classes, and for each one.
SHIFT, SLOPE, CLASS_SHIFT, CLASS_SLOPE = 0.2, 0.1, 0.3, 0.1
STEPS = 6


class Calibration:
    """A logistic regression of being right on the top class and its log-odds."""

    def __init__(self, held_out: Floats, truth: Ints):
        sizes = np.bincount(truth, minlength=held_out.shape[1]) + 0.5
        self._credit = np.minimum(sizes / sizes.mean(), 1) ** RARITY
        odds, terms = self._terms(held_out)
        right = held_out.argmax(axis=1) == truth
        self._weights = np.zeros(terms.shape[1])
        for _ in range(STEPS):
            p = expit(odds + terms @ self._weights)
            curvature = (terms.T * (p * (1 - p))) @ terms + np.eye(terms.shape[1])
            step = np.linalg.solve(curvature, terms.T @ (right - p) - self._weights)
            self._weights += step / max(1, np.abs(terms @ step).max(initial=0))  # kept short

    def __call__(self, probabilities: Floats) -> Floats:
        """Move each row towards certainty or equality until its top probability is calibrated."""
        odds, terms = self._terms(probabilities)
        wanted = expit(odds + terms @ self._weights)[:, None]
        top, even = probabilities.max(axis=1, keepdims=True), 1 / probabilities.shape[1]
        kept = np.clip((wanted - even) / (top - even + 1e-12), 1e-3, 1)
        added = np.clip((wanted - top) / (1 - top + 1e-12), 0, 1)
        certain = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
        return (1 - added) * (even + kept * (probabilities - even)) + added * certain

    def _terms(self, probabilities: Floats) -> tuple[Floats, Floats]:
        answers = probabilities.argmax(axis=1)
        odds = logit(np.clip(probabilities.max(axis=1), 1e-3, 1 - 1e-3))
        odds = np.minimum(odds, odds * self._credit[answers])
        classes = np.eye(probabilities.shape[1])[answers]
        return odds, np.c_[
            np.full(len(odds), SHIFT),
            SLOPE * odds,
            CLASS_SHIFT * classes,
            CLASS_SLOPE * classes * odds[:, None],
        ]
