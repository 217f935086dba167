"""Tables of an experiment's scores, with one row per data set, sweep point or fold.

They mark the best score in each row, and can show published values and tests against a control.

The config decides the layout:

- Wu's layout has a table for each data set and a row for each fold. It needs `blocks: folds`, one
  repeat and one metric, and neither a sweep nor a control.
- A sweep has a table for each data set and one of their mean, with a row for each point. The points
  are scored on the test rows, so the best one is not a tuned result and is never marked.
- Otherwise, Liu's layout has a table for each classifier and a row for each data set.

A method with a failed fit is left out of the ranks, and of the tests that would include that fit.
A table with a control has no published values. Among several experiments, one that lacks the
control gets plain tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from stsemi.experiment.join import coverage_notes
from stsemi.experiment.metrics import BLANK, TIME
from stsemi.experiment.result_files import NO_CLASSIFIER, SETTINGS, ResultFiles
from stsemi.report.document import TextTable, side_by_side
from stsemi.report.experiment import Comparison, by_classifier, with_metrics, with_times
from stsemi.report.friedman.analysis import (
    NothingToTest,
    Options,
    Ranking,
    Scores,
    comparison_scores,
)
from stsemi.report.friedman.output import p_text
from stsemi.report.wording import (
    FAILED,
    View,
    capitalize,
    difference,
    format_point,
    listed,
    protocol,
    score,
    setting_name,
    sweep_notes,
    with_classifier,
)

_ALPHA = Options().alpha
#: A note lists at most this many shares of U one by one.
_LISTED_SHARES = 10


class ControlTests:
    """The control against each other method of a comparison, as `stsemi friedman` tests them."""

    def __init__(self, comparison: Comparison, metric: str, control: str) -> None:
        self._comparison, self._control = comparison, control
        self._has_direction = comparison.results.metric(metric).has_direction
        scores = comparison_scores(comparison, metric)
        #: By data set, over its folds or draws; under None, over the data sets.
        self._tests: dict[str | None, Ranking | None] = {
            dataset: self._test(own)
            for dataset, own in zip(comparison.datasets, scores.by_dataset(), strict=True)
        }
        self._tests[None] = self._test(replace(scores, over_folds=False))

    def _test(self, scores: Scores) -> Ranking | None:
        complete = replace(scores, table=scores.table.dropna(axis="columns"), unscored=[])
        try:
            return Ranking(complete, Options(control=self._control))
        except NothingToTest:
            return None

    def marks(self, dataset: str | None) -> dict[str, str]:
        """The mark of each method that differs from the control."""
        test = self._tests[dataset]
        pairs = [pair for pair in test.pairs if pair.better] if test else []
        return {pair.second: "•" if pair.better == pair.first else "◦" for pair in pairs}

    def mark_notes(self, dataset: str | None) -> list[str]:
        """What the marks mean, in the row of `dataset` or of the mean."""
        if not (test := self._tests[dataset]):
            return []
        better, worse = ("better", "worse") if self._has_direction else ("higher", "lower")
        where = "The mean" if dataset is None else "Each data set"
        how = "Wilcoxon's test" if dataset is None else f"the {test.t_test}"
        several = len(test.pairs) > 1
        condition = ", if Friedman's test rejects" if several and dataset is None else ""
        holm = " with Holm's correction over the row" if several else ""
        notes = [
            f"•/◦: {self._comparison.display_name(self._control)} is significantly "
            f"{better}/{worse} (α = {_ALPHA:g}).",
            f"{where} is tested by {how} over the {test.unit}{holm}{condition}.",
        ]
        if not test.can_be_significant(len(test.pairs)):
            notes.append(
                f"{test.n_blocks} data sets are too few for any mean to differ significantly."
            )
        return notes

    def add_rows(self, rows: "Rows") -> list[str]:
        """The mean ranks, win/tie/loss and p-values over the data sets. Returns their notes."""
        if not (test := self._tests[None]):
            return []
        names, ranks = self._comparison.algorithms, test.mean_ranks
        is_best = [ranks.get(name) == min(ranks.values()) for name in names]
        rows.add("Mean rank", [score(ranks[n]) if n in ranks else "" for n in names], is_best)
        for label, cells in {
            "Win/tie/loss": {p.second: p.signed_ranks.record for p in test.pairs},
            "Holm p": {p.second: p_text(p.p_holm) for p in test.pairs},
        }.items():
            rows.add(label, [cells.get(name, "") for name in names])
        control = self._comparison.display_name(self._control)
        return [
            f"Win/tie/loss: the data sets on which {control} is better than, equal to and worse "
            "than the column's method, significantly or not.",
        ]


def admitted_notes(admitted: pd.DataFrame) -> list[str]:
    """A sentence for each algorithm (column) on the share of U that it kept in each row."""
    notes = []
    for name, column in admitted.items():
        shares = column.dropna()
        if len(shares) > _LISTED_SHARES:
            notes.append(
                f"{name} kept {shares.min():.1f}% to {shares.max():.1f}% of U"
                f" (median {shares.median():.1f}%)."
            )
        elif len(shares):
            listed = ", ".join(f"{share:.1f}% ({label})" for label, share in shares.items())
            notes.append(f"Share of U that {name} kept: {listed}.")
    return notes


class CellScores:
    """A comparison's statistics, each as a table of data sets by algorithms."""

    def __init__(self, comparison: Comparison, metric: str, control: str | None = None) -> None:
        self.comparison, self.metric = comparison, comparison.results.metric(metric)
        datasets, algorithms = comparison.datasets, comparison.algorithms
        is_failed = [[(d, a) in comparison.failed for a in algorithms] for d in datasets]
        self.failed = pd.DataFrame(is_failed, datasets, algorithms, dtype=bool)
        self.means = comparison.means(metric).mask(self.failed)
        self.sds = comparison.fold_sds(metric)
        self.published_values = _published_values(comparison, metric)
        has_control = control is not None and control in algorithms
        self.control_tests = ControlTests(comparison, metric, str(control)) if has_control else None
        # The share of U that each variant of ST-DP-CEW added to L. A table with a control is
        # meant for a paper, so it gets no notes on a single baseline.
        self.admitted = self.means[[]]
        names = [a for a in comparison.results.algorithms_using("st-dp-cew") if a in algorithms]
        if names and not (control or metric == TIME):
            shares = comparison.means("pseudo_labeled")[names]
            self.admitted = shares.rename(columns=lambda name: str(comparison.display_name(name)))

    def best(self, means: pd.Series) -> list[bool]:
        if not self.metric.has_direction:
            return [False] * len(means)
        return is_best_of(
            self.metric.sign * means, self.comparison.competitors, self.metric.decimals
        )

    def cells(self, means: pd.Series, failed: pd.Series, sds: pd.Series | None = None) -> list[str]:
        def cell(mean: float, sd: float) -> str:
            has_sd = pd.notna(sd) and self.metric.name != TIME
            return " ± ".join(map(self.metric.format, [mean, sd] if has_sd else [mean]))

        each = zip(means, failed, [float("nan")] * len(means) if sds is None else sds, strict=True)
        return [FAILED if has_failed else cell(mean, sd) for mean, has_failed, sd in each]


