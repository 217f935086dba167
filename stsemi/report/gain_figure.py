"""The figure of each method's gain over supervised learning."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from stsemi.experiment.results import ResultFiles
from stsemi.report.comparisons import comparisons, point_label
from stsemi.report.style import (
    COLOURS,
    Plot,
    figure_labels,
    figure_style,
    figure_text,
    new_figure,
    typeset,
)
from stsemi.report.wording import METRIC_NAMES, scope


def gain_plots(results: ResultFiles, metric: str) -> Iterator[Plot]:
    for c in comparisons(results):
        if c.baseline and len(c.algorithms) > 1:
            gains = c.gains(c.baseline, metric)
            what = f"in {METRIC_NAMES[metric]} over {c.show(c.baseline)}"
            draw = partial(_figure, gains, [*map(c.show, gains.columns)], f"gain {what} (points)")
            name = f"gain dots {c.classifier} {point_label(c.point)}"
            yield Plot(name, f"Gain {what}{scope(c)}.", draw)


@figure_style()
def _figure(gains: pd.DataFrame, names: list[str], axis: str) -> Figure:
    """A line of dots for each column. As in the tables, a column with a hole has no mean."""
    figure = new_figure(6, 1.2 + 0.25 * gains.shape[1])
    axes = figure.add_subplot(xlabel=figure_text(axis, 80))
    places = range(gains.shape[1])
    axes.axvline(0, color="0.6", linewidth=0.8)
    each = (gains.to_numpy().ravel(), [*places] * len(gains))
    axes.plot(*each, "o", color=COLOURS[0], alpha=0.5, mew=0, label="one data set")
    axes.plot(gains.mean(skipna=False), places, "|", color=COLOURS[1], ms=12, mew=2, label="mean")
    axes.set_yticks(places, labels := figure_labels(names))
    typeset(axes.get_yticklabels(), labels)
    axes.set_ylim(len(places) - 0.5, -0.5)
    figure.legend(loc="outside lower center", ncols=2)
    return figure
