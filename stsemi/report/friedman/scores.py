"""The scores of one comparison, in one shape whether they come from a run or from a file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from stsemi.errors import InputError, unknown_name
from stsemi.experiment.results import CELL, METRICS, ResultFiles
from stsemi.report.comparisons import comparisons
from stsemi.report.friedman.options import Options

KEYS = ["dataset", "repeat", "fold"]


class NothingToTest(InputError):
    """The scores are sound, but too few or of the wrong kind for the test asked for."""


@dataclass(frozen=True)
class Scores:
    #: The experiment or file, then what sets this comparison apart from its others.
    source: str
    label: str
    metric: str
    #: Indexed by `KEYS`, with a column a method. NaN is a missing score.
    table: pd.DataFrame
    #: The methods that see every label, and so do not compete.
    references: list[str]
    over_folds: bool

    @property
    def title(self) -> str:
        return ": ".join(filter(None, [self.source, self.label]))

    def apart(self) -> Iterator["Scores"]:
        """Each data set as a comparison of its own."""
        for dataset, table in self.table.groupby(level="dataset", sort=False):
            label = ", ".join(filter(None, [str(dataset), self.label]))
            yield replace(self, label=label, table=table, over_folds=True)


def score_table(rows: pd.DataFrame, datasets: list[str], methods: list[str]) -> pd.DataFrame:
    """Spread rows of `KEYS`, method and score, with the data sets and methods in this order."""
    table = rows.pivot(index=KEYS, columns="method", values="score").reindex(columns=methods)
    keys: dict[str, list[tuple]] = {dataset: [] for dataset in datasets}
    for key in table.index:
        keys[key[0]].append(key)
    ordered = [key for dataset, own in keys.items() for key in own or [(dataset, 1, 1)]]
    return table.reindex(pd.MultiIndex.from_tuples(ordered, names=KEYS)).astype(float)


def experiment_scores(results: ResultFiles, options: Options) -> list[Scores]:
    """The scores for each classifier and sweep point."""
    metric = options.metric or "accuracy"
    if metric not in METRICS:
        raise InputError(f"{results.name}: {unknown_name('metric', metric, METRICS)}")
    over_folds = (options.blocks or results.config["blocks"]) == "folds"
    found = []
    for comparison in comparisons(_failures_as_blanks(results)):
        rows = comparison.folds.rename(columns={"algorithm": "method", metric: "score"})
        if rows.duplicated([*KEYS, "method"]).any():
            raise InputError(f"{results.folder}: folds.csv lists a fit twice")
        table = score_table(rows, comparison.datasets, comparison.algorithms)
        found.append(
            Scores(results.name, comparison.label, metric, table, comparison.references, over_folds)
        )
    return found


def _failures_as_blanks(results: ResultFiles) -> ResultFiles:
    """A failed fit as a row without scores, so that it costs its fold and not its whole cell."""
    if not results.manifest["failed"]:
        return results
    failed = pd.DataFrame(results.manifest["failed"])[[*CELL, "repeat", "fold"]]
    folds = pd.concat([results.folds, failed], ignore_index=True)
    return replace(results, manifest={**results.manifest, "failed": []}, folds=folds)
