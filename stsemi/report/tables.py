"""An experiment's scores, in the layout of Wu's tables, of Liu's, or of a sweep."""

import pandas as pd

from stsemi.experiment.results import NO_CLASSIFIER
from stsemi.report.comparisons import by_classifier, sweep_axes
from stsemi.report.experiment import Experiment
from stsemi.report.markup import TextTable
from stsemi.report.pseudo_labels import admitted_notes
from stsemi.report.score_rows import (
    Grids,
    Rows,
    best_of,
    grids_of,
    published_notes,
    reference_notes,
    score_cells,
)
from stsemi.report.wording import FAILED, METRIC_NAMES, protocol, score, with_classifier


def has_fold_layout(results: Experiment) -> bool:
    """Whether the tables give each fold a row, as Wu's do."""
    config = results.config
    return config["blocks"] == "folds" and config["repeats"] == 1 and not sweep_axes(results)


def score_tables(results: Experiment, metric: str = "accuracy") -> list[TextTable]:
    groups = [[grids_of(results, c, metric) for c in group] for group in by_classifier(results)]
    datasets = results.names("datasets")
    if has_fold_layout(results):
        grids = [grid for (grid,) in groups]
        return [_fold_table(results, grids, dataset, metric) for dataset in datasets]
    tables = []
    for points in groups:
        if points[0].comparison.point:
            tables += [_sweep_table(results, points, dataset, metric) for dataset in datasets]
        else:
            tables.append(_dataset_table(results, points[0], metric))
    return tables


def _caption(results: Experiment, metric: str, scope: str) -> str:
    title = results.config["title"] or results.name
    return f"{title}: {METRIC_NAMES[metric]} (%){scope}; {protocol(results)}."


def _statistic_names(metric: str) -> tuple[str, str]:
    return ("MAR", "SD-AR") if metric == "accuracy" else ("Mean", "SD")


def _spread_note(results: Experiment, metric: str) -> str:
    averaged = ", each averaged over the repeats" * (results.config["repeats"] > 1)
    return f"{' ± '.join(_statistic_names(metric))}: the mean and SD of the folds{averaged}."


def _fold_table(results: Experiment, grids: list[Grids], dataset: str, metric: str) -> TextTable:
    """A row a fold, and a group of columns for each classifier."""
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
    best = [leads for grid in grids for leads in best_of(grid.means.T[dataset], grid.rivals)]
    mean_name, sd_name = _statistic_names(metric)
    rows.rule()
    rows.add(mean_name, score_cells(means, failed), best)
    rows.add(sd_name, score_cells(sds, failed))
    rows.add_printed(means, printed)
    admitted = pd.DataFrame(
        {grid.comparison.classifier: grid.admitted.T[dataset] for grid in grids}
    ).T
    notes = [
        f"{mean_name} and {sd_name}: the mean and SD of the folds.",
        *published_notes(results, rows, [dataset]),
        *reference_notes(grids[0].comparison),
        *admitted_notes(admitted),
    ]
    return rows.table(
        _caption(results, metric, f" on {dataset}"),
        ["Fold", *(name for _, name in columns)],
        notes,
        groups=["", *("" if group == NO_CLASSIFIER else group for group, _ in columns)],
    )


def _add_dataset(rows: Rows, label: str, grid: Grids, dataset: str) -> None:
    means, failed, sds, printed = (
        part.T[dataset] for part in (grid.means, grid.failed, grid.sds, grid.printed)
    )
    rows.add(label, score_cells(means, failed, sds), best_of(means, grid.rivals))
    rows.add_printed(means, printed)


def _dataset_table(results: Experiment, grid: Grids, metric: str) -> TextTable:
    """A row a data set, then their mean."""
    comparison = grid.comparison
    rows = Rows()
    for dataset in comparison.datasets:
        _add_dataset(rows, dataset, grid, dataset)
    if len(comparison.datasets) > 1:
        means = grid.means.mean(skipna=False)
        rows.rule()
        rows.add("Mean", score_cells(means, grid.failed.any()), best_of(means, grid.rivals))
        rows.add_printed(means, grid.printed.mean(skipna=False))
    notes = [
        _spread_note(results, metric),
        *published_notes(results, rows, comparison.datasets),
        *reference_notes(comparison),
        *admitted_notes(grid.admitted),
    ]
    caption = _caption(results, metric, with_classifier(comparison.classifier))
    return rows.table(caption, ["Data set", *comparison.algorithms], notes)


def _sweep_table(results: Experiment, points: list[Grids], dataset: str, metric: str) -> TextTable:
    """A row a sweep point."""
    first = points[0].comparison
    labels = [grid.comparison.swept_values for grid in points]
    rows = Rows()
    for label, grid in zip(labels, points, strict=True):
        _add_dataset(rows, label, grid, dataset)
    admitted = pd.DataFrame(
        [grid.admitted.T[dataset] for grid in points], [f"at {at}" for at in labels]
    )
    notes = [
        _spread_note(results, metric),
        *published_notes(results, rows, [dataset]),
        *reference_notes(first),
        *admitted_notes(admitted),
    ]
    caption = _caption(results, metric, f" on {dataset}{with_classifier(first.classifier)}")
    return rows.table(caption, [first.swept_names, *first.algorithms], notes)
