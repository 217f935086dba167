"""The plan of an experiment: its loaded data sets, and every fit with its key in the store."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from itertools import product
from math import ceil, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stsemi.data.catalog import GENERATED, NAMES, load_dataset, load_openml
from stsemi.data.dataset import Dataset
from stsemi.data.duplicates import check_ids, group_duplicates, group_excess_duplicates
from stsemi.data.protocol import Protocol, inner_validation_rows
from stsemi.data.read import read_dataset
from stsemi.data.read.frames import read_in_memory
from stsemi.data.read.keel_folds import read_partitions
from stsemi.encoding import Scale
from stsemi.errors import InputError
from stsemi.experiment.cache_key import (
    MethodLoader,
    digest,
    local_modules_by_value,
    package_fingerprint,
)
from stsemi.experiment.config import MAX_FITS, Config, DatasetEntry, sweep_values
from stsemi.experiment.load_config import LoadedConfig
from stsemi.experiment.method_grid import MethodGrid
from stsemi.experiment.methods import MethodSpec
from stsemi.experiment.result_files import settings_of
from stsemi.experiment.task import FitRequest, Fold, MemoryNeed, Task
from stsemi.experiment.user_code import Snapshot
from stsemi.experiment.user_metrics import UserMetric, class_labels, load_metric
from stsemi.experiment.workers.memory import memory_need
from stsemi.labels import UNLABELED

MAX_METHODS = 10_000
#: A result depends on the method's code, and on this module with all that it imports.
EVALUATION = "stsemi.experiment.evaluate"


@dataclass(frozen=True)
class DataSource:
    """One of a config's data sets, as in the first repeat, with a protocol for each sweep point."""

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
        """The checksum and the data of each repeat. Generated data is drawn again for each."""
        first = (checksum(self.dataset), self.dataset)
        if not self.is_generated:
            return [first] * self.repeats
        seed = self.protocols[0].seed
        later = [load_dataset(self.entry.name, seed, r + 1) for r in range(1, self.repeats)]
        return [first, *((checksum(dataset), dataset) for dataset in later)]


class Fit(NamedTuple):
    """One method on one fold of one data set: a row of `folds.csv`."""

    #: A hash of all that the result depends on. The store keeps the result under it.
    key: str
    source: DataSource
    fold: Fold
    method: MethodSpec
    memory: MemoryNeed

    def names(self) -> dict[str, str | float | int]:
        """The columns that identify this fit in the result files."""
        return {
            "dataset": self.source.entry.name,
            "classifier": self.method.classifier_name,
            "algorithm": self.method.algorithm_name,
            **settings_of(self.fold.protocol),
            "params": self.method.swept,
            "repeat": self.fold.repeat,
            "fold": self.fold.fold,
        }

    def __str__(self) -> str:
        dataset, fold = self.source.entry.name, self.fold
        return f"{self.method} on {dataset}, repeat {fold.repeat}, fold {fold.fold}"


@dataclass(frozen=True)
class Plan:
    config: Config
    #: The config's file, if it has one.
    path: Path | None
    sources: list[DataSource]
    #: The source code of the user's methods.
    snapshot: Snapshot
    fits: list[Fit]
    #: The largest number of further fits that tuning makes.
    tuning_fits: int
    notes: list[str]
    #: `MethodGrid.defaults`, for the manifest.
    defaults: dict[str, dict[str, Any]]
    metrics: list[UserMetric]
    #: The config files that it extends.
    extended: tuple[Path, ...] = ()

    @cached_property
    def fits_by_key(self) -> dict[str, Fit]:
        """The distinct fits. Those that differ only in their names have the same key."""
        return {fit.key: fit for fit in self.fits}

    @cached_property
    def data(self) -> dict[str, Dataset]:
        """The data of every repeat, by `Fold.data`."""
        return {fit.fold.data: fit.source.by_repeat[fit.fold.repeat - 1][1] for fit in self.fits}

    def tasks(self, keys: Container[str], jobs: int) -> list[Task]:
        """The fits with these keys, grouped by fold, with the longest tasks first."""
        by_fold: dict[Fold, list[FitRequest]] = defaultdict(list)
        for key, _, fold, method, memory in self.fits_by_key.values():
            if key in keys:
                by_fold[fold].append(FitRequest(key, method.pickled, method.user_code, memory))
        tasks = []
        for fold, fits in by_fold.items():
            # A fold is divided into several tasks only if workers would otherwise be idle.
            n_tasks = min(ceil(jobs / len(by_fold)), len(fits))
            tasks += [Task(fold, fits[i::n_tasks], self.config.trace) for i in range(n_tasks)]
        return sorted(tasks, key=lambda task: -len(task.fits) * self.data[task.fold.data].X.size)


