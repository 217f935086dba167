"""All that reports show of one experiment, in memory."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from stsemi.errors import InputError
from stsemi.experiment.results import CELL, SETTINGS, ResultFiles, read_result_files
from stsemi.files import unescape_cell
from stsemi.report.comparisons import sweep_axes
from stsemi.report.wording import TIME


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
            used = [name for name in (*SETTINGS, "share") if name in shares and all(shares[name])]
            shares = shares.astype(dict.fromkeys(used, float))
    times: pd.DataFrame | str | None
    try:
        times = read_fit_times(folder)
    except InputError as error:
        times = str(error)
    return Experiment(**vars(files), pseudo_labels=shares, times=times)


def measured(results: Experiment, *metrics: str) -> Experiment:
    """The experiment with a column of `folds` for each of `metrics`."""
    return with_times(results, bool(sweep_axes(results))) if TIME in metrics else results


def with_times(results: Experiment, by_point: bool) -> Experiment:
    """Give each fit the mean time of its cell, or of all its sweep's points."""
    times, keys = results.times, CELL if by_point else ["dataset", "classifier", "algorithm"]
    if not isinstance(times, pd.DataFrame):
        raise InputError(
            times or f"{results.name}: fit times are in store.sqlite, which this folder lacks"
        )
    if by_point and times.params.isna().any():
        raise InputError(
            f"{results.name}: this store has no time for each point of the sweep; run the config "
            "again to add them"
        )
    means = times.groupby(keys).seconds.mean().mul(1000).rename(TIME).reset_index()
    folds = results.folds.drop(columns=TIME, errors="ignore")
    return replace(results, folds=folds.merge(means, "left", keys))


@contextmanager
def refusing_malformed(folder: Path, files: str = "folds.csv or manifest.json") -> Iterator[None]:
    """Within this, files that parse but lack what a run writes give an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: {files} is damaged: {error!r}") from error
