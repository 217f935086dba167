"""All that reports show of one experiment, in memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stsemi.errors import InputError
from stsemi.experiment.results import SETTINGS, ResultFiles, read_result_files
from stsemi.files import unescape_cell


@dataclass(frozen=True)
class Published:
    """Accuracies from elsewhere, to be shown beside an experiment's own."""

    source: str
    citation: str
    #: In percent, by the experiment's own names of data set, classifier and algorithm.
    accuracies: Mapping[tuple[str, str, str], float]
    #: The settings and parameters at which they were measured. They are shown at no others.
    point: Mapping[str, Any]
    #: The source's name for a data set, where that is another.
    aliases: Mapping[str, str]


@dataclass(frozen=True)
class Experiment(ResultFiles):
    """The scores, and whatever else is known."""

    published: Published | None = None
    pseudo_labels: pd.DataFrame | None = None
    #: As from `read_fit_times`, or why the store does not give them.
    times: pd.DataFrame | str | None = None


def read_experiment(folder: Path) -> Experiment:
    """Read all that the folder holds, or raise `InputError`."""
    from stsemi.experiment.store import read_fit_times  # which tables alone need not wait for

    files, shares = read_result_files(folder), None
    if (path := folder / "pseudo_labels.csv").is_file():
        with refusing_malformed(folder, path.name):
            shares = pd.read_csv(path, dtype=str, keep_default_na=False).map(unescape_cell)
            numbers = [name for name in shares if name in (*SETTINGS, "share")]
            shares = shares.astype(dict.fromkeys(numbers, float))
    times: pd.DataFrame | str | None
    try:
        times = read_fit_times(folder)
    except InputError as error:
        times = str(error)
    return Experiment(**vars(files), pseudo_labels=shares, times=times)


@contextmanager
def refusing_malformed(folder: Path, files: str = "folds.csv or manifest.json") -> Iterator[None]:
    """Within this, files that parse but lack what a run writes give an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: {files} is damaged: {error!r}") from error
