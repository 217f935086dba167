"""What each method gains over supervised learning, how often it hurts, and what it costs."""

import pandas as pd

from stsemi.experiment.results import NO_CLASSIFIER, ResultFiles
from stsemi.report.comparisons import Comparison, algorithms_using, by_classifier
from stsemi.report.markup import TextTable
from stsemi.report.score_rows import best_of, reference_notes
from stsemi.report.wording import BLANK, FAILED, METRIC_NAMES, NO_MERIT, difference, with_classifier

#: A smaller difference, in points, is rounding error.
_TIE = 1e-8


def gain_tables(results: ResultFiles, metric: str = "accuracy") -> list[TextTable]:
    """A table for each classifier that was also run as `supervised`."""
    if metric == NO_MERIT:
        return []
    tables = []
    for points in by_classifier(results):
        baselines = [
            a for a in algorithms_using(results, "supervised") if a in points[0].algorithms
        ]
        if baselines and len(points[0].algorithms) > 1:
            caption = (
                f"Gain in {METRIC_NAMES[metric]} over {baselines[0]}"
                f"{with_classifier(points[0].classifier)}, in points."
            )
            tables.append(_gain_table(points, baselines[0], metric, caption))
    return tables


def _gain_table(points: list[Comparison], baseline: str, metric: str, caption: str) -> TextTable:
    swept = [points[0].swept_names] if points[0].point else []
    several = len(points[0].datasets) > 1
    by_dataset = ["Worst", "Best", "Data sets hurt", "Hurt by over 1"] * several
    header = [*swept, "Algorithm", "Gain", *by_dataset, "Folds hurt"]
    rows: list[list[str]] = []
    best = set()
    for comparison in points:
        at = [comparison.swept_values] * len(swept)
        gains = comparison.gains(baseline, metric)
        folds = comparison.folds.pivot(
            index=["dataset", "repeat", "fold"], columns="algorithm", values=metric
        )
        mean_gains = gains.mean(skipna=False)
        mean_gains[baseline] = 0.0  # where every method hurts, none is the best
        leads = best_of(mean_gains, comparison.competitors)
        for name, is_best in zip(gains.columns, leads, strict=False):
            if gains[name].isna().any():
                failed = any(algorithm in (name, baseline) for _, algorithm in comparison.failed)
                cells = [FAILED if failed else BLANK, *[""] * len(by_dataset), ""]
            else:
                hurt = (folds[name] - folds[baseline] < -_TIE).mean()
                cells = [
                    difference(mean_gains[name]),
                    *_spread(gains[name]) * several,
                    f"{hurt:.0%}",
                ]
            best |= {(len(rows), len(at) + 1)} if is_best else set()
            rows.append([*at, name, *cells])
    notes = [
        f"Gain: the mean difference from {baseline} on the same folds"
        + (", averaged over the data sets. Worst, Best: on one data set." if several else "."),
        f"Hurt: the score is below that of {baseline}, whether or not significantly.",
        *reference_notes(points[0]),
    ]
    if any(row[len(swept) + 1] == FAILED for row in rows):
        notes.append(f"{FAILED}: a fit of the method or of {baseline} failed.")
    return TextTable(caption, header, rows, notes, best, label_columns=len(swept) + 1)


def _spread(gains: pd.Series) -> list[str]:
    hurt = [f"{(gains < -margin - _TIE).sum()} of {len(gains)}" for margin in (0, 1)]
    return [difference(gains.min()), difference(gains.max()), *hurt]


def time_table(results: ResultFiles, times: pd.DataFrame) -> TextTable:
    """`times` has the seconds of one fit for each dataset, classifier and algorithm."""
    seconds = times.pivot(index="dataset", columns=["classifier", "algorithm"], values="seconds")
    over_datasets = seconds.reindex(results.names("datasets")).mean(skipna=False)
    means = dict(zip(over_datasets.index, over_datasets, strict=True))
    failed = {(fit["classifier"], fit["algorithm"]) for fit in results.manifest["failed"]}
    ran = {*means, *failed}
    classifiers = [*results.names("classifiers"), NO_CLASSIFIER]
    classifiers = [name for name in classifiers if any(name == c for c, _ in ran)]

    def cell(key: tuple[str, str]) -> str:
        if key in failed:
            return FAILED
        if key not in means:
            return ""
        return BLANK if pd.isna(means[key]) else f"{1000 * means[key]:,.1f}"

    return TextTable(
        "Milliseconds for one fit, averaged over the data sets.",
        ["Algorithm", *("no classifier" if c == NO_CLASSIFIER else c for c in classifiers)],
        [[a, *(cell((c, a)) for c in classifiers)] for a in results.names("algorithms")],
        ["As measured during the run, so they depend on the machine and on its load."],
    )
