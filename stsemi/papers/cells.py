"""Each printed cell beside ours, judged by one rule."""

import math

import pandas as pd

from stsemi.arrays import Floats
from stsemi.papers.published import SHORT_CITATIONS, published_summary
from stsemi.papers.runs import WU_TABLES, Cell, PaperRuns

POINTS = 2.0
SPREADS = 2.0
REPRODUCED, LOWER, HIGHER = "reproduced", "ours lower", "ours higher"
NOT_ASSESSABLE, ABSENT = "not assessable", "no results"
RULE = (
    f"A cell is reproduced if our mean accuracy is within {POINTS:g} points of the printed one, or "
    f"within {SPREADS:g} standard deviations between our repeats. Otherwise ours is lower or "
    "higher. ST-DE's cells are not assessable, because ours is only a reading of that method."
)
LIU_TABLES = {"knn": "liu-table1", "svm": "liu-table2"}


def mean_and_spread(scores: Floats | None) -> tuple[float, float]:
    """The mean of (repeats, folds) and the SD between the repeats, each NaN if there is none."""
    if scores is None:
        return math.nan, math.nan
    means = scores.mean(axis=1)
    return float(means.mean()), float(means.std(ddof=1)) if len(means) > 1 else math.nan


def cell_verdict(algorithm: str, printed: float, ours: float, spread: float) -> str:
    if algorithm == "st-de":
        return NOT_ASSESSABLE
    if math.isnan(ours):
        return ABSENT
    gap = round(ours - printed, 8)
    if abs(gap) <= POINTS or abs(gap) <= SPREADS * spread:
        return REPRODUCED
    return LOWER if gap < 0 else HIGHER


def judge_cells(runs: PaperRuns) -> pd.DataFrame:
    """One row for each printed cell. Wu's come from wu-claims, or else from the table's config."""
    rows = []
    for paper in SHORT_CITATIONS:
        for cell in published_summary(paper).to_dict("records"):
            dataset, classifier, algorithm = cell["dataset"], cell["classifier"], cell["algorithm"]
            if paper == "liu2020":
                config = LIU_TABLES[classifier]
            else:
                config = "wu-claims" if "wu-claims" in runs.results else WU_TABLES[dataset]
            scores = runs.accuracies(Cell(config, dataset, classifier, algorithm))
            ours, spread = mean_and_spread(scores)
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
                    "sd_between_repeats": spread,
                    "difference": ours - cell["mar"],
                    "all_labels": mean_and_spread(reference)[0],
                    "verdict": cell_verdict(algorithm, cell["mar"], ours, spread),
                }
            )
    return pd.DataFrame(rows)