def make_plan(loaded: LoadedConfig) -> Plan:
    """Load and check everything that the config names. Nothing is fitted."""
    config, loader = loaded.config, MethodLoader(loaded.folder)
    with local_modules_by_value(), loader.snapshot.temporarily():
        grid = MethodGrid(loaded, loader)
        # Loading checks a data set at every sweep point, so a huge sweep must be refused before.
        _check_size(loaded, grid, [_fewest_folds(loaded, entry) for entry in config.datasets])
        sources = [_load_source(loaded, index) for index in range(len(config.datasets))]
        n_fits = _check_size(loaded, grid, [source.folds for source in sources])
        methods = grid.methods()
        metrics = list(_load_metrics(loaded, loader, sources))
        fits = list(_fits(sources, methods, config.scale))
    notes = [*grid.notes, *_data_notes(sources, methods)]
    return Plan(
        config,
        loaded.path,
        sources,
        loader.snapshot,
        fits,
        n_fits - len(fits),
        notes,
        grid.defaults,
        metrics,
        loaded.extended,
    )


def _load_metrics(
    loaded: LoadedConfig, loader: MethodLoader, sources: list[DataSource]
) -> Iterator[UserMetric]:
    """The user's metrics. Each is tried on made-up predictions, so that it fails before any fit."""
    for index, entry in enumerate(loaded.config.metrics):
        try:
            metric = load_metric(entry, loader)
            for source in sources:
                y = source.dataset.y[source.protocols[0].split(source.dataset, 1, 1).test]
                where = f"trial predictions on {source.entry.name}"
                metric.score(class_labels(source.dataset.classes), y, np.roll(y, 1), where)
        except InputError as error:
            raise loaded.error(("metrics", index), error) from error.__cause__
        yield metric


def _fits(sources: list[DataSource], methods: list[MethodSpec], scale: Scale) -> Iterator[Fit]:
    fold_key = cache(partial(digest, package_fingerprint(EVALUATION)))
    for source in sources:
        train_share = max(protocol.train_share for protocol in source.protocols)
        needs = [memory_need(source.dataset, train_share, method) for method in methods]
        for repeat, (values_hash, dataset) in enumerate(source.by_repeat, start=1):
            data_key = digest(values_hash, dataset.feature_names, dataset.levels)
            for number, protocol in product(range(1, source.folds + 1), source.protocols):
                usual = Fold(data_key, protocol, repeat, number, scale)
                # For a method that gets all labels, the labeled rows are all training rows.
                all_labeled = usual._replace(protocol=replace(protocol, noise_rows="training"))
                for method, need in zip(methods, needs, strict=True):
                    fold = all_labeled if method.sees_all_labels else usual
                    # Column names are in the key only if the method can see them.
                    visible = fold if method.takes_frames else fold._replace(data=values_hash)
                    key = digest(fold_key(visible), method.fingerprint)
                    yield Fit(key, source, fold, method, need)


def _fewest_folds(loaded: LoadedConfig, entry: DatasetEntry) -> int:
    """A lower bound without loading the data. A partition folder has its own number of folds."""
    is_folder = any((loaded.folder / path).is_dir() for path in entry.paths)
    is_partition = is_folder or (isinstance(entry.data, Dataset) and entry.data.splits)
    return 1 if is_partition else loaded.config.folds


def _check_size(loaded: LoadedConfig, grid: MethodGrid, folds: list[int]) -> int:
    """Refuse too large an experiment, given each data set's folds. Return its number of fits."""
    config, (n_methods, fits_per_fold) = loaded.config, grid.size()
    factors = {
        f"values of {field.name!r}": len(sweep_values(getattr(config, field.name)))
        for field in fields(Protocol)
    }
    factors["fits per fold (algorithms, classifiers, swept and tuned parameters)"] = fits_per_fold
    factors["folds" if len(folds) == 1 else "folds of all data sets"] = sum(folds)
    factors["repeats"] = config.repeats
    if (n_fits := prod(factors.values())) > MAX_FITS:
        causes = " × ".join(f"{count:,} {name}" for name, count in factors.items() if count > 1)
        raise loaded.error(
            (),
            f"it asks for {n_fits:,} fits, past the limit of {MAX_FITS:,}: {causes}. Reduce "
            "one of these, or split the experiment into several configs.",
        )
    if n_methods > MAX_METHODS:
        raise loaded.error(
            (),
            f"it asks for {n_methods:,} combinations of algorithm, classifier and "
            f"parameters, past the limit of {MAX_METHODS:,}. Sweep or tune fewer values.",
        )
    return n_fits


