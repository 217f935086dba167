"""The experimental protocol: the folds, the labeled and unlabeled rows of each, and noise.

It also has the inner folds on which `{tune: [...]}` chooses, which use only the visible labels.

The points of a sweep are nested, so that they can be compared as pairs. A larger `labeled_ratio`,
`unlabeled_ratio`, `unseen_classes` or `noise` only adds rows or classes to those of a smaller one.
Unseen classes do not change the labeled rows of the other classes, unless the sampling is random.

In the transductive protocol, the rows that `unlabeled_ratio` withholds are still scored, by the
method's prediction. They do not count in `transductive_accuracy`. With groups, the unlabeled rows
of a group that has a label are trained on, but not scored.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset, Split
from stsemi.errors import InputError, check_choice
from stsemi.labels import UNLABELED


class Purpose(IntEnum):
    FOLDS, LABELS, NOISE, MODEL, ORDER, UNSEEN = range(6)


def stream(purpose: Purpose, seed: int, repeat: int, fold: int = 0) -> np.random.Generator:
    """Random numbers that depend on these four values and nothing else."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, repeat, fold)))


def draw_labeled(
    y: Ints,
    ratio: float | None,
    rng: np.random.Generator,
    counts: Ints | None = None,
    groups: Ints | None = None,
    *,
    stratify: bool = True,
    biased_by: Floats | None = None,
) -> Bools:
    """Choose the labeled rows: `counts` of each class, or else max(1, round(ratio × size)).

    With the same `rng`, a larger sample contains a smaller one.
    With `groups`, one group's rows are used up before the next one's, in a random order.
    Without `stratify`, the draw ignores the classes, but continues until it has two of them.
    With the features `biased_by`, rows or groups are taken in order along a random direction.
    """
    order = rng.permutation(len(y))
    if groups is not None:
        group_order = rng.permutation(groups.max() + 1)[groups]
        order = order[np.argsort(group_order[order], kind="stable")]
    if biased_by is not None:
        position = _random_projection(biased_by, rng)
        if groups is not None:
            position = np.bincount(groups, position)[groups] / np.bincount(groups)[groups]
        order = order[np.argsort(position[order], kind="stable")]
    order = order[y[order] != UNLABELED]
    labeled = np.zeros(len(y), dtype=bool)
    strata = [order[y[order] == code] for code in np.unique(y[order])] if stratify else [order]
    for members in filter(len, strata):
        if counts is not None:
            size = counts[y[members[0]]]
        else:
            assert ratio is not None
            until_second_class = np.argmax(y[members] != y[members[0]]) + 1
            size = max(until_second_class, round(ratio * len(members)))
        labeled[members[:size]] = True
    return labeled


def _random_projection(X: Floats, rng: np.random.Generator) -> Floats:
    """The standardized rows along a random direction.

    A missing value counts as the mean, and a category as its code.
    """
    values = np.ma.masked_invalid(X)
    standardized = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0)
    return standardized @ rng.standard_normal(X.shape[1])


