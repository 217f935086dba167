"""An experiment's scores, with a row for each data set, sweep point or fold."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from stsemi.experiment.results import NO_CLASSIFIER
from stsemi.report.comparisons import Comparison, by_classifier, over_draws, sweep_axes
from stsemi.report.experiment import Experiment, measured, with_times
from stsemi.report.markup import TextTable, side_by_side
from stsemi.report.pseudo_labels import admitted_notes
from stsemi.report.score_rows import Grids, Rows, grids_of, published_notes, reference_notes
from stsemi.report.view import View
from stsemi.report.wording import (
    FAILED,
    TIME,
    capital,
    listed,
    measure,
    protocol,
    score,
    setting_name,
    sweep_caution,
    value_words,
    with_classifier,
)


def has_fold_layout(results: Experiment) -> bool:
    """Whether the tables give each fold a row, as Wu's do."""
    config = results.config
    one_pass = config["repeats"] == 1 and not over_draws(results)
    return config["blocks"] == "folds" and one_pass and not sweep_axes(results)


def score_tables(results: Experiment, view: View | None = None) -> list[TextTable]:
    view = view or View()
    results, datasets = measured(results, *view.metrics), results.names("datasets")
    if view.control is not None or len(view.metrics) > 1 or view.metric == TIME:
        results = replace(results, published=None)
    elif has_fold_layout(results):
        grids = [grids_of(results, only, view.metric) for (only,) in by_classifier(results)]
        return [_fold_table(results, grids, dataset) for dataset in datasets]
    return [t for points in by_classifier(results) for t in _tables(results, points, view)]


def time_tables(results: Experiment, view: View) -> list[TextTable]:
    """A table by data set for each classifier, if the store gives the times."""
    if not isinstance(results.times, pd.DataFrame):
        return []
    results, tables = with_times(results, by_point=False), []
    for points in by_classifier(results):
        folds, failed = pd.concat(c.folds for c in points), (c.failed for c in points)
        whole = replace(points[0], point={}, folds=folds, failed=frozenset().union(*failed))
        [table] = _tables(results, [whole], replace(view, metrics=[TIME]), "times")
        swept = ["They are averaged over the sweep."] * bool(points[0].point)
        tables.append(replace(table, notes=[*table.notes, *swept]))
    return tables


def _tables(
    results: Experiment, points: list[Comparison], view: View, kind: str = "scores"
) -> list[TextTable]:
    """One classifier's table; of a sweep, that of each data set and that of their mean."""
    first, tables = points[0], []
    metrics = [[grids_of(results, c, m, view.control) for c in points] for m in view.metrics]
    datasets: list[str | None] = [*first.datasets] if first.point else []
    for dataset in datasets + [None] * (len(datasets) != 1):
        if first.point:
            each = [_sweep_table(results, grids, dataset) for grids in metrics]
            scope = f" on {dataset}" if dataset else f" averaged over {len(datasets)} data sets"
        else:
            each, scope = [_dataset_table(results, grid) for (grid,) in metrics], ""
        table = side_by_side(each, [capital(measure(metric)) for metric in view.metrics])
        caption = _caption(results, view.metrics, scope + with_classifier(first))
        name = f"{results.name} {kind} {first.classifier} {dataset or ''}"
        tables.append(replace(table, caption=caption, name=name))
    return tables


def _caption(results: Experiment, metrics: Sequence[str], scope: str) -> str:
    title = results.config["title"] or results.name
    return f"{title}: {listed(list(map(measure, metrics)))}{scope}; {protocol(results)}."


def _statistic_names(metric: str) -> tuple[str, str]:
    return ("MAR", "SD-AR") if metric == "accuracy" else ("Mean", "SD")


