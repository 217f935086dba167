"""Noise on a share of the training rows. More noise only adds to the rows that less had hit."""

import numpy as np

from stsemi.arrays import Bools, Floats, Ints
from stsemi.labels import UNLABELED


def _hit_rows(n_rows: int, share: float, rng: np.random.Generator) -> Ints:
    return rng.permutation(n_rows)[: round(share * n_rows)]


def noisy_features(X: Floats, nominal: Bools, share: float, rng: np.random.Generator) -> Floats:
    """A copy in which the rows that are hit get Gaussian noise of each numeric feature's own SD."""
    rows = _hit_rows(len(X), share, rng)
    spread = np.ma.masked_invalid(X).std(axis=0).filled(0) * ~nominal
    noisy = X.copy()
    noisy[rows] += rng.standard_normal((len(rows), X.shape[1])) * spread
    return noisy


def noisy_labels(y: Ints, n_classes: int, share: float, rng: np.random.Generator) -> Ints:
    """A copy in which the rows that are hit have another class, any of them equally likely."""
    rows = _hit_rows(len(y), share, rng)
    flipped = y.copy()
    flipped[rows] = (y[rows] + rng.integers(1, n_classes, len(y))[rows]) % n_classes
    return np.where(y == UNLABELED, y, flipped)
