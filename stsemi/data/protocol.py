"""The experimental protocol: stratified folds, the rows that keep their label, and noise.

It also has the inner folds on which `{tune: [...]}` chooses, which use only the visible labels.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

import numpy as np

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset, Split
from stsemi.errors import InputError
from stsemi.labels import UNLABELED


class Purpose(IntEnum):
    FOLDS, LABELS, NOISE, MODEL, ORDER = range(5)


def stream(purpose: Purpose, seed: int, repeat: int, fold: int = 0) -> np.random.Generator:
    """Random numbers that depend on these four values and nothing else."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, repeat, fold)))


def draw_labeled(
    y: Ints,
    ratio: float | None,
    rng: np.random.Generator,
    count: int | None = None,
    groups: Ints | None = None,
) -> Bools:
    """Choose the labeled rows: `count` per class, or else max(1, round(ratio × size)).

    With the same `rng`, a larger sample contains a smaller one.
    With `groups`, one group's rows are used up before the next one's, in a random order.
    """
    shuffled = rng.permutation(len(y))
    if groups is not None:
        group_order = rng.permutation(groups.max() + 1)[groups]
        shuffled = shuffled[np.argsort(group_order[shuffled], kind="stable")]
    labeled = np.zeros(len(y), dtype=bool)
    for code in np.unique(y[y != UNLABELED]):
        members = shuffled[y[shuffled] == code]
        labeled[members[: count if ratio is None else max(1, round(ratio * len(members)))]] = True
    return labeled


def stratified_folds(
    y: Ints, folds: int, seed: int, repeat: int, groups: Ints | None = None
) -> list[Split]:
    """Shuffled, stratified folds. A row without a label is in every training part.

    With `groups`, a group is tested whole, and none of its rows is then trained on.
    scikit-learn's splitters refuse data whose classes are all smaller than the number of folds.
    """
    rng, has_label = stream(Purpose.FOLDS, seed, repeat), y != UNLABELED
    shuffled = rng.permutation(np.flatnonzero(has_label))
    # Classes go in order of first appearance, so that renaming them changes nothing.
    _, first, codes = np.unique(y[shuffled], return_index=True, return_inverse=True)
    if groups is None:
        fold_of = np.full(len(y), -1)
        fold_of[shuffled[np.argsort(first[codes], kind="stable")]] = np.arange(len(codes)) % folds
    else:
        counts = np.zeros((groups.max() + 1, len(first)))
        np.add.at(counts, (groups[shuffled], first.argsort().argsort()[codes]), 1)
        fold_of = _assign_groups(counts, folds, rng)[groups]
    return [
        Split(np.flatnonzero(fold_of != k), np.flatnonzero((fold_of == k) & has_label))
        for k in range(folds)
    ]


def _assign_groups(counts: Floats, folds: int, rng: np.random.Generator) -> Ints:
    """Greedily put each group into the fold with the fewest rows of its classes, or -1."""
    sizes, shares = counts.sum(axis=1), counts / counts.sum(axis=0)
    # Large groups go first, which evens the folds out; but only roughly, so that repeats differ.
    order = np.argsort(-sizes * rng.uniform(1, 3, len(sizes)))[: np.count_nonzero(sizes)]
    fold_of, fold_counts = np.full(len(counts), -1), np.zeros((folds, counts.shape[1]))
    for group in order:
        fold_of[group] = np.lexsort([fold_counts.sum(axis=1), fold_counts @ shares[group]])[0]
        fold_counts[fold_of[group]] += counts[group]
    return fold_of


NoiseKind = Literal["features", "labels"]
NoiseRows = Literal["training", "labeled"]
ProtocolKind = Literal["inductive", "transductive"]


