"""A config's data sets: loaded, checked against the protocol, and identified by their content."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from stsemi.data.catalog import GENERATED, NAMES, load_dataset
from stsemi.data.dataset import Dataset
from stsemi.data.groups import check_ids, with_copies_together, with_twins_together
from stsemi.data.protocol import Protocol
from stsemi.data.read import read_dataset
from stsemi.data.read.frame import read_in_memory
from stsemi.errors import InputError
from stsemi.experiment.config import Config, DatasetEntry
from stsemi.experiment.config_file import LoadedConfig


@dataclass(frozen=True)
class Input:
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
        return not self.entry.is_users and self.entry.name in GENERATED

    @cached_property
    def draws(self) -> list[tuple[str, Dataset]]:
        """Each repeat's data with its checksum."""
        first = (checksum(self.dataset), self.dataset)
        if not self.is_generated:
            return [first] * self.repeats
        seed = self.protocols[0].seed
        later = [load_dataset(self.entry.name, seed, r + 1) for r in range(1, self.repeats)]
        return [first, *((checksum(dataset), dataset) for dataset in later)]


def load_inputs(loaded: LoadedConfig) -> list[Input]:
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
        inputs.append(Input(entry, dataset, protocols, config.repeats, dataset is not as_read))
    return inputs


def _grouped(dataset: Dataset, entry: DatasetEntry, config: Config) -> Dataset:
    """The data set with the groups that the config's `duplicates` asks for."""
    is_ours_to_split = entry.is_users and not dataset.splits
    if config.duplicates == "together":
        dataset = with_twins_together(dataset)
    elif config.duplicates == "auto" and is_ours_to_split:
        grouped = with_copies_together(dataset)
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