def _published_values(comparison: Comparison, metric: str) -> pd.DataFrame:
    """The published value of each cell, or NaN."""
    results = comparison.results
    published, datasets, algorithms = results.published, comparison.datasets, comparison.algorithms
    point = {name: value for name in SETTINGS if (value := results.config[name]) is not None}
    point |= comparison.point
    cells = None
    as_published = metric == "accuracy" and not results.is_transductive
    if published and as_published and point.items() <= published.point.items():
        value = published.accuracies.get
        cells = [[value((d, comparison.classifier, a)) for a in algorithms] for d in datasets]
    return pd.DataFrame(cells, datasets, algorithms, dtype=float)


def is_best_of(means: pd.Series, competitors: Sequence[str], decimals: int = 2) -> list[bool]:
    """Which of `means` are the highest after rounding, so that equal-looking scores are tied."""
    shown = {
        name: round(float(mean), decimals)
        for name, mean in means[list(competitors)].dropna().items()
    }
    top = max(shown.values()) if len(shown) > 1 else None
    return [name in shown and shown[name] == top for name in means.index]


@dataclass
class Rows:
    """Collects the rows of a score table, with their marks and notes."""

    cells: list[list[str]] = field(default_factory=list)
    best: set[tuple[int, int]] = field(default_factory=set)
    rules: set[int] = field(default_factory=set)
    minor: set[int] = field(default_factory=set)
    gains: dict[tuple[int, int], float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def rule(self) -> None:
        self.rules.add(len(self.cells))

    def add(self, label: str, cells: Sequence[str], best: Sequence[bool] = ()) -> None:
        row = len(self.cells)
        self.best |= {(row, column) for column, is_best in enumerate(best, 1) if is_best}
        self.cells.append([label, *cells])

    def add_scores(self, label: str, grid: CellScores, dataset: str | None) -> None:
        """The scores on `dataset` or, for None, their mean over all data sets."""
        if dataset is None:
            means = grid.means.mean(skipna=False)
            published_values = grid.published_values.mean(skipna=False)
            cells = grid.cells(means, grid.failed.any())
        else:
            means, published_values = grid.means.T[dataset], grid.published_values.T[dataset]
            cells = grid.cells(means, grid.failed.T[dataset], grid.sds.T[dataset])
        if grid.control_tests:
            marks = grid.control_tests.marks(dataset)
            cells = [marks.get(a, "") + cell for a, cell in zip(means.index, cells, strict=True)]
            self.notes += grid.control_tests.mark_notes(dataset)
        is_tinted = grid.metric.is_percent and grid.metric.has_direction  # the tints are in points
        if (baseline := grid.comparison.baseline) and is_tinted:
            gains = enumerate(grid.metric.sign * (means - means[baseline]), 1)
            self.gains |= {(len(self.cells), c): gain for c, gain in gains if pd.notna(gain)}
        self.add(label, cells, grid.best(means))
        self.add_published(means, published_values)

    def add_published(self, means: pd.Series, published_values: pd.Series) -> None:
        """Add a row of published values and a row of differences, if there are any."""
        if published_values.notna().any():
            for label, values, show in [
                ("published", published_values, score),
                ("difference", means - published_values, difference),
            ]:
                self.minor.add(len(self.cells))
                self.add(label, ["" if pd.isna(value) else show(value) for value in values])

    def table(self, header: list[str], notes: list[str]) -> TextTable:
        scores = {cell for row in self.cells for cell in row[1:]}
        missing = [
            (FAILED, "a fit failed (manifest.json says why), so there is no mean."),
            (BLANK, "some or all of the fits do not have this score."),
        ]
        notes = [*notes, *dict.fromkeys(self.notes)]
        notes += [f"{mark}: {meaning}" for mark, meaning in missing if mark in scores]
        return TextTable(
            "",
            header,
            self.cells,
            notes,
            self.best,
            rules=self.rules,
            minor=self.minor,
            gains=self.gains,
        )


def reference_notes(comparison: Comparison) -> list[str]:
    return [
        f"{comparison.display_name(name)} trains on every label: it is a reference, and does not "
        "compete."
        for name in comparison.references
    ]


def published_notes(results: ResultFiles, rows: Rows, datasets: Sequence[str]) -> list[str]:
    if not (rows.minor and results.published):
        return []
    source, aliases = results.published.source, results.published.aliases
    alias_notes = [
        f"{d} is compared with the paper's {aliases[d]}." for d in datasets if d in aliases
    ]
    return [f"published: the MAR in {source}. difference = ours − published.", *alias_notes]


def has_fold_layout(results: ResultFiles) -> bool:
    """Whether the tables give each fold a row, as Wu's do."""
    config = results.config
    one_pass = config["repeats"] == 1 and not results.is_transductive
    return config["blocks"] == "folds" and one_pass and not results.sweep_axes


def score_tables(results: ResultFiles, view: View | None = None) -> list[TextTable]:
    view = view or View()
    results, datasets = with_metrics(results, *view.metrics), results.names("datasets")
    if view.control is not None or len(view.metrics) > 1 or view.metric == TIME:
        results = replace(results, published=None)
    elif has_fold_layout(results):
        grids = [CellScores(only, view.metric) for (only,) in by_classifier(results)]
        return _with_coverage(results, [_fold_table(results, grids, d) for d in datasets])
    tables = [t for points in by_classifier(results) for t in _tables(results, points, view)]
    return _with_coverage(results, tables)


def _with_coverage(results: ResultFiles, tables: list[TextTable]) -> list[TextTable]:
    coverage = coverage_notes(results)
    return [replace(table, notes=[*table.notes, *coverage]) for table in tables]


def time_tables(results: ResultFiles, view: View) -> list[TextTable]:
    """A table by data set for each classifier, if the store gives the times."""
    if not isinstance(results.times, pd.DataFrame):
        return []
    results, tables = with_times(results, by_point=False), []
    for points in by_classifier(results):
        folds, failed = pd.concat(c.folds for c in points), (c.failed for c in points)
        whole = replace(points[0], point={}, folds=folds, failed=frozenset().union(*failed))
        [table] = _tables(results, [whole], replace(view, metrics=[TIME]), "times")
        swept = ["They are averaged over the sweep."] if points[0].point else []
        tables.append(replace(table, notes=[*table.notes, *swept]))
    return tables


def _tables(
    results: ResultFiles, points: list[Comparison], view: View, kind: str = "scores"
) -> list[TextTable]:
    """One classifier's table. A sweep has one for each data set, and one for their mean."""
    first, tables = points[0], []
    metrics = [[CellScores(c, m, view.control) for c in points] for m in view.metrics]
    datasets: list[str | None] = [*first.datasets] if first.point else []
    if len(datasets) != 1:
        datasets.append(None)
    for dataset in datasets:
        if first.point:
            each = [_sweep_table(results, grids, dataset) for grids in metrics]
            n_datasets = len(first.datasets)
            scope = f" on {dataset}" if dataset else f" averaged over {n_datasets} data sets"
        else:
            each, scope = [_dataset_table(results, grid) for (grid,) in metrics], ""
        table = side_by_side(each, [capitalize(results.metric(m).heading) for m in view.metrics])
        caption = _caption(results, view.metrics, scope + with_classifier(first))
        name = f"{results.name} {kind} {first.classifier} {dataset or ''}"
        tables.append(replace(table, caption=caption, name=name))
    return tables


def _caption(results: ResultFiles, metrics: Sequence[str], scope: str) -> str:
    title = results.config["title"] or results.name
    headings = [results.metric(name).heading for name in metrics]
    return f"{title}: {listed(headings)}{scope}; {protocol(results)}."


def _spread_note(results: ResultFiles, metric: str) -> str:
    if metric == TIME:
        return "The times are of one fit, as measured during the run: they depend on the machine."
    if results.is_transductive:
        return "Mean ± SD: the mean and SD of the draws."
    averaged = ", each averaged over the repeats" if results.config["repeats"] > 1 else ""
    return f"Mean ± SD: the mean and SD of the folds{averaged}."


def _fold_table(results: ResultFiles, grids: list[CellScores], dataset: str) -> TextTable:
    """One row per fold, and a group of columns for each classifier."""
    first, metric = grids[0].comparison, grids[0].metric.name
    columns = [(grid.comparison.classifier, name) for grid in grids for name in grid.means.columns]
    own = results.folds[results.folds.dataset == dataset]
    keys = zip(own.classifier, own.algorithm, own.fold, strict=True)
    finished = dict(zip(keys, map(grids[0].metric.format, own[metric]), strict=True))
    rows = Rows()
    for fold in range(1, results.manifest["data"][dataset]["folds"] + 1):
        cells = [
            finished.get((classifier, name, fold))
            or finished.get((NO_CLASSIFIER, name, fold), FAILED)
            for classifier, name in columns
        ]
        rows.add(str(fold), cells)
    means, sds, failed, published_values = (
        pd.concat([getattr(grid, part).loc[dataset] for grid in grids], ignore_index=True)
        for part in ("means", "sds", "failed", "published_values")
    )
    best = [is_best for grid in grids for is_best in grid.best(grid.means.T[dataset])]
    mean_name, sd_name = ("MAR", "SD-AR") if metric == "accuracy" else ("Mean", "SD")
    rows.rule()
    rows.add(mean_name, grids[0].cells(means, failed), best)
    rows.add(sd_name, grids[0].cells(sds, failed))
    rows.add_published(means, published_values)
    admitted = {grid.comparison.classifier_name: grid.admitted.T[dataset] for grid in grids}
    notes = [
        f"{mean_name} and {sd_name}: the mean and SD of the folds.",
        *published_notes(results, rows, [dataset]),
        *reference_notes(first),
        *admitted_notes(pd.DataFrame(admitted).T),
    ]
    return replace(
        rows.table(["Fold", *(first.display_name(name) for _, name in columns)], notes),
        caption=_caption(results, [metric], f" on {dataset}"),
        name=f"{results.name} folds {dataset}",
        groups=["", *(g.comparison.classifier_name for g in grids for _ in g.means.columns)],
    )


def _dataset_table(results: ResultFiles, grid: CellScores) -> TextTable:
    """One row per data set, then their mean and any tests against the control."""
    comparison, rows = grid.comparison, Rows()
    notes = [_spread_note(results, grid.metric.name)]
    for dataset in comparison.datasets:
        rows.add_scores(dataset, grid, dataset)
    if len(comparison.datasets) > 1:
        rows.rule()
        rows.add_scores("Mean", grid, None)
        rows.notes += grid.control_tests.add_rows(rows) if grid.control_tests else []
    notes += [
        *published_notes(results, rows, comparison.datasets),
        *reference_notes(comparison),
        *admitted_notes(grid.admitted),
    ]
    return rows.table(["Data set", *map(comparison.display_name, comparison.algorithms)], notes)


def _sweep_table(results: ResultFiles, points: list[CellScores], dataset: str | None) -> TextTable:
    """One row per sweep point, on one data set or on average."""
    first, rows = points[0].comparison, Rows()
    labels = [format_point(grid.comparison.point) for grid in points]
    for label, grid in zip(labels, points, strict=True):
        rows.add_scores(label, grid, dataset)
    notes = [*reference_notes(first), *sweep_notes(first)]
    if dataset is not None:
        admitted = pd.DataFrame(
            [grid.admitted.T[dataset] for grid in points], [f"at {label}" for label in labels]
        )
        notes = [_spread_note(results, points[0].metric.name), *notes, *admitted_notes(admitted)]
    notes += published_notes(results, rows, [dataset] if dataset else first.datasets)
    swept = ", ".join(setting_name(first, name) for name in first.point)
    return rows.table([swept, *map(first.display_name, first.algorithms)], notes)
