"""The accuracies that the two papers publish, in percent, and our runs of the same experiments."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from stsemi.arrays import Floats
from stsemi.experiment.result_files import Published, ResultFiles
from stsemi.files import PUBLISHED
from stsemi.report.experiment import comparisons

NOT_ASSESSABLE, ABSENT = "not assessable", "no results"
#: The shipped config of each of Liu's tables, by classifier.
LIU_TABLES = {"knn": "liu-table1", "svm": "liu-table2"}

#: By the value of `published` in a config.
SHORT_CITATIONS = {"wu2018": "Wu et al. 2018", "liu2020": "Liu 2020"}
CITATIONS = {
    "wu2018": "D. Wu, M. Shang, X. Luo, J. Xu, H. Yan, W. Deng and G. Wang. Self-training "
    "semi-supervised classification based on density peaks of data. Neurocomputing 275, 2018.",
    "liu2020": "Y. Liu. Self-training algorithm combining density peak and cut edge weight. "
    "DMSVIVA 2020. doi:10.18293/DMSVIVA20-004.",
}
#: Another interpretation of a paper's data set, and the paper's name for that data set.
_ALIASES = {"gauss50x-mixture": "gauss50x"}
#: The settings at which both papers' tables were measured.
_POINT = {"labeled_ratio": 0.1, "noise": 0, "unlabeled_ratio": 1, "unseen_classes": 0, "percent": 2}


def published_summary(paper: str) -> pd.DataFrame:
    """One row per published cell: table, dataset, classifier, algorithm, mar and (Wu) sd_ar."""
    return pd.read_csv(PUBLISHED / f"{paper}_summary.csv")


def liu_datasets() -> list[str]:
    return list(published_summary("liu2020")["dataset"].unique())


def wu_folds() -> pd.DataFrame:
    """Wu's Tables 3 to 6: table, dataset, classifier, algorithm, fold, accuracy."""
    return pd.read_csv(PUBLISHED / "wu2018_folds.csv")


def wu_table7() -> pd.DataFrame:
    """Wu's Table 7: dataset, classifier, algorithm, mean_rank (the highest is best), p_value."""
    return pd.read_csv(PUBLISHED / "wu2018_table7.csv")


def add_published_values(results: ResultFiles) -> ResultFiles:
    """Add the published values of the paper that the config names, if it names one.

    A variant of a method or data set gets the original's value. A user's own file gets none,
    nor does a run whose labels are not a stratified sample.
    """
    config = results.config
    if not (paper := config["published"]) or config["label_sampling"] != "stratified":
        return results
    means = published_summary(paper).set_index(["dataset", "classifier", "algorithm"])["mar"]
    accuracies = {
        (dataset, classifier["name"], algorithm["name"]): means[key]
        for dataset in results.catalog_datasets
        for classifier in config["classifiers"]
        for algorithm in config["algorithms"]
        if (key := (_ALIASES.get(dataset, dataset), classifier["use"], algorithm["use"])) in means
    }
    published = Published(SHORT_CITATIONS[paper], CITATIONS[paper], accuracies, _POINT, _ALIASES)
    return replace(results, published=published)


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
    """One entry of a results table: a method on a data set, in one of the shipped configs."""

    config: str
    dataset: str
    classifier: str
    algorithm: str
    #: Each swept name and its value.
    point: tuple[tuple[str, float], ...] = ()


class PaperRuns:
    """Our results for the papers' shipped configs, found by the config's name.

    An experiment with a shipped name but another protocol is ignored. Among several with the same
    name, the one in a folder of that name is used, or else the first by path.
    """

    def __init__(self, all_results: Iterable[ResultFiles]) -> None:
        self.results: dict[str, ResultFiles] = {}
        self.ignored: list[ResultFiles] = []
        self._cells_by_config: dict[str, dict[Cell, Floats]] = {}
        for results in sorted(all_results, key=lambda r: (r.folder.name != r.name, r.folder)):
            if results.name in CONFIGS:
                if results.name in self.results or not _follows_protocol(results):
                    self.ignored.append(results)
                else:
                    self.results[results.name] = results

    def swept(self, config: str, name: str) -> list[float]:
        """The values that `config` sweeps `name` over, ascending; none if it is absent."""
        found = self.results.get(config)
        return sorted(found.sweep_axes.get(name, [])) if found else []

    def accuracies(self, cell: Cell) -> Floats | None:
        """As (repeats, folds), or None if any of the cell's fits is absent."""
        if cell.config not in self.results:
            return None
        if cell.config not in self._cells_by_config:
            self._cells_by_config[cell.config] = _cells(self.results[cell.config])
        return self._cells_by_config[cell.config].get(cell)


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
    has_user_files = results.catalog_datasets != results.names("datasets")
    has_other_splits = (
        results.is_transductive
        or config["labels_per_class"]
        or config["label_sampling"] != "stratified"
        or config["unlabeled_ratio"] != 1
        or config["unseen_classes"]
        or config["noise_rows"] == "labeled"
        or config["duplicates"] == "together"
    )
    return not (has_user_files or has_other_splits) and all(
        value is None or config[key] == value for key, value in expected.items()
    )
