"""Every fit that a config asks for, each with the key under which its result is stored.

A config's data sets: loaded, checked against the protocol, and identified by their content.
"""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from itertools import product
from math import ceil, prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stsemi.data.catalog import GENERATED, NAMES, load_dataset
from stsemi.data.dataset import Dataset
from stsemi.data.duplicates import check_ids, group_duplicates, group_excess_duplicates
from stsemi.data.protocol import Protocol, inner_validation_rows
from stsemi.data.read import read_dataset
from stsemi.data.read.frames import read_in_memory
from stsemi.errors import InputError
from stsemi.experiment.cache_key import (
    MethodLoader,
    digest,
    local_modules_by_value,
    package_fingerprint,
)
from stsemi.experiment.config import MAX_FITS, Config, DatasetEntry, sweep_values
from stsemi.experiment.load_config import LoadedConfig
from stsemi.experiment.method_grid import MethodGrid, NamedMethod
from stsemi.experiment.result_files import settings_of
from stsemi.experiment.task import Fit, Fold, Task
from stsemi.experiment.user_code import Snapshot
from stsemi.experiment.workers.memory import memory_need
from stsemi.labels import UNLABELED


@dataclass(frozen=True)
class DataSource:
    """A data set as it is in the first repeat, with the protocol at each point of the sweeps."""

    entry: DatasetEntry
    dataset: Dataset
    protocols: list[Protocol]
    repeats: int
    #: Whether equal rows stay in one fold.
    keeps_duplicates_together: bool = False

    @property
    def folds(self) -> int:
        return self.protocols[0].folds

    @property
    def is_generated(self) -> bool:
        return not self.entry.is_user_data and self.entry.name in GENERATED

    @cached_property
    def by_repeat(self) -> list[tuple[str, Dataset]]:
        """Each repeat's data with its checksum."""
        first = (checksum(self.dataset), self.dataset)
        if not self.is_generated:
            return [first] * self.repeats
        seed = self.protocols[0].seed
        later = [load_dataset(self.entry.name, seed, r + 1) for r in range(1, self.repeats)]
        return [first, *((checksum(dataset), dataset) for dataset in later)]


def load_inputs(loaded: LoadedConfig) -> list[DataSource]:
    config, inputs = loaded.config, []
    for number, entry in enumerate(config.datasets):
        try:
            as_read = _load(entry, loaded.folder, config.seed)
            dataset = _grouped(as_read, entry, config)
            protocols = config.protocols(own_folds=len(dataset.splits))
            for protocol in protocols:
                protocol.check(dataset, config.repeats)
        except InputError as error:
            raise loaded.error(("datasets", number), error) from None
        inputs.append(DataSource(entry, dataset, protocols, config.repeats, dataset is not as_read))
    return inputs


def _grouped(dataset: Dataset, entry: DatasetEntry, config: Config) -> Dataset:
    """The data set with the groups that the config's `duplicates` asks for."""
    is_ours_to_split = entry.is_user_data and not dataset.splits
    if config.duplicates == "together":
        dataset = group_duplicates(dataset)
    elif config.duplicates == "auto" and is_ours_to_split:
        grouped = group_excess_duplicates(dataset)
        if grouped is not dataset and not _is_from_catalog(entry.data):
            dataset = grouped
    if is_ours_to_split:
        check_ids(dataset)
    return dataset


def _is_from_catalog(data: object) -> bool:
    """Whether `load_dataset` returned this data, which then keeps the papers' protocol."""
    if not isinstance(data, Dataset):
        return False
    return checksum(data) in (checksum(load_dataset(name)) for name in NAMES)


def _load(entry: DatasetEntry, folder: Path, seed: int) -> Dataset:
    place = folder / (entry.path or entry.name)
    if entry.data is not None:
        return _in_memory(entry)
    if entry.path is not None:
        return read_dataset(place, entry)
    if entry.name not in NAMES and (place.suffix or place.exists()):
        raise InputError(f"a file needs the key 'path': write {{path: {entry.name!r}}}")
    return load_dataset(entry.name, seed)


def _in_memory(entry: DatasetEntry) -> Dataset:
    if not isinstance(groups := entry.groups, tuple):
        return read_in_memory(entry.data, entry)
    keys = {key: getattr(entry, key) for key in entry.model_fields_set - {"groups"}}
    dataset = read_in_memory(entry.data, DatasetEntry(**keys))
    if len(groups) != len(dataset.y):
        raise InputError(f"'groups' has {len(groups)} values, for {len(dataset.y)} rows")
    return replace(dataset, groups=np.array(groups))


def checksum(dataset: Dataset) -> str:
    """Of the values as read, so a file's name or line ends do not count."""
    arrays = [dataset.X, dataset.y, dataset.nominal]
    arrays += [] if dataset.groups is None else [dataset.groups]
    for split in dataset.splits:
        arrays += [part for part in (split.train, split.test, split.labeled) if part is not None]
    total = hashlib.sha256()
    for array in arrays:
        total.update(repr(array.shape).encode())
        total.update(np.ascontiguousarray(array, dtype="<f8").data)
    for name, kind in dataset.rich.items():  # their places alone do not say what they are
        total.update(repr((kind, dataset.levels[name])).encode())
    return total.hexdigest()