def _spread_note(results: Experiment, metric: str) -> str:
    if metric == TIME:
        return "The times are of one fit, as measured during the run: they depend on the machine."
    if over_draws(results):
        return "Mean ± SD: the mean and SD of the draws."
    averaged = ", each averaged over the repeats" * (results.config["repeats"] > 1)
    return f"Mean ± SD: the mean and SD of the folds{averaged}."


def _fold_table(results: Experiment, grids: list[Grids], dataset: str) -> TextTable:
    """A row a fold, and a group of columns for each classifier."""
    first, metric = grids[0].comparison, grids[0].metric
    columns = [(grid.comparison.classifier, name) for grid in grids for name in grid.means.columns]
    own = results.folds[results.folds.dataset == dataset]
    keys = zip(own.classifier, own.algorithm, own.fold, strict=True)
    finished = dict(zip(keys, map(score, own[metric]), strict=True))
    rows = Rows()
    for fold in range(1, results.manifest["data"][dataset]["folds"] + 1):
        cells = [
            finished.get(
                (classifier, name, fold), finished.get((NO_CLASSIFIER, name, fold), FAILED)
            )
            for classifier, name in columns
        ]
        rows.add(str(fold), cells)
    means, sds, failed, printed = (
        pd.concat([getattr(grid, part).loc[dataset] for grid in grids], ignore_index=True)
        for part in ("means", "sds", "failed", "printed")
    )
    best = [leads for grid in grids for leads in grid.best(grid.means.T[dataset])]
    mean_name, sd_name = _statistic_names(metric)
    rows.rule()
    rows.add(mean_name, grids[0].cells(means, failed), best)
    rows.add(sd_name, grids[0].cells(sds, failed))
    rows.add_printed(means, printed)
    admitted = pd.DataFrame(
        {grid.comparison.classifier: grid.admitted.T[dataset] for grid in grids}
    ).T
    notes = [
        f"{mean_name} and {sd_name}: the mean and SD of the folds.",
        *published_notes(results, rows, [dataset]),
        *reference_notes(first),
        *admitted_notes(admitted),
    ]
    return replace(
        rows.table(["Fold", *(first.show(name) for _, name in columns)], notes),
        caption=_caption(results, [metric], f" on {dataset}"),
        name=f"{results.name} folds {dataset}",
        groups=["", *(g.comparison.shown_classifier for g in grids for _ in g.means.columns)],
    )


def _dataset_table(results: Experiment, grid: Grids) -> TextTable:
    """A row a data set, then their mean and any tests against the control."""
    comparison, rows = grid.comparison, Rows()
    notes = [_spread_note(results, grid.metric)]
    for dataset in comparison.datasets:
        rows.add_scores(dataset, grid, dataset)
    if len(comparison.datasets) > 1:
        rows.rule()
        rows.add_scores("Mean", grid, None)
        rows.notes += grid.standing.add_rows(rows) if grid.standing else []
    notes += [
        *published_notes(results, rows, comparison.datasets),
        *reference_notes(comparison),
        *admitted_notes(grid.admitted),
    ]
    return rows.table(["Data set", *map(comparison.show, comparison.algorithms)], notes)


def _sweep_table(results: Experiment, points: list[Grids], dataset: str | None) -> TextTable:
    """A row a sweep point, on one data set or on average."""
    first, rows = points[0].comparison, Rows()
    labels = [value_words(grid.comparison.point) for grid in points]
    for label, grid in zip(labels, points, strict=True):
        rows.add_scores(label, grid, dataset)
    notes = [*reference_notes(first), *sweep_caution(first)]
    if dataset is not None:
        admitted = pd.DataFrame(
            [grid.admitted.T[dataset] for grid in points], [f"at {at}" for at in labels]
        )
        notes = [_spread_note(results, points[0].metric), *notes, *admitted_notes(admitted)]
    notes += published_notes(results, rows, [dataset] if dataset else first.datasets)
    swept = ", ".join(setting_name(first, name) for name in first.point)
    return rows.table([swept, *map(first.show, first.algorithms)], notes)
