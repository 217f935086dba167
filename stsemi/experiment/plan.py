"""Every fit that a config asks for, each with the key under which its result is stored."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stsemi.data.dataset import Dataset
from stsemi.data.protocol import Protocol
from stsemi.experiment._workers.memory import memory_need
from stsemi.experiment.compared import ComparedMethods, NamedMethod
from stsemi.experiment.config import Config
from stsemi.experiment.config_file import LoadedConfig
from stsemi.experiment.inputs import Input, load_inputs
from stsemi.experiment.objects import digest, local_modules_by_value
from stsemi.experiment.plugins import Plugins, own_fingerprint
from stsemi.experiment.results import settings_of
from stsemi.experiment.sources import Snapshot
from stsemi.experiment.task import Fit, Fold, Task
from stsemi.experiment.tuning import rows_to_hide
from stsemi.labels import UNLABELED

MAX_FITS = 1_000_000
MAX_METHODS = 10_000
#: The module whose imports are all the code, beside a method's own, that a result depends on.
EVALUATION = "stsemi.experiment.evaluate"


class Slot(NamedTuple):
    """One row of `folds.csv`."""

    source: Input
    named: NamedMethod
    fold: Fold
    fit: Fit

    def names(self) -> dict[str, str | float | int]:
        return {
            "dataset": self.source.entry.name,
            "classifier": self.named.classifier,
            "algorithm": self.named.algorithm,
            **settings_of(self.fold.protocol),
            "params": self.named.params,
            "repeat": self.fold.repeat,
            "fold": self.fold.fold,
        }

    def __str__(self) -> str:
        base = f" with {self.named.classifier}" if self.named.method.classifier else ""
        place = f"{self.source.entry.name}, repeat {self.fold.repeat}, fold {self.fold.fold}"
        return f"{self.named.algorithm}{base} on {place}"


@dataclass(frozen=True)
class Plan:
    config: Config
    #: The config's file, if it has one.
    path: Path | None
    inputs: list[Input]
    #: Every repeat's data, by a digest of its values and names.
    data: dict[str, Dataset]
    snapshot: Snapshot
    slots: list[Slot]
    #: The most fits that tuning makes, beside those of the slots.
    tuning_fits: int
    notes: list[str]

    def tasks(self, done: Container[str], jobs: int) -> list[Task]:
        """The fits that are not `done`, grouped by fold, the longest first."""
        by_fold: dict[Fold, dict[str, Fit]] = defaultdict(dict)
        for slot in self.slots:
            if slot.fit.key not in done:
                by_fold[slot.fold][slot.fit.key] = slot.fit
        tasks = []
        for fold, by_key in by_fold.items():
            # A fold is shared out only where workers would otherwise stand idle.
            fits, shares = list(by_key.values()), ceil(jobs / len(by_fold))
            tasks += [Task(fold, fits[start::shares]) for start in range(min(shares, len(fits)))]
        return sorted(tasks, key=lambda task: -len(task.fits) * self.data[task.fold.data].X.size)


def make_plan(loaded: LoadedConfig) -> Plan:
    """Load and check everything that the config names. Nothing is fitted."""
    config, plugins = loaded.config, Plugins(loaded.folder)
    with local_modules_by_value(), plugins.snapshot.temporarily():
        compared, inputs = ComparedMethods(loaded, plugins), load_inputs(loaded)
        folds = sum(source.folds * len(source.protocols) for source in inputs) * config.repeats
        for count, limit, what in [
            (compared.fits() * folds, MAX_FITS, "fits"),
            (compared.count(), MAX_METHODS, "combinations of algorithm, classifier and parameters"),
        ]:
            if count > limit:
                raise loaded.error((), f"it asks for {count:,} {what}, past the limit of {limit:,}")
        methods, code = list(compared), own_fingerprint(EVALUATION)
        data: dict[str, Dataset] = {}
        slots = [slot for source in inputs for slot in _slots(source, methods, config, code, data)]

    notes = list(compared.notes)
    if any(named.method.candidates and not named.method.sees_all_labels for named in methods):
        notes += [
            f"{source.entry.name}: some fits have too few labels to tune, and will fail. Give "
            "more labels, or a value in place of 'tune'."
            for source in inputs
            if not all(_can_tune(source.dataset, protocol) for protocol in source.protocols)
        ]
    for source in inputs:
        left_out = [f"left out {name!r}: {why}" for name, why in source.dataset.left_out.items()]
        if source.entry.is_users:
            notes += [f"{source.entry.name}: {note}" for note in (*left_out, *source.dataset.notes)]
    tuning_fits = compared.fits() * folds - len(slots)
    return Plan(config, loaded.path, inputs, data, plugins.snapshot, slots, tuning_fits, notes)


def _can_tune(dataset: Dataset, protocol: Protocol) -> bool:
    """Whether the first fold has labels enough."""
    split = protocol.split(dataset, 1, 1)
    _, shown = protocol.training_rows(dataset, split, 1, 1)
    groups = None if dataset.groups is None else dataset.groups[split.train]
    return bool(rows_to_hide(np.where(np.asarray(split.labeled), shown, UNLABELED), groups, seed=0))


def _slots(
    source: Input, methods: list[NamedMethod], config: Config, code: str, data: dict[str, Dataset]
) -> Iterator[Slot]:
    """One data set's fits. Its repeats' data are added to `data`."""
    fold_key = cache(partial(digest, code))
    train_share = max(protocol.train_share for protocol in source.protocols)
    needs = [memory_need(source.dataset, train_share, named.method) for named in methods]
    for repeat, (checksum, dataset) in enumerate(source.draws, start=1):
        with_names = digest(checksum, dataset.feature_names, dataset.levels)
        data[with_names] = dataset
        for number, protocol in product(range(1, source.folds + 1), source.protocols):
            usual = Fold(with_names, protocol, repeat, number, config.scale)
            # Where every label is given, L is the whole training part.
            whole = usual._replace(protocol=replace(protocol, noise_rows="training"))
            for named, need in zip(methods, needs, strict=True):
                fold = whole if named.method.sees_all_labels else usual
                # Renaming a column costs only the fits that can see its name.
                seen = fold if named.method.takes_frames else fold._replace(data=checksum)
                key = digest(fold_key(seen), named.packed.fingerprint)
                yield Slot(source, named, fold, Fit(key, named.packed, need, config.trace))
