"""Liu's tables under each scaling and each reading of the cut-edge test."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from stsemi.papers.cells import LIU_TABLES, REPRODUCED, cell_verdict, mean_and_spread
from stsemi.papers.claims import liu_datasets
from stsemi.papers.contrasts import average, estimate, gap
from stsemi.papers.published import published_summary
from stsemi.papers.runs import Cell, PaperRuns
from stsemi.stats.means import Estimate

SCALES = ("none", "minmax", "standard")
CUT_EDGES = ("st-dp-cew", "st-dp-cew-two-sided", "st-dp-cew-not-right", "st-dp-cew-negative")
_ALGORITHMS = ("supervised", "self-training", "st-fcm", "st-dp", "st-de", *CUT_EDGES, "all-labels")


@dataclass(frozen=True)
class Reading:
    """One column of one of Liu's tables under one scaling. Lists follow `liu_datasets`."""

    classifier: str
    scale: str
    algorithm: str
    ours: list[float]
    #: None for a column that the paper lacks.
    printed: list[float] | None
    #: How many cells the cell rule calls reproduced; None where it does not apply.
    reproduced: int | None
    #: Of a cut-edge reading: its mean lead over ST-DP under the same scaling.
    lead: Estimate | None

    @property
    def mean(self) -> float:
        return float(np.mean(self.ours))


def readings(runs: PaperRuns) -> list[Reading]:
    """Every column that has results for all eight data sets."""
    datasets, found = liu_datasets(), []
    published = published_summary("liu2020").groupby(["classifier", "algorithm"])
    columns = {key: own.set_index("dataset")["mar"][datasets].tolist() for key, own in published}
    for classifier, scale, algorithm in product(LIU_TABLES, SCALES, _ALGORITHMS):
        cells = [_cell(scale, dataset, classifier, algorithm) for dataset in datasets]
        scores = [runs.accuracies(cell) for cell in cells]
        if any(cell is None for cell in scores):
            continue
        ours = [mean_and_spread(cell) for cell in scores]
        printed = columns.get((classifier, CUT_EDGES[0] if algorithm in CUT_EDGES else algorithm))
        reproduced = lead = None
        if printed and algorithm != "st-de":
            verdicts = [cell_verdict(algorithm, p, *o) for p, o in zip(printed, ours, strict=True)]
            reproduced = verdicts.count(REPRODUCED)
        if algorithm in CUT_EDGES:
            leads = [gap(cell, _cell(scale, cell.dataset, classifier, "st-dp")) for cell in cells]
            lead = estimate(average(leads), runs)
        means = [mean for mean, _ in ours]
        found.append(Reading(classifier, scale, algorithm, means, printed, reproduced, lead))
    return found


def _cell(scale: str, dataset: str, classifier: str, algorithm: str) -> Cell:
    unscaled = "liu-readings" if algorithm in CUT_EDGES[1:] else LIU_TABLES[classifier]
    return Cell(unscaled if scale == "none" else f"liu-{scale}", dataset, classifier, algorithm)
