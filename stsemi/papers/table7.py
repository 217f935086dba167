"""Wu's Table 7 in the paper's layout, ours beside the printed one."""

from collections.abc import Iterable

import pandas as pd

from stsemi.experiment.results import ResultFiles
from stsemi.papers.published import wu_folds, wu_table7
from stsemi.papers.runs import WU_TABLES, Cell, PaperRuns
from stsemi.report.markup import TextTable
from stsemi.stats.friedman import friedman
from stsemi.stats.ties import rank_blocks


def table7(all_results: Iterable[ResultFiles]) -> TextTable | None:
    """The columns of whichever of Wu's Tables 3 to 6 are among the results, or None."""
    runs = PaperRuns(all_results)
    printed = wu_table7()
    algorithms = list(printed["algorithm"].unique())
    their_folds = dict(iter(wu_folds().groupby(["dataset", "classifier"])))
    groups, header, columns, best = [""], [""], [], []
    for (dataset, classifier), theirs in printed.groupby(["dataset", "classifier"], sort=False):
        found = [
            runs.accuracies(Cell(WU_TABLES[str(dataset)], str(dataset), str(classifier), algorithm))
            for algorithm in algorithms
        ]
        first_repeats = [scores[0] for scores in found if scores is not None]
        if len(first_repeats) < len(algorithms):
            continue
        ranks, p_value = _wus_test(pd.DataFrame(first_repeats).T)
        folds = their_folds[dataset, classifier].pivot(index="fold", columns="algorithm")
        their_ranks = theirs["mean_rank"].tolist()
        column = [f"{rank:.2f}" for pair in zip(ranks, their_ranks, strict=True) for rank in pair]
        p_values = [p_value, theirs["p_value"].iloc[0], _wus_test(folds[["accuracy"]])[1]]
        columns.append(column + ["<0.001" if p < 0.001 else f"{p:.3f}" for p in p_values])
        best += [(2 * row, len(columns)) for row, rank in enumerate(ranks) if rank == max(ranks)]
        groups.append(str(dataset))
        header.append(str(classifier))
    if not columns:
        return None
    labels = [label for name in [*algorithms, "p"] for label in (name, "printed")] + ["recomputed"]
    return TextTable(
        "Wu et al. 2018, Table 7: mean ranks and Friedman's p over the folds of Tables 3 to 6",
        header,
        [list(row) for row in zip(labels, *columns, strict=True)],
        notes=[
            "As in the paper, the highest rank is the best. Each first row is ours.",
            "Recomputed is the p that the paper's own printed folds give.",
            "Folds are not independent, so every p here overstates the evidence.",
        ],
        best=best,
        groups=groups,
        rules=[2 * len(algorithms)],
        minor=[row for row, label in enumerate(labels) if label in ("printed", "recomputed")],
    )


def _wus_test(folds: pd.DataFrame) -> tuple[list[float], float]:
    """Mean ranks counted upward, and the tie-corrected p."""
    ranks = rank_blocks(-folds.to_numpy(dtype=float))
    return ranks.mean(axis=0).tolist(), friedman(ranks).p_value