@dataclass(frozen=True)
class Protocol:
    """The config's settings of these names, at one sweep point. Repeats and folds count from 1.

    Every field is part of a fit's cache key.
    """

    folds: int = 10
    seed: int = 0
    #: None where `labels_per_class` is given.
    labeled_ratio: float | None = 0.1
    noise: float = 0.0
    noise_kind: NoiseKind = "features"
    noise_rows: NoiseRows = "training"
    labels_per_class: int | None = None
    protocol: ProtocolKind = "inductive"

    def __post_init__(self) -> None:
        if not self.noise:  # so that sweeps over any kind share their first point
            object.__setattr__(self, "noise_kind", "features")
            object.__setattr__(self, "noise_rows", "training")

    @property
    def is_transductive(self) -> bool:
        """Whether there is one fold, which trains on every row and is scored on the unlabeled."""
        return self.protocol == "transductive"

    @property
    def train_share(self) -> float:
        return 1 if self.is_transductive else 1 - 1 / self.folds

    def check(self, dataset: Dataset, repeats: int) -> None:
        """Raise `InputError` unless the protocol can be followed on this data set."""
        if len(dataset.classes) < 2:
            raise InputError(f"it needs at least two classes, and has {len(dataset.classes)}")
        has_label, groups = dataset.y != UNLABELED, dataset.groups
        if dataset.splits:
            self._check_partition(dataset, repeats)
        elif (labeled := np.count_nonzero(has_label)) < self.folds:
            raise InputError(f"its {labeled} labeled rows cannot fill {self.folds} folds")
        elif groups is not None and (count := len(np.unique(groups[has_label]))) < self.folds:
            raise InputError(
                f"its {count} groups with labels cannot fill {self.folds} 'folds'; a group is the "
                "rows that 'groups' or 'duplicates' keeps together"
            )
        if self.labels_per_class or self.is_transductive or self.noise_rows == "labeled":
            self.splits(dataset, repeat=1)

    def _check_partition(self, dataset: Dataset, repeats: int) -> None:
        brings = "a partition folder brings its own"
        if self.is_transductive:
            raise InputError(f"{brings} test rows, so 'protocol' must be inductive")
        if dataset.groups is not None:
            raise InputError(f"{brings} folds, so 'groups' and 'duplicates' must be left out")
        if repeats > 1:
            raise InputError(f"{brings} folds, so 'repeats' must be 1")
        if self.folds != (own := len(dataset.splits)):
            raise InputError(f"{brings} folds, so 'folds' must be {own} or left out")
        if (ratio := dataset.labeled_ratio) and self.labeled_ratio != ratio:
            instead = ", in place of 'labels_per_class'" if self.labels_per_class else ""
            raise InputError(f"{brings} labeled rows, so 'labeled_ratio' must be {ratio}{instead}")

    def splits(self, dataset: Dataset, repeat: int) -> list[Split]:
        """Each fold, with `labeled` set. A data set's own folds and labeled rows are kept."""
        parts = enumerate(self._folds(dataset, repeat), start=1)
        return [self._checked_split(dataset, part, repeat, fold) for fold, part in parts]

    def split(self, dataset: Dataset, repeat: int, fold: int) -> Split:
        """One of `splits`."""
        return self._checked_split(dataset, self._folds(dataset, repeat)[fold - 1], repeat, fold)

    def _folds(self, dataset: Dataset, repeat: int) -> list[Split]:
        y = dataset.y
        if self.is_transductive:
            return [Split(np.arange(len(y)), np.flatnonzero(y != UNLABELED))]
        own = list(dataset.splits)
        return own or stratified_folds(y, self.folds, self.seed, repeat, dataset.groups)

    def _checked_split(self, dataset: Dataset, part: Split, repeat: int, fold: int) -> Split:
        split = self._with_labeled(dataset, part, repeat, fold)
        sizes = np.bincount(dataset.y[split.train[split.labeled]], minlength=len(dataset.classes))
        if sizes.min() < (self.labels_per_class or 0):
            raise InputError(
                f"'labels_per_class' is {self.labels_per_class}, but the class "
                f"{dataset.classes[sizes.argmin()]!r} has only {sizes.min()} rows to train on; "
                "ask for fewer, or use 'labeled_ratio'"
            )
        if not len(split.test):
            left = "row" if dataset.groups is None else "group"
            raise InputError(
                f"every {left} gets a label, so 'protocol: transductive' has none left to score; "
                "lower 'labeled_ratio' or 'labels_per_class'"
            )
        if self.noise_rows == "labeled" and not round(self.noise * sizes.sum()):
            raise InputError(
                f"'noise' of {self.noise:g} rounds to none of the {sizes.sum()} labeled rows; "
                "give more noise or more labels"
            )
        return split

    def _with_labeled(self, dataset: Dataset, split: Split, repeat: int, fold: int) -> Split:
        y, groups = dataset.y, dataset.groups
        labeled, test = split.labeled, split.test
        if labeled is None:
            rows, rng = np.sort(split.train), stream(Purpose.LABELS, self.seed, repeat, fold)
            # Labels that were spread over all groups would leave none to score.
            by_group = groups if self.is_transductive else None
            drawn = draw_labeled(y[rows], self.labeled_ratio, rng, self.labels_per_class, by_group)
            labeled = np.isin(split.train, rows[drawn])
        if self.is_transductive:
            units = np.arange(len(y)) if groups is None else groups
            test = test[~np.isin(units[test], units[split.train[labeled]])]
        # In a file that is sorted by class, a row's position would reveal its hidden label.
        rng = stream(Purpose.ORDER, self.seed, repeat, fold)
        order = rng.permutation(len(split.train))
        return Split(split.train[order], rng.permutation(test), labeled[order])

    def training_rows(
        self, dataset: Dataset, split: Split, repeat: int, fold: int
    ) -> tuple[Floats, Ints]:
        """The training features and labels, with noise. A higher rate affects the same rows too."""
        X, y = np.asarray(dataset.X[split.train]), dataset.y[split.train]
        if not self.noise:
            return X, y
        rng = stream(Purpose.NOISE, self.seed, repeat, fold)
        candidates = rng.permutation(len(y))
        if self.noise_rows == "labeled":
            candidates = candidates[np.asarray(split.labeled)[candidates]]
        noisy = candidates[: round(self.noise * len(candidates))]
        if self.noise_kind == "features":  # Gaussian, of each numeric feature's own SD
            sds = np.ma.masked_invalid(X).std(axis=0).filled(0) * ~dataset.nominal
            X = X.copy()
            X[noisy] += rng.standard_normal((len(noisy), X.shape[1])) * sds
        else:  # another class, any of them equally likely
            n_classes = len(dataset.classes)
            other = (y + rng.integers(1, n_classes, len(y))) % n_classes
            y[noisy] = np.where(y == UNLABELED, y, other)[noisy]
        return X, y

    def without_noise(self) -> "Protocol":
        return replace(self, noise=0.0)

    def model_seed(self, repeat: int, fold: int) -> int:
        """The seed that every method gets on this fold."""
        return int(stream(Purpose.MODEL, self.seed, repeat, fold).integers(2**31 - 1))


INNER_FOLDS = 5


def inner_validation_rows(y: Ints, groups: Ints | None, seed: int) -> list[Ints]:
    """The validation rows of each inner fold, or no folds if there are too few labels to tune.

    A class's only labeled row, or only labeled group, is never hidden.
    """
    units, labeled = np.arange(len(y)) if groups is None else groups, y != UNLABELED
    classes, class_units = np.unique([y[labeled], units[labeled]], axis=1)
    needed = class_units[np.bincount(classes)[classes] == 1]
    can_hide = labeled & ~np.isin(units, needed)
    folds = min(INNER_FOLDS, len(np.unique(units[can_hide])))
    if can_hide.sum() < INNER_FOLDS or len(np.unique(y[can_hide])) < 2:
        return []
    splits = stratified_folds(np.where(can_hide, y, UNLABELED), folds, seed, 1, groups)
    return [split.test for split in splits]