def _data_notes(sources: list[DataSource], methods: list[MethodSpec]) -> Iterator[str]:
    is_tuned = any(method.candidates and not method.sees_all_labels for method in methods)
    for source in sources:
        name, dataset = source.entry.name, source.dataset
        if is_tuned and not all(_can_tune(dataset, protocol) for protocol in source.protocols):
            yield (
                f"{name}: some fits have too few labels to tune, and will fail. Give more labels, "
                "or a value in place of 'tune'."
            )
        if source.entry.is_user_data:
            left_out = [f"left out {column!r}: {why}" for column, why in dataset.left_out.items()]
            yield from (f"{name}: {note}" for note in (*left_out, *dataset.notes))


def _can_tune(dataset: Dataset, protocol: Protocol) -> bool:
    """Whether the first fold has enough labels for an inner cross-validation."""
    split = protocol.split(dataset, 1, 1)
    _, labels = protocol.training_rows(dataset, split, 1, 1)
    groups = None if dataset.groups is None else dataset.groups[split.train]
    y = np.where(np.asarray(split.labeled), labels, UNLABELED)
    return bool(inner_validation_rows(y, groups, seed=0))


def _load_source(loaded: LoadedConfig, index: int) -> DataSource:
    config, entry = loaded.config, loaded.config.datasets[index]
    try:
        as_read = _load(entry, loaded.folder, config.seed)
        dataset = _grouped(as_read, entry, config)
        protocols = config.protocols(dataset.own_folds)
        for protocol in protocols:
            protocol.check(dataset, config.repeats)
        if set(ratios := dataset.labeled_ratios) - {p.labeled_ratio for p in protocols}:
            raise InputError(f"to use all its folders, 'labeled_ratio' must be {{sweep: {ratios}}}")
    except InputError as error:
        raise loaded.error(("datasets", index), error) from None
    return DataSource(entry, dataset, protocols, config.repeats, dataset is not as_read)


def _grouped(dataset: Dataset, entry: DatasetEntry, config: Config) -> Dataset:
    """The data set with the groups that the config's `duplicates` asks for."""
    needs_splitting = entry.is_user_data and not dataset.splits
    if config.duplicates == "together":
        dataset = group_duplicates(dataset)
    elif config.duplicates == "auto" and needs_splitting:
        grouped = group_excess_duplicates(dataset)
        if grouped is not dataset and not _is_from_catalog(entry.data):
            dataset = grouped
    if needs_splitting:
        check_ids(dataset)
    return dataset


def _is_from_catalog(data: object) -> bool:
    """Whether `load_dataset` returned this data, which then keeps the papers' protocol."""
    catalog = (checksum(load_dataset(name)) for name in NAMES)
    return isinstance(data, Dataset) and checksum(data) in catalog


def _load(entry: DatasetEntry, folder: Path, seed: int) -> Dataset:
    if isinstance(entry.path, list):
        return read_partitions([folder / path for path in entry.path], entry)
    path = folder / (entry.path or entry.name)
    if entry.data is not None:
        return _in_memory(entry)
    if entry.openml is not None:
        return load_openml(entry.openml, entry)
    if entry.path is not None:
        return read_dataset(path, entry)
    if entry.name not in NAMES and (path.suffix or path.exists()):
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
    """A hash of the values as read, so a file's name and line endings do not change it."""
    arrays = [dataset.X, dataset.y, dataset.nominal]
    arrays += [] if dataset.groups is None else [dataset.groups]
    for split in dataset.splits:
        arrays += [part for part in (split.train, split.test, split.labeled) if part is not None]
    total = hashlib.sha256()
    for array in arrays:
        total.update(repr(array.shape).encode())
        total.update(np.ascontiguousarray(array, dtype="<f8").data)
    for name, kind in dataset.rich.items():  # X holds only codes for text and dates
        total.update(repr((kind, dataset.levels[name])).encode())
    return total.hexdigest()
