"""What each method gains over supervised learning, and how often it hurts."""

import pandas as pd

from stsemi.experiment.results import ResultFiles
from stsemi.report.comparisons import Comparison, by_classifier, over_draws
from stsemi.report.markup import TextTable
from stsemi.report.score_rows import best_of, reference_notes
from stsemi.report.wording import (
    BLANK,
    FAILED,
    METRIC_NAMES,
    NO_MERIT,
    TIE,
    TIME,
    difference,
    setting_name,
    sweep_caution,
    value_words,
    with_classifier,
)


def gain_tables(results: ResultFiles, metric: str = "accuracy") -> list[TextTable]:
    """A table for each classifier that was also run as `supervised`."""
    if metric in (NO_MERIT, TIME, "pseudo_accuracy"):
        return []
    return [
        _gain_table(points, baseline, metric)
        for points in by_classifier(results)
        if (baseline := points[0].baseline) and len(points[0].algorithms) > 1
    ]


def _gain_table(points: list[Comparison], baseline: str, metric: str) -> TextTable:
    first = points[0]
    swept = [", ".join(setting_name(first, name) for name in first.point)] * bool(first.point)
    several, shown = len(first.datasets) > 1, first.show(baseline)
    unit = "draws" if over_draws(first.results) else "folds"
    by_dataset = ["Worst", "Best", "Data sets hurt", "Hurt by over 1"] * several
    header = [*swept, "Algorithm", "Gain", *by_dataset, f"{unit.capitalize()} hurt"]
    rows: list[list[str]] = []
    best = set()
    for comparison in points:
        at = [value_words(comparison.point)] * len(swept)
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
                hurt = (folds[name] - folds[baseline] < -TIE).mean()
                cells = [
                    difference(mean_gains[name]),
                    *_spread(gains[name]) * several,
                    f"{hurt:.0%}",
                ]
            best |= {(len(rows), len(at) + 1)} if is_best else set()
            rows.append([*at, first.show(name), *cells])
    notes = [
        f"Gain: the mean difference from {shown} on the same {unit}"
        + (", averaged over the data sets. Worst, Best: on one data set." if several else "."),
        f"Hurt: the score is below that of {shown}, whether or not significantly.",
        *reference_notes(first),
        *sweep_caution(first),
    ]
    if any(row[len(swept) + 1] == FAILED for row in rows):
        notes.append(f"{FAILED}: a fit of the method or of {shown} failed.")
    caption = f"Gain in {METRIC_NAMES[metric]} over {shown}{with_classifier(first)}, in points."
    name = f"{first.results.name} gains {first.classifier}"
    return TextTable(caption, header, rows, notes, best, label_columns=len(swept) + 1, name=name)


def _spread(gains: pd.Series) -> list[str]:
    hurt = [f"{(gains < -margin - TIE).sum()} of {len(gains)}" for margin in (0, 1)]
    return [difference(gains.min()), difference(gains.max()), *hurt]
