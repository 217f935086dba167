"""Finding the results of the papers' shipped configs, by name, among any others."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stsemi.arrays import Floats
from stsemi.experiment.results import ResultFiles
from stsemi.report.comparisons import catalog_datasets, comparisons, over_draws, sweep_axes

WU_TABLES = {"gauss50": "table3", "gauss50x": "table4", "banknote": "table5", "waveform": "table6"}
_PROTOCOL = {"folds": 10, "labeled_ratio": 0.1, "noise": 0, "scale": "none"}
#: How each config departs from the papers' protocol; None for a setting that it sweeps.
CONFIGS: dict[str, dict[str, Any]] = {
    **{name: {} for name in WU_TABLES.values()},
    "wu-claims": {},
    "fig5": {"labeled_ratio": None},
    "fig6": {},
    "fig7": {"noise": None, "noise_kind": "features"},
    "fig7-labels": {"noise": None, "noise_kind": "labels"},
    "liu-table1": {},
    "liu-table2": {},
    "liu-readings": {},
    "liu-minmax": {"scale": "minmax"},
    "liu-standard": {"scale": "standard"},
}


@dataclass(frozen=True)
class Cell:
    config: str
    dataset: str
    classifier: str
    algorithm: str
    #: Each swept name and its value.
    point: tuple[tuple[str, float], ...] = ()


class PaperRuns:
    """An experiment that borrows a shipped name but not its protocol counts as absent.

    Of several with one name, the one in a folder of that name is used, else the first by path.
    """

    def __init__(self, all_results: Iterable[ResultFiles]) -> None:
        self.results: dict[str, ResultFiles] = {}
        self.passed_over: list[ResultFiles] = []
        for results in sorted(all_results, key=lambda r: (r.folder.name != r.name, r.folder)):
            if results.name in CONFIGS:
                if results.name in self.results or not _follows_protocol(results):
                    self.passed_over.append(results)
                else:
                    self.results[results.name] = results

    @cached_property
    def _cells(self) -> dict[Cell, Floats]:
        return {cell: s for results in self.results.values() for cell, s in _cells(results).items()}

    def swept(self, config: str, name: str) -> list[float]:
        """The values that `config` sweeps `name` over, ascending; none if it is absent."""
        found = self.results.get(config)
        return sorted(sweep_axes(found).get(name, [])) if found else []

    def accuracies(self, cell: Cell) -> Floats | None:
        """As (repeats, folds), or None if any of the cell's fits is absent."""
        return self._cells.get(cell)


def _cells(results: ResultFiles) -> dict[Cell, Floats]:
    repeats, folds = results.config["repeats"], results.config["folds"]
    cells = {}
    for comparison in comparisons(results):
        rows = comparison.folds.dropna(subset="accuracy").sort_values(["repeat", "fold"])
        point = tuple(comparison.point.items())
        if not all(isinstance(value, int | float) for _, value in point):
            continue  # the shipped configs sweep only numbers
        for (dataset, algorithm), own in rows.groupby(["dataset", "algorithm"]):
            if len(own) == repeats * folds:
                scores = own["accuracy"].to_numpy().reshape(repeats, folds)
                names = results.name, str(dataset), comparison.classifier, str(algorithm)
                cells[Cell(*names, point)] = scores
    return cells


def _follows_protocol(results: ResultFiles) -> bool:
    expected = _PROTOCOL | CONFIGS[results.name]
    config = results.config
    own_files = catalog_datasets(results) != results.names("datasets")
    other_splits = config.get("labels_per_class") or config.get("noise_rows") == "labeled"
    other_splits = other_splits or config.get("duplicates") == "together"
    return not (own_files or other_splits or over_draws(results)) and all(
        value is None or config[key] == value for key, value in expected.items()
    )