def stratified_folds(
    y: Ints, folds: int, seed: int, repeat: int, groups: Ints | None = None
) -> list[Split]:
    """Shuffled, stratified folds. A row without a label is in every training set.

    With `groups`, a group's labeled rows are tested in one fold, which trains on none of its rows.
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


LabelSampling = Literal["stratified", "random", "biased"]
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
    #: One count for all classes, or pairs of a class's name and its count.
    labels_per_class: int | tuple[tuple[str, int], ...] | None = None
    protocol: ProtocolKind = "inductive"
    unlabeled_ratio: float = 1.0
    unseen_classes: int = 0
    label_sampling: LabelSampling = "stratified"

    def __post_init__(self) -> None:
        if not self.noise:  # so that sweeps over any kind share their first point
            object.__setattr__(self, "noise_kind", "features")
            object.__setattr__(self, "noise_rows", "training")

    @property
    def is_transductive(self) -> bool:
        """Whether there is one fold, which is scored on the rows that got no label."""
        return self.protocol == "transductive"

    @property
    def train_share(self) -> float:
        """Roughly the share of a data set's rows that a method gets."""
        withheld = (1 - (self.labeled_ratio or 0)) * (1 - self.unlabeled_ratio)
        return (1 if self.is_transductive else 1 - 1 / self.folds) * (1 - withheld)

    def check(self, dataset: Dataset, repeats: int) -> None:
        """Raise `InputError` unless the protocol can be followed on this data set."""
        if len(dataset.classes) < 2:
            raise InputError(f"it needs at least two classes, and has {len(dataset.classes)}")
        if len(dataset.classes) - self.unseen_classes < 2:
            raise InputError(
                f"'unseen_classes' is {self.unseen_classes}, but it has {len(dataset.classes)} "
                "classes, and at least two must keep their labels"
            )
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
        if self.unseen_classes or self.label_sampling != "stratified":
            for repeat in range(1, repeats + 1):  # the classes in L differ between repeats
                self.splits(dataset, repeat)
        elif self.labels_per_class or self.is_transductive or self.noise_rows == "labeled":
            self.splits(dataset, repeat=1)

    def _check_partition(self, dataset: Dataset, repeats: int) -> None:
        brings = "a partition folder brings its own"
        if self.is_transductive:
            raise InputError(f"{brings} test rows, so 'protocol' must be inductive")
        if dataset.groups is not None:
            raise InputError(f"{brings} folds, so 'groups' and 'duplicates' must be left out")
        if repeats > 1:
            raise InputError(f"{brings} folds, so 'repeats' must be 1")
        if self.folds != dataset.own_folds:
            raise InputError(f"{brings} folds, so 'folds' must be {dataset.own_folds} or left out")
        if (ratios := dataset.labeled_ratios) and self.labeled_ratio not in ratios:
            value = ratios[0] if len(ratios) == 1 else f"{{sweep: {ratios}}}"
            instead = ", in place of 'labels_per_class'" if self.labels_per_class else ""
            raise InputError(f"{brings} labeled rows, so 'labeled_ratio' must be {value}{instead}")
        if ratios and self.label_sampling != "stratified":
            raise InputError(f"{brings} labeled rows, so 'label_sampling' must be left out")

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
        own = [s for s in dataset.splits if s.labeled_ratio in (None, self.labeled_ratio)]
        return own or stratified_folds(y, self.folds, self.seed, repeat, dataset.groups)

    def seen_classes(self, dataset: Dataset, repeat: int) -> Ints:
        """The sorted codes of the classes that may have labels. Each repeat draws the others."""
        if not self.unseen_classes:
            return np.arange(len(dataset.classes))
        # Classes go in order of first appearance, so that renaming them changes nothing.
        classes = pd.unique(dataset.y[dataset.y != UNLABELED])
        shuffled = stream(Purpose.UNSEEN, self.seed, repeat).permutation(classes)
        return np.sort(shuffled[self.unseen_classes :])

    def _label_counts(self, dataset: Dataset) -> Ints | None:
        """`labels_per_class` for each class, in the data set's order."""
        if self.labels_per_class is None:
            return None
        if isinstance(self.labels_per_class, int):
            return np.full(len(dataset.classes), self.labels_per_class)
        counts = dict(self.labels_per_class)
        for name in counts:
            check_choice("class", name, dataset.classes)
        if missing := [name for name in dataset.classes if name not in counts]:
            raise InputError(f"'labels_per_class' needs a count for the class {missing[0]!r} too")
        return np.array([counts[name] for name in dataset.classes])

    def _checked_split(self, dataset: Dataset, part: Split, repeat: int, fold: int) -> Split:
        seen, counts = self.seen_classes(dataset, repeat), self._label_counts(dataset)
        split = self._with_labeled(dataset, part, seen, repeat, fold)
        sizes = np.bincount(dataset.y[split.train[split.labeled]], minlength=len(dataset.classes))
        if counts is not None and (counts > sizes)[seen].any():
            code = seen[(counts - sizes)[seen].argmax()]
            raise InputError(
                f"'labels_per_class' is {counts[code]}, but the class "
                f"{dataset.classes[code]!r} has only {sizes[code]} rows to train on; "
                "ask for fewer, or use 'labeled_ratio'"
            )
        has_test_rows = len(split.test) or self.is_transductive
        if self.unseen_classes and not (has_test_rows and np.count_nonzero(sizes) > 1):
            raise InputError(
                f"with 'unseen_classes' of {self.unseen_classes}, fold {fold} of repeat {repeat} "
                "has no test rows or under two labeled classes; use fewer unseen classes or 'folds'"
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

    def _with_labeled(
        self, dataset: Dataset, split: Split, seen: Ints, repeat: int, fold: int
    ) -> Split:
        y, groups = _only_classes(dataset.y, seen), dataset.groups
        labeled, test = split.labeled, split.test[y[split.test] != UNLABELED]
        if labeled is None:
            rows = np.sort(split.train)
            drawn = draw_labeled(
                y[rows],
                self.labeled_ratio,
                stream(Purpose.LABELS, self.seed, repeat, fold),
                self._label_counts(dataset),
                # Labels that were spread over all groups would leave none to score.
                groups if self.is_transductive else None,
                stratify=self.label_sampling != "random",
                biased_by=dataset.X[rows] if self.label_sampling == "biased" else None,
            )
            labeled = np.isin(split.train, rows[drawn])
        labeled = labeled & (y[split.train] != UNLABELED)
        if self.is_transductive:
            units = np.arange(len(y)) if groups is None else groups
            test = test[~np.isin(units[test], units[split.train[labeled]])]
        # In a file that is sorted by class, a row's position would reveal its hidden label.
        rng = stream(Purpose.ORDER, self.seed, repeat, fold)
        order, test = rng.permutation(len(split.train)), rng.permutation(test)
        unlabeled = rng.permutation(np.flatnonzero(~labeled))
        withheld = unlabeled[round(self.unlabeled_ratio * len(unlabeled)) :]
        order = order[~np.isin(order, withheld)]
        return Split(split.train[order], test, labeled[order])

    def training_rows(
        self, dataset: Dataset, split: Split, repeat: int, fold: int
    ) -> tuple[Floats, Ints]:
        """The training features and labels, with noise. A row of an unseen class has no label."""
        return self.noisy_rows(dataset, split.train, repeat, fold)

    def test_rows(self, dataset: Dataset, split: Split, repeat: int, fold: int) -> Floats:
        """The test features. Only transductive ones have noise, as they are rows of U."""
        return self.noisy_rows(dataset, split.test, repeat, fold)[0]

    def noisy_rows(
        self, dataset: Dataset, rows: Ints, repeat: int, fold: int
    ) -> tuple[Floats, Ints]:
        """These rows with the fold's noise. A higher rate affects the same rows too."""
        seen = self.seen_classes(dataset, repeat)
        X, y = dataset.X, _only_classes(dataset.y, seen)
        if self.noise:
            # Drawn for all of U, so that a row's noise is the same at every `unlabeled_ratio`.
            split = replace(self, unlabeled_ratio=1.0).split(dataset, repeat, fold)
            rng, train = stream(Purpose.NOISE, self.seed, repeat, fold), split.train
            candidates = rng.permutation(len(train))
            if self.noise_rows == "labeled":
                candidates = candidates[np.asarray(split.labeled)[candidates]]
            noisy = candidates[: round(self.noise * len(candidates))]
            if self.noise_kind == "features":  # Gaussian, of each numeric feature's own SD
                sds = np.ma.masked_invalid(X[train]).std(axis=0).filled(0) * ~dataset.nominal
                X = X.copy()
                X[train[noisy]] += rng.standard_normal((len(noisy), X.shape[1])) * sds
            else:  # another seen class, any of them equally likely
                shifted = np.searchsorted(seen, y[train]) + rng.integers(1, len(seen), len(train))
                other = np.where(y[train] == UNLABELED, UNLABELED, seen[shifted % len(seen)])
                y[train[noisy]] = other[noisy]
        return np.asarray(X[rows]), y[rows]

    def without_noise(self) -> "Protocol":
        return replace(self, noise=0.0)

    def model_seed(self, repeat: int, fold: int) -> int:
        """The seed that every method gets on this fold."""
        return int(stream(Purpose.MODEL, self.seed, repeat, fold).integers(2**31 - 1))


def _only_classes(y: Ints, classes: Ints) -> Ints:
    return np.where(np.isin(y, classes), y, UNLABELED)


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
