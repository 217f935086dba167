"""A config's data sets: loaded, checked against the protocol, and identified by their content."""

import hashlib
from dataclasses import dataclass

import numpy as np

from stsemi.data.catalog import GENERATED, NAMES, load_dataset
from stsemi.data.dataset import Dataset
from stsemi.data.read import read_dataset
from stsemi.errors import InputError
from stsemi.experiment.config import Config, DatasetEntry, sweep_values
from stsemi.experiment.config_file import ConfigFile
from stsemi.labels import UNLABELED


@dataclass(frozen=True)
class Input:
    """A data set as it is in the first repeat."""

    entry: DatasetEntry
    dataset: Dataset
    folds: int

    @property
    def is_generated(self) -> bool:
        return self.entry.path is None and self.entry.name in GENERATED

    def draws(self, config: Config) -> list[tuple[str, Dataset]]:
        """Each repeat's data with its checksum."""
        first = (checksum(self.dataset), self.dataset)
        if not self.is_generated:
            return [first] * config.repeats
        later = [
            load_dataset(self.entry.name, config.seed, r + 1) for r in range(1, config.repeats)
        ]
        return [first, *((checksum(dataset), dataset) for dataset in later)]


def load_inputs(file: ConfigFile) -> list[Input]:
    config, inputs = file.config, []
    for number, entry in enumerate(config.datasets):
        place = file.path.parent / (entry.path or entry.name)
        try:
            if entry.path is not None:
                dataset = read_dataset(place, entry)
            elif entry.name not in NAMES and (place.suffix or place.exists()):
                raise InputError(f"a file needs the key 'path': write {{path: {entry.name!r}}}")
            else:
                dataset = load_dataset(entry.name, config.seed)
            _check_protocol(dataset, config)
        except InputError as error:
            raise file.error(("datasets", number), error) from None
        inputs.append(Input(entry, dataset, len(dataset.splits) or config.folds))
    return inputs


def checksum(dataset: Dataset) -> str:
    """Of the values as read, so a file's name or line ends do not count."""
    arrays = [dataset.X, dataset.y, dataset.nominal]
    for split in dataset.splits:
        arrays += [part for part in (split.train, split.test, split.labeled) if part is not None]
    total = hashlib.sha256()
    for array in arrays:
        total.update(repr(array.shape).encode())
        total.update(np.ascontiguousarray(array, dtype="<f8").data)
    return total.hexdigest()


def _check_protocol(dataset: Dataset, config: Config) -> None:
    labels = dataset.y[dataset.y != UNLABELED]
    if len(dataset.classes) < 2:
        raise InputError(f"it needs at least two classes, and has {len(dataset.classes)}")
    if not dataset.splits:
        if len(labels) < config.folds:
            raise InputError(f"its {len(labels)} labeled rows cannot fill {config.folds} folds")
        return
    brings = "a partition folder brings its own"
    if config.repeats > 1:
        raise InputError(f"{brings} folds, so 'repeats' must be 1")
    if "folds" in config.model_fields_set and config.folds != len(dataset.splits):
        raise InputError(f"{brings} folds, so 'folds' must be {len(dataset.splits)} or left out")
    if dataset.labeled_ratio and sweep_values(config.labeled_ratio) != [dataset.labeled_ratio]:
        raise InputError(
            f"{brings} labeled rows, so 'labeled_ratio' must be {dataset.labeled_ratio}"
        )