MAX_METHODS = 10_000
#: The module whose imports are all the code, beside a method's own, that a result depends on.
EVALUATION = "stsemi.experiment.evaluate"


class Slot(NamedTuple):
    """One row of `folds.csv`."""

    source: DataSource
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

    @property
    def method_name(self) -> str:
        base = f" with {self.named.classifier}" if self.named.method.classifier else ""
        return f"{self.named.algorithm}{base}"

    def __str__(self) -> str:
        place = f"{self.source.entry.name}, repeat {self.fold.repeat}, fold {self.fold.fold}"
        return f"{self.method_name} on {place}"


@dataclass(frozen=True)
class Plan:
    config: Config
    #: The config's file, if it has one.
    path: Path | None
    sources: list[DataSource]
    #: Every repeat's data, by a digest of its values and names.
    data: dict[str, Dataset]
    snapshot: Snapshot
    fits: list[Slot]
    #: The most fits that tuning makes, beside those of the slots.
    tuning_fits: int
    notes: list[str]

    def tasks(self, keys: Container[str], jobs: int) -> list[Task]:
        """The fits with these keys, grouped by fold, the longest first."""
        by_fold: dict[Fold, dict[str, Fit]] = defaultdict(dict)
        for slot in self.fits:
            if slot.fit.key in keys:
                by_fold[slot.fold][slot.fit.key] = slot.fit
        tasks = []
        for fold, by_key in by_fold.items():
            # A fold is shared out only where workers would otherwise stand idle.
            fits, shares = list(by_key.values()), ceil(jobs / len(by_fold))
            tasks += [Task(fold, fits[start::shares]) for start in range(min(shares, len(fits)))]
        return sorted(tasks, key=lambda task: -len(task.fits) * self.data[task.fold.data].X.size)


def make_plan(loaded: LoadedConfig) -> Plan:
    """Load and check everything that the config names. Nothing is fitted."""
    config, plugins = loaded.config, MethodLoader(loaded.folder)
    with local_modules_by_value(), plugins.snapshot.temporarily():
        compared = MethodGrid(loaded, plugins)
        # Loading a data set checks it at every point of the sweeps, so count these first.
        _check_size(loaded, compared, [_fewest_folds(loaded, entry) for entry in config.datasets])
        inputs = load_inputs(loaded)
        n_fits = _check_size(loaded, compared, [source.folds for source in inputs])
        methods, code = list(compared), package_fingerprint(EVALUATION)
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
        if source.entry.is_user_data:
            notes += [f"{source.entry.name}: {note}" for note in (*left_out, *source.dataset.notes)]
    tuning_fits = n_fits - len(slots)
    return Plan(config, loaded.path, inputs, data, plugins.snapshot, slots, tuning_fits, notes)


def _fewest_folds(loaded: LoadedConfig, entry: DatasetEntry) -> int:
    """A lower bound without loading the data. A partition folder has its own number of folds."""
    is_folder = entry.path is not None and (loaded.folder / entry.path).is_dir()
    is_partition = is_folder or (isinstance(entry.data, Dataset) and entry.data.splits)
    return 1 if is_partition else loaded.config.folds


def _check_size(loaded: LoadedConfig, compared: MethodGrid, folds: list[int]) -> int:
    """Refuse too large an experiment, given each data set's folds. Return its number of fits."""
    config = loaded.config
    factors = {
        f"values of {field.name!r}": len(sweep_values(getattr(config, field.name)))
        for field in fields(Protocol)
    }
    factors["fits per fold (algorithms, classifiers, swept and tuned parameters)"] = compared.fits()
    factors["folds" if len(folds) == 1 else "folds of all data sets"] = sum(folds)
    factors["repeats"] = config.repeats
    if (n_fits := prod(factors.values())) > MAX_FITS:
        causes = " × ".join(f"{count:,} {name}" for name, count in factors.items() if count > 1)
        raise loaded.error(
            (),
            f"it asks for {n_fits:,} fits, past the limit of {MAX_FITS:,}: {causes}. Reduce "
            "one of these, or split the experiment into several configs.",
        )
    if compared.count() > MAX_METHODS:
        raise loaded.error(
            (),
            f"it asks for {compared.count():,} combinations of algorithm, classifier and "
            f"parameters, past the limit of {MAX_METHODS:,}. Sweep or tune fewer values.",
        )
    return n_fits


def _can_tune(dataset: Dataset, protocol: Protocol) -> bool:
    """Whether the first fold has labels enough."""
    split = protocol.split(dataset, 1, 1)
    _, shown = protocol.training_rows(dataset, split, 1, 1)
    groups = None if dataset.groups is None else dataset.groups[split.train]
    return bool(
        inner_validation_rows(np.where(np.asarray(split.labeled), shown, UNLABELED), groups, seed=0)
    )


def _slots(
    source: DataSource,
    methods: list[NamedMethod],
    config: Config,
    code: str,
    data: dict[str, Dataset],
) -> Iterator[Slot]:
    """One data set's fits. Its repeats' data are added to `data`."""
    fold_key = cache(partial(digest, code))
    train_share = max(protocol.train_share for protocol in source.protocols)
    needs = [memory_need(source.dataset, train_share, named.method) for named in methods]
    for repeat, (checksum, dataset) in enumerate(source.by_repeat, start=1):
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
