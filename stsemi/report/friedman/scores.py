"""One comparison's scores, from a run or a file, and the complete blocks that a test needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from stsemi.arrays import Floats
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.results import CELL, METRICS, ResultFiles
from stsemi.report.comparisons import Comparison, comparisons, display_names, over_draws
from stsemi.report.friedman.options import Options
from stsemi.report.wording import TIME
from stsemi.stats import ties

KEYS = ["dataset", "repeat", "fold"]
_MOST_NAMED = 5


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
    #: Whether the folds are in fact independent draws of the labels.
    draws: bool = False
    #: Which score is the best, unless the user says.
    lower_is_better: bool = False
    #: The methods that do not give this metric at all.
    unscored: Sequence[str] = ()
    #: The names to show, where they are not those of `table`.
    shown: Mapping[str, str] = field(default_factory=dict)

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
    if metric not in results.folds or metric not in [*METRICS, TIME]:
        raise InputError(f"{results.name}: {unknown_name('metric', metric, [*METRICS, TIME])}")
    if metric == TIME and options.blocks == "folds":
        raise InputError(f"{results.name}: a fit time is a mean, so there is none for each fold")
    over_folds = (options.blocks or results.config["blocks"]) == "folds" and metric != TIME
    failed = {fit["algorithm"] for fit in results.manifest["failed"]}
    scored = failed | set(results.folds.algorithm[results.folds[metric].notna()])
    return [
        replace(
            comparison_scores(comparison, metric),
            over_folds=over_folds,
            unscored=[name for name in comparison.algorithms if scored and name not in scored],
        )
        for comparison in comparisons(_failures_as_blanks(results))
    ]


def comparison_scores(comparison: Comparison, metric: str) -> Scores:
    results = comparison.results
    rows = comparison.folds.rename(columns={"algorithm": "method", metric: "score"})
    if metric == TIME:  # one score a cell, or none if a fit failed
        rows = rows.sort_values("score", na_position="first").drop_duplicates(["dataset", "method"])
        rows = rows.assign(repeat=1, fold=1)
    elif over_draws(results):
        rows = rows.assign(fold=rows["repeat"], repeat=1)
    if rows.duplicated([*KEYS, "method"]).any():
        raise InputError(f"{results.folder}: folds.csv lists a fit twice")
    return Scores(
        results.name,
        comparison.label,
        metric,
        score_table(rows, comparison.datasets, comparison.algorithms),
        comparison.references,
        over_folds=False,
        draws=over_draws(results),
        lower_is_better=metric == TIME,
        shown=display_names(results, "algorithms"),
    )


def _failures_as_blanks(results: ResultFiles) -> ResultFiles:
    """A failed fit as a row without scores, so that it costs its fold and not its whole cell."""
    if not results.manifest["failed"]:
        return results
    failed = pd.DataFrame(results.manifest["failed"], columns=[*CELL, "repeat", "fold"])
    folds = pd.concat([results.folds, failed], ignore_index=True)
    return replace(results, manifest={**results.manifest, "failed": []}, folds=folds)


@dataclass(frozen=True)
class Blocks:
    methods: list[str]
    #: Blocks by methods: each data set's mean, or the folds of the first repeat.
    scores: Floats
    #: Over folds only: the folds of every repeat by methods, and how many one repeat has.
    every_fold: Floats | None
    folds: int
    #: What was left out.
    references: list[str]
    dropped: list[str]


def complete_blocks(scores: Scores, options: Options) -> Blocks:
    """Raise `InputError` for a missing score, and `NothingToTest` where too little is left."""
    references = _references(scores, options)
    table = scores.table.drop(columns=[*references, *scores.unscored], errors="ignore")
    methods = list(table.columns)
    if len(methods) < 2:
        raise NothingToTest("a test needs at least two methods")
    if options.control is not None and options.control not in methods:
        raise NothingToTest(unknown_name("control", options.control, methods))
    if table.isna().all(axis=None):
        raise NothingToTest(f"there are no values of {scores.metric}")
    missing = table.isna() if scores.over_folds else _by_dataset(table.isna()).any()
    if missing.any(axis=None) and not options.drop_incomplete:
        raise InputError(_refusal(missing, scores, options.spelled("drop_incomplete")))
    incomplete = missing.index[missing.any(axis=1)]
    dropped = [_block_name(key, missing.index) for key in incomplete]
    if scores.over_folds:
        repeats = table.index.get_level_values("repeat")
        folds = int(repeats.value_counts().max())
        complete = table.drop(incomplete)
        first = complete[complete.index.get_level_values("repeat") == repeats[0]]
        blocks = Blocks(methods, first.to_numpy(), complete.to_numpy(), folds, references, dropped)
    else:
        means = [
            [ties.mean(column) for column in own.to_numpy().T]
            for dataset, own in _by_dataset(table)
            if dataset not in incomplete
        ]
        blocks = Blocks(methods, np.array(means), None, 0, references, dropped)
    if scores.over_folds and blocks.folds == 1 and len(table) > 1:
        raise NothingToTest(
            "runs on one data set overlap by an unknown share, so they give no sound test; if they "
            "are the folds of a cross-validation, call their column fold"
        )
    if len(blocks.scores) < 2:
        raise NothingToTest("a test needs at least two complete data sets, or two folds of one")
    return blocks


def _references(scores: Scores, options: Options) -> list[str]:
    """The references to leave out: none that was asked for, or that a test cannot do without."""
    references = [name for name in scores.references if name != options.control]
    too_few = len(set(scores.table) - {*references, *scores.unscored}) < 2
    return [] if options.include_all_labels or too_few else references


def _by_dataset(table: pd.DataFrame) -> "pd.api.typing.DataFrameGroupBy":
    return table.groupby(level="dataset", sort=False)


def _block_name(key: object, index: pd.Index) -> str:
    if not isinstance(key, tuple):
        return str(key)
    _, repeat, fold = key
    return f"fold {fold}" + (f" of repeat {repeat}" if len(index.unique("repeat")) > 1 else "")


def _refusal(missing: pd.DataFrame, scores: Scores, way_out: str) -> str:
    cells = [
        f"{missing.columns[column]!r} on {_block_name(missing.index[row], missing.index)!r}"
        for row, column in np.argwhere(missing.to_numpy())
    ]
    more = f" and {len(cells) - _MOST_NAMED} more" if len(cells) > _MOST_NAMED else ""
    return (
        f"missing {scores.metric} for {', '.join(cells[:_MOST_NAMED])}{more}; "
        f"{way_out} leaves out such {'folds' if scores.over_folds else 'data sets'}"
    )
