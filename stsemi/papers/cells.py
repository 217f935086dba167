"""Our accuracies beside the published ones: each cell, Liu's tables, and Wu's Table 7."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from stsemi.arrays import Floats
from stsemi.papers.claims import average, estimate, paired_difference
from stsemi.papers.published import (
    ABSENT,
    LIU_TABLES,
    NOT_ASSESSABLE,
    SHORT_CITATIONS,
    WU_TABLES,
    Cell,
    PaperRuns,
    liu_datasets,
    published_summary,
    wu_folds,
    wu_table7,
)
from stsemi.report.document import PUBLISHED_NAMES, TextTable
from stsemi.stats.friedman import friedman
from stsemi.stats.ties import rank_blocks
from stsemi.stats.ttest import Estimate

MAX_POINTS = 2.0
MAX_SDS = 2.0
REPRODUCED, LOWER, HIGHER = "reproduced", "ours lower", "ours higher"
CELL_RULE = (
    f"A cell is reproduced if our mean accuracy is within {MAX_POINTS:g} points of the published "
    f"one, or within {MAX_SDS:g} standard deviations between our repeats. Otherwise ours is lower "
    "or higher. ST-DE's cells are not assessable, because our ST-DE is only an interpretation of "
    "that method."
)


def mean_and_sd(scores: Floats | None) -> tuple[float, float]:
    """The mean of (repeats, folds) and the SD between the repeats, each NaN if there is none."""
    if scores is None:
        return math.nan, math.nan
    means = scores.mean(axis=1)
    return float(means.mean()), float(means.std(ddof=1)) if len(means) > 1 else math.nan


def cell_verdict(algorithm: str, published: float, ours: float, sd: float) -> str:
    if algorithm == "st-de":
        return NOT_ASSESSABLE
    if math.isnan(ours):
        return ABSENT
    difference = round(ours - published, 8)
    if abs(difference) <= MAX_POINTS or abs(difference) <= MAX_SDS * sd:
        return REPRODUCED
    return LOWER if difference < 0 else HIGHER


def compare_cells(runs: PaperRuns) -> pd.DataFrame:
    """One row for each published cell. Ours come from wu-claims, or else the table's config."""
    rows = []
    for paper in SHORT_CITATIONS:
        for cell in published_summary(paper).to_dict("records"):
            dataset, classifier, algorithm = cell["dataset"], cell["classifier"], cell["algorithm"]
            if paper == "liu2020":
                config = LIU_TABLES[classifier]
            else:
                config = "wu-claims" if "wu-claims" in runs.results else WU_TABLES[dataset]
            scores = runs.accuracies(Cell(config, dataset, classifier, algorithm))
            ours, sd = mean_and_sd(scores)
            reference = runs.accuracies(Cell(config, dataset, classifier, "all-labels"))
            rows.append(
                {
                    "paper": paper,
                    "table": cell["table"],
                    "dataset": dataset,
                    "classifier": classifier,
                    "algorithm": algorithm,
                    "config": config,
                    "repeats": 0 if scores is None else len(scores),
                    "published": cell["mar"],
                    "ours": ours,
                    "sd_between_repeats": sd,
                    "difference": ours - cell["mar"],
                    "all_labels": mean_and_sd(reference)[0],
                    "verdict": cell_verdict(algorithm, cell["mar"], ours, sd),
                }
            )
    return pd.DataFrame(rows)


SCALES = ("none", "minmax", "standard")
CUT_EDGES = ("st-dp-cew", "st-dp-cew-two-sided", "st-dp-cew-not-right", "st-dp-cew-negative")
_ALGORITHMS = ("supervised", "self-training", "st-fcm", "st-dp", "st-de", *CUT_EDGES, "all-labels")


@dataclass(frozen=True)
class Variant:
    """One algorithm's column of Liu's tables under one scaling, in `liu_datasets` order."""

    classifier: str
    scale: str
    algorithm: str
    ours: list[float]
    #: None for a column that the paper lacks.
    published: list[float] | None
    #: How many cells the cell rule calls reproduced; None where it does not apply.
    reproduced: int | None
    #: For an interpretation of the cut-edge test: its mean lead over ST-DP under the same scaling.
    lead: Estimate | None

    @property
    def mean(self) -> float:
        return float(np.mean(self.ours))


