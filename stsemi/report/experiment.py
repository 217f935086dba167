"""An experiment's results, split into comparisons: the cells that differ only in the algorithm.

A cell is one method on one data set at one sweep point, over all its folds and repeats.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby, product
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stsemi.errors import InputError
from stsemi.experiment.metrics import TIME
from stsemi.experiment.result_files import (
    CELL,
    NO_CLASSIFIER,
    SETTINGS,
    ResultFiles,
    cells_of,
    is_swept,
    read_result_files,
)
from stsemi.report.document import PUBLISHED_NAMES, Name


@dataclass(frozen=True)
class Comparison:
    """Every algorithm on every data set, for one base classifier at one sweep point."""

    results: ResultFiles
    classifier: str
    #: The value of each swept name; empty without a sweep.
    point: dict[str, Any]
    #: In the config's order, including those whose fits all failed.
    datasets: list[str]
    algorithms: list[str]
    #: The algorithms that see every label, and so do not compete.
    references: list[str]
    #: The rows of folds.csv, without any row of a cell that has a failed fit.
    folds: pd.DataFrame
    #: The (dataset, algorithm) of each such cell.
    failed: frozenset[tuple[str, str]]
    #: The cells without a failed fit, as tuples of the `CELL` columns.
    complete: frozenset[tuple[Any, ...]]

    def display_name(self, algorithm: str) -> Name:
        """Its name in tables and figures."""
        return display_names(self.results, "algorithms")[algorithm]

    @property
    def classifier_name(self) -> str:
        return display_names(self.results, "classifiers").get(self.classifier, "")

    @property
    def baseline(self) -> str | None:
        """The algorithm that learns from the labeled rows alone."""
        names = self.results.algorithms_using("supervised")
        return next((name for name in names if name in self.algorithms), None)

    def varies(self, algorithm: str, name: str) -> bool:
        """Whether the swept setting or parameter `name` affects `algorithm`."""
        config = self.results.config
        if name.startswith("classifier."):
            return not any(cell[1:3] == (NO_CLASSIFIER, algorithm) for cell in self.complete)
        own = next(entry["params"] for entry in config["algorithms"] if entry["name"] == algorithm)
        return name in SETTINGS or is_swept(own.get(name))

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table with the `CELL` columns that belong to this comparison."""
        return table.loc[[cell in self.complete for cell in cells_of(table)]]

    @property
    def competitors(self) -> list[str]:
        return [name for name in self.algorithms if name not in self.references]

    @property
    def label(self) -> str:
        """Such as "svm, noise 0.1"; empty with neither a base classifier nor a sweep."""
        classifier = "" if self.classifier == NO_CLASSIFIER else self.classifier
        return ", ".join(filter(None, [classifier, point_label(self.point)]))

    @property
    def display_label(self) -> str:
        """`label` with the classifier's printed name, such as "SVM, noise 0.1"."""
        return ", ".join(filter(None, [self.classifier_name, point_label(self.point)]))

    def means(self, metric: str = "accuracy") -> pd.DataFrame:
        """Data sets by algorithms: the mean over all folds and repeats, NaN if missing."""
        return self._grid(self._by_repeat(metric, "mean"), "mean")

    def gains(self, baseline: str, metric: str = "accuracy") -> pd.DataFrame:
        """By how much the other algorithms' means are better than those of `baseline`."""
        means = self.results.metric(metric).sign * self.means(metric)
        return means.drop(columns=baseline).sub(means[baseline], axis="index")

    def fold_sds(self, metric: str = "accuracy") -> pd.DataFrame:
        """Like `means`: the SD between folds, averaged over the repeats, or between draws."""
        if self.results.is_transductive:
            return self.repeat_sds(metric)
        return self._grid(self._by_repeat(metric, "std"), "mean")

    def repeat_sds(self, metric: str = "accuracy") -> pd.DataFrame:
        """Like `means`: the SD between the repeats' means."""
        return self._grid(self._by_repeat(metric, "mean"), "std")

    def _by_repeat(self, metric: str, statistic: str) -> pd.Series:
        blank = self.folds[metric].isna().groupby([self.folds.dataset, self.folds.algorithm])
        scored = self.folds[~blank.transform("any").astype(bool)]
        return scored.groupby(["dataset", "algorithm", "repeat"])[metric].agg(statistic)

    def _grid(self, by_repeat: pd.Series, statistic: str) -> pd.DataFrame:
        cells = by_repeat.groupby(["dataset", "algorithm"]).agg(statistic)
        return cells.unstack().reindex(index=self.datasets, columns=self.algorithms).astype(float)


