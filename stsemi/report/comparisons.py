"""Splitting an experiment into comparisons: sets of cells that differ only in the algorithm."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby, product
from typing import Any

import pandas as pd

from stsemi.experiment.results import CELL, NO_CLASSIFIER, SETTINGS, ResultFiles


@dataclass(frozen=True)
class Comparison:
    """Every algorithm on every data set, for one base classifier at one sweep point."""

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

    @property
    def competitors(self) -> list[str]:
        return [name for name in self.algorithms if name not in self.references]

    @property
    def label(self) -> str:
        """Such as "svm, noise 0.1"; empty with neither a base classifier nor a sweep."""
        classifier = "" if self.classifier == NO_CLASSIFIER else self.classifier
        return ", ".join(filter(None, [classifier, point_label(self.point)]))

    @property
    def swept_names(self) -> str:
        """The heading of a table's column of sweep points."""
        return ", ".join(self.point)

    @property
    def swept_values(self) -> str:
        return ", ".join(map(value_label, self.point.values()))

    def means(self, metric: str = "accuracy") -> pd.DataFrame:
        """Data sets by algorithms: the mean over all folds and repeats, or NaN for a hole."""
        return self._grid(self._by_repeat(metric, "mean"), "mean")

    def gains(self, baseline: str, metric: str = "accuracy") -> pd.DataFrame:
        """The other algorithms' means, less those of `baseline`."""
        means = self.means(metric)
        return means.drop(columns=baseline).sub(means[baseline], axis="index")

    def fold_sds(self, metric: str = "accuracy") -> pd.DataFrame:
        """The same grid of SD-AR: the SD between folds, averaged over the repeats."""
        return self._grid(self._by_repeat(metric, "std"), "mean")

    def repeat_sds(self, metric: str = "accuracy") -> pd.DataFrame:
        """The same grid of the SD between the repeats' means."""
        return self._grid(self._by_repeat(metric, "mean"), "std")

    def _by_repeat(self, metric: str, statistic: str) -> pd.Series:
        blank = self.folds[metric].isna().groupby([self.folds.dataset, self.folds.algorithm])
        scored = self.folds[~blank.transform("any").astype(bool)]
        return scored.groupby(["dataset", "algorithm", "repeat"])[metric].agg(statistic)

    def _grid(self, by_repeat: pd.Series, statistic: str) -> pd.DataFrame:
        cells = by_repeat.groupby(["dataset", "algorithm"]).agg(statistic)
        return cells.unstack().reindex(index=self.datasets, columns=self.algorithms).astype(float)


def algorithms_using(results: ResultFiles, use: str) -> list[str]:
    """The names that the config gives to the built-in algorithm `use`."""
    return [entry["name"] for entry in results.config["algorithms"] if entry["use"] == use]


def sweep_axes(results: ResultFiles) -> dict[str, list[Any]]:
    """The values of each swept name, in the config's order. A classifier's is "classifier.NAME"."""
    config = results.config
    settings = [(name, config.get(name)) for name in SETTINGS]
    for section, prefix in [("classifiers", "classifier."), ("algorithms", "")]:
        for entry in config[section]:
            settings += [(prefix + name, value) for name, value in entry["params"].items()]
    axes: dict[str, list[Any]] = {}
    for name, setting in settings:
        if isinstance(setting, dict) and "sweep" in setting:
            values = axes.setdefault(name, [])
            values += [value for value in setting["sweep"] if value not in values]
    return axes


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
    failed = pd.DataFrame(results.manifest["failed"], columns=CELL)
    fits = pd.concat([results.folds[CELL], failed]) if len(failed) else results.folds[CELL]
    cells = list(fits.drop_duplicates().itertuples(index=False, name=None))
    settings = {cell: _settings(cell) for cell in cells}
    holes = set(failed.itertuples(index=False, name=None))
    rows = results.folds.groupby(CELL).indices
    axes = sweep_axes(results)
    used = {cell[1] for cell in cells}
    found = []
    for classifier in [c for c in results.names("classifiers") if c in used] or [NO_CLASSIFIER]:
        own = [cell for cell in cells if cell[1] in (classifier, NO_CLASSIFIER)]
        swept = [name for name in axes if any(name in settings[cell] for cell in own)]
        for values in product(*(axes[name] for name in swept)):
            point = dict(zip(swept, values, strict=True))
            joined = [
                cell
                for cell in own
                if all(settings[cell].get(name, value) == value for name, value in point.items())
            ]
            # Another classifier may sweep the same name over other values.
            if not all(any(name in settings[cell] for cell in joined) for name in swept):
                continue
            present = {cell[2] for cell in joined}
            algorithms = [name for name in results.names("algorithms") if name in present]
            sound = sorted(row for cell in joined if cell not in holes for row in rows[cell])
            found.append(
                Comparison(
                    classifier=classifier,
                    point=point,
                    datasets=results.names("datasets"),
                    algorithms=algorithms,
                    references=[a for a in algorithms_using(results, "all-labels") if a in present],
                    folds=results.folds.take(sound),
                    failed=frozenset((cell[0], cell[2]) for cell in joined if cell in holes),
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