def variants(runs: PaperRuns) -> list[Variant]:
    """Every variant that has results for all eight data sets."""
    datasets, found = liu_datasets(), []
    grouped = published_summary("liu2020").groupby(["classifier", "algorithm"])
    columns = {key: own.set_index("dataset")["mar"][datasets].tolist() for key, own in grouped}
    for classifier, scale, algorithm in product(LIU_TABLES, SCALES, _ALGORITHMS):
        cells = [_cell(scale, dataset, classifier, algorithm) for dataset in datasets]
        scores = [runs.accuracies(cell) for cell in cells]
        if any(cell is None for cell in scores):
            continue
        ours = [mean_and_sd(cell) for cell in scores]
        published = columns.get((classifier, CUT_EDGES[0] if algorithm in CUT_EDGES else algorithm))
        reproduced = lead = None
        if published and algorithm != "st-de":
            verdicts = [
                cell_verdict(algorithm, p, *o) for p, o in zip(published, ours, strict=True)
            ]
            reproduced = verdicts.count(REPRODUCED)
        if algorithm in CUT_EDGES:
            leads = [
                paired_difference(cell, _cell(scale, cell.dataset, classifier, "st-dp"))
                for cell in cells
            ]
            lead = estimate(average(leads), runs)
        means = [mean for mean, _ in ours]
        found.append(Variant(classifier, scale, algorithm, means, published, reproduced, lead))
    return found


def _cell(scale: str, dataset: str, classifier: str, algorithm: str) -> Cell:
    unscaled = "liu-readings" if algorithm in CUT_EDGES[1:] else LIU_TABLES[classifier]
    return Cell(unscaled if scale == "none" else f"liu-{scale}", dataset, classifier, algorithm)


def table7(runs: PaperRuns) -> TextTable | None:
    """The columns of whichever of Wu's Tables 3 to 6 are among the results, or None."""
    published = wu_table7()
    algorithms = list(published["algorithm"].unique())
    their_folds = dict(iter(wu_folds().groupby(["dataset", "classifier"])))
    groups, header, columns, best = [""], [""], [], []
    for (dataset, classifier), theirs in published.groupby(["dataset", "classifier"], sort=False):
        found = [
            runs.accuracies(Cell(WU_TABLES[str(dataset)], str(dataset), str(classifier), algorithm))
            for algorithm in algorithms
        ]
        first_repeats = [scores[0] for scores in found if scores is not None]
        if len(first_repeats) < len(algorithms):
            continue
        ranks, p_value = _friedman_as_in_wu(pd.DataFrame(first_repeats).T)
        folds = their_folds[dataset, classifier].pivot(index="fold", columns="algorithm")
        their_ranks = theirs["mean_rank"].tolist()
        column = [f"{rank:.2f}" for pair in zip(ranks, their_ranks, strict=True) for rank in pair]
        p_values = [p_value, theirs["p_value"].iloc[0], _friedman_as_in_wu(folds[["accuracy"]])[1]]
        columns.append(column + ["<0.001" if p < 0.001 else f"{p:.3f}" for p in p_values])
        best += [(2 * row, len(columns)) for row, rank in enumerate(ranks) if rank == max(ranks)]
        groups.append(str(dataset))
        header.append(PUBLISHED_NAMES[str(classifier)])
    if not columns:
        return None
    names = [PUBLISHED_NAMES[algorithm] for algorithm in algorithms]
    labels = [label for name in [*names, "p"] for label in (name, "published")]
    labels.append("recomputed")
    return TextTable(
        "Wu et al. 2018, Table 7: mean ranks and Friedman's p over the folds of Tables 3 to 6",
        header,
        [list(row) for row in zip(labels, *columns, strict=True)],
        notes=[
            "As in the paper, the highest rank is the best. The first row of each pair is ours.",
            "Recomputed is the p that the paper's own published folds give.",
            "Folds are not independent, so every p here overstates the evidence.",
        ],
        best=best,
        groups=groups,
        rules=[2 * len(algorithms)],
        minor=[row for row, label in enumerate(labels) if label in ("published", "recomputed")],
    )


def _friedman_as_in_wu(folds: pd.DataFrame) -> tuple[list[float], float]:
    """Mean ranks, where the highest is the best, and the tie-corrected p-value."""
    ranks = rank_blocks(-folds.to_numpy(dtype=float))
    return ranks.mean(axis=0).tolist(), friedman(ranks).p_value