def display_names(results: ResultFiles, section: str) -> dict[str, Name]:
    """The printed name of each of the "algorithms" or "classifiers", by its name in the config."""
    entries = results.config[section]
    given = {entry["name"]: entry.get("display") or entry["name"] for entry in entries}
    names = {}
    for entry in entries:
        name, text = entry["name"], given[entry["name"]]
        published = PUBLISHED_NAMES.get(name, name)
        # Another entry may already be called so, and two columns must not share a heading.
        if name == entry["use"] and not entry.get("display") and published not in given.values():
            text = published
        names[name] = Name(text, entry.get("latex"))
    return names


def value_label(value: Any) -> str:
    """A swept value as it is written in a config."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def point_label(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value_label(value)}" for name, value in point.items())


def comparisons(results: ResultFiles) -> list[Comparison]:
    """One comparison for each classifier and sweep point, in the config's order.

    An algorithm without a base classifier joins every classifier's comparison, and a cell that
    lacks a swept parameter joins every point of that sweep.
    """
    failed_cells = dict.fromkeys(map(itemgetter(*CELL), results.manifest["failed"]))
    rows = results.rows_by_cell
    cells = list(rows | failed_cells)
    settings = {cell: _settings(cell) for cell in cells}
    axes = results.sweep_axes
    used = {cell[1] for cell in cells}
    found = []
    for classifier in [c for c in results.names("classifiers") if c in used] or [NO_CLASSIFIER]:
        own = [cell for cell in cells if cell[1] in (classifier, NO_CLASSIFIER)]
        swept = [name for name in axes if any(name in settings[cell] for cell in own)]
        for values in product(*(axes[name] for name in swept)):
            point = dict(zip(swept, values, strict=True))
            members = [
                cell
                for cell in own
                if all(settings[cell].get(name, value) == value for name, value in point.items())
            ]
            # Another classifier may sweep the same name over other values.
            if not all(any(name in settings[cell] for cell in members) for name in swept):
                continue
            present = {cell[2] for cell in members}
            algorithms = [name for name in results.names("algorithms") if name in present]
            complete = frozenset(cell for cell in members if cell not in failed_cells)
            own_rows = [row for cell in complete for row in rows[cell]]
            found.append(
                Comparison(
                    results=results,
                    classifier=classifier,
                    point=point,
                    datasets=results.names("datasets"),
                    algorithms=algorithms,
                    references=[a for a in results.algorithms_using("all-labels") if a in present],
                    folds=results.folds.take(np.sort(np.array(own_rows, dtype=np.intp))),
                    complete=complete,
                    failed=frozenset(
                        (cell[0], cell[2]) for cell in members if cell in failed_cells
                    ),
                )
            )
    return found


def by_classifier(results: ResultFiles) -> list[list[Comparison]]:
    """Each classifier's comparisons, all with the same algorithms, to go into one table.

    An algorithm has no scores at a point that is not in its own sweep.
    """
    found = []
    for _, group in groupby(comparisons(results), lambda comparison: comparison.classifier):
        points = list(group)
        names = [a for a in results.names("algorithms") if any(a in c.algorithms for c in points)]
        found.append([replace(comparison, algorithms=names) for comparison in points])
    return found


def _settings(cell: tuple[Any, ...]) -> dict[str, Any]:
    named = dict(zip(CELL, cell, strict=True))
    return {name: named[name] for name in SETTINGS} | json.loads(named["params"] or "{}")


def read_experiment(folder: Path) -> ResultFiles:
    """Read the result files, and the fit times from the store if it is there."""
    from stsemi.experiment.store import read_fit_times  # slow to import

    results = read_result_files(folder)
    try:
        return replace(results, times=read_fit_times(folder))
    except InputError as error:  # only an error for those who ask for the times
        return replace(results, times=str(error))


def with_metrics(results: ResultFiles, *metrics: str) -> ResultFiles:
    """Make sure that `folds` has a column for each of `metrics`, by adding the fit times."""
    return with_times(results, bool(results.sweep_axes)) if TIME in metrics else results


def with_times(results: ResultFiles, by_point: bool) -> ResultFiles:
    """Add a `TIME` column to `folds`: the mean of the fit's cell, or of the whole sweep."""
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
