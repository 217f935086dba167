"""The folds that auto's benchmarks share."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stsemi.data.catalog import NAMES, load_dataset
from stsemi.data.protocol import Protocol
from stsemi.encoding import Encoder

#: The 32 data sets on which the manual's figures for auto are measured.
MEASURED = NAMES[: NAMES.index("appendicitis")]
WIDER_SUITE = MEASURED[MEASURED.index("australian") :]


class Fold(NamedTuple):
    X: np.ndarray
    #: The training labels, with -1 for the hidden ones.
    y: np.ndarray
    truth: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def prepared_folds(name: str, folds: int, ratio: float, repeats: int) -> Iterator[Fold]:
    """The runner's folds for seed 0, standardized as the runner does it."""
    for repeat in range(1, repeats + 1):
        data = load_dataset(name, repeat=repeat)
        for split in Protocol(folds, labeled_ratio=ratio).splits(data, repeat):
            prepare = Encoder("standard", data.nominal)
            X, truth = prepare.fit_transform(data.X[split.train]), data.y[split.train]
            test = prepare.transform(data.X[split.test]), data.y[split.test]
            yield Fold(X, np.where(split.labeled, truth, -1), truth, *test)
