"""How an experiment splits a data set's rows, hides their labels and adds noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from stsemi.arrays import Floats, Ints
from stsemi.data.dataset import Dataset, Split
from stsemi.data.splits import Purpose, draw_labeled, stratified_folds, stream
from stsemi.errors import InputError
from stsemi.labels import UNLABELED

NoiseKind = Literal["features", "labels"]


@dataclass(frozen=True)
class Protocol:
    """The config's keys of these names, at one point of its sweeps. Repeats and folds count from 1.

    A stored fit is keyed on every field.
    """

    folds: int = 10
    seed: int = 0
    labeled_ratio: float = 0.1
    noise: float = 0.0
    noise_kind: NoiseKind = "features"

    def __post_init__(self) -> None:
        if not self.noise:  # so that sweeps over either kind share their first point
            object.__setattr__(self, "noise_kind", "features")

    @property
    def train_share(self) -> float:
        return 1 - 1 / self.folds

    def check(self, dataset: Dataset, repeats: int) -> None:
        """Raise `InputError` unless the protocol can be followed on this data set."""
        if len(dataset.classes) < 2:
            raise InputError(f"it needs at least two classes, and has {len(dataset.classes)}")
        if not dataset.splits:
            if (labeled := np.count_nonzero(dataset.y != UNLABELED)) < self.folds:
                raise InputError(f"its {labeled} labeled rows cannot fill {self.folds} folds")
            return
        brings = "a partition folder brings its own"
        if repeats > 1:
            raise InputError(f"{brings} folds, so 'repeats' must be 1")
        if self.folds != (own := len(dataset.splits)):
            raise InputError(f"{brings} folds, so 'folds' must be {own} or left out")
        if (ratio := dataset.labeled_ratio) and self.labeled_ratio != ratio:
            raise InputError(f"{brings} labeled rows, so 'labeled_ratio' must be {ratio}")

    def split(self, dataset: Dataset, repeat: int, fold: int) -> Split:
        """One fold, with `labeled` set. What the data set's own partition fixes is kept."""
        return self._split(dataset.y, dataset.splits, repeat, fold)

    def _split(self, y: Ints, own: Sequence[Split], repeat: int, fold: int) -> Split:
        split = (own or stratified_folds(y, self.folds, self.seed, repeat))[fold - 1]
        labeled = split.labeled
        if labeled is None:
            rows, rng = np.sort(split.train), stream(Purpose.LABELS, self.seed, repeat, fold)
            labeled = np.isin(split.train, rows[draw_labeled(y[rows], self.labeled_ratio, rng)])
        # In a file that is sorted by class, a row's place would tell its hidden label.
        rng = stream(Purpose.ORDER, self.seed, repeat, fold)
        order = rng.permutation(len(split.train))
        return Split(split.train[order], rng.permutation(split.test), labeled[order])

    def training_rows(
        self, dataset: Dataset, split: Split, repeat: int, fold: int
    ) -> tuple[Floats, Ints]:
        """Their features and labels, with noise. More noise only adds to the rows that it hits."""
        X, y = np.asarray(dataset.X[split.train]), dataset.y[split.train]
        if not self.noise:
            return X, y
        rng = stream(Purpose.NOISE, self.seed, repeat, fold)
        hit = rng.permutation(len(y))[: round(self.noise * len(y))]
        if self.noise_kind == "features":  # Gaussian, of each numeric feature's own SD
            spread = np.ma.masked_invalid(X).std(axis=0).filled(0) * ~dataset.nominal
            X = X.copy()
            X[hit] += rng.standard_normal((len(hit), X.shape[1])) * spread
        else:  # another class, any of them equally likely
            n_classes = len(dataset.classes)
            other = (y + rng.integers(1, n_classes, len(y))) % n_classes
            y[hit] = np.where(y == UNLABELED, y, other)[hit]
        return X, y

    def without_noise(self) -> "Protocol":
        return replace(self, noise=0.0)

    def model_seed(self, repeat: int, fold: int) -> int:
        """The seed that every method gets on this fold."""
        return int(stream(Purpose.MODEL, self.seed, repeat, fold).integers(2**31 - 1))


def make_splits(
    y: Ints, folds: int = 10, ratio: float = 0.1, seed: int = 0, repeat: int = 1
) -> list[Split]:
    """The runner's splits for these labels."""
    protocol = Protocol(folds, seed, ratio)
    return [protocol._split(y, (), repeat, fold) for fold in range(1, folds + 1)]
