"""The figure of each method's gain over supervised learning."""

import pandas as pd
from matplotlib.figure import Figure

from stsemi.report.style import COLOURS, figure_labels, figure_style, figure_text, new_figure


@figure_style()
def gain_figure(gains: pd.DataFrame, title: str, axis: str) -> Figure:
    """A line of dots for each column. As in the tables, a column with a hole has no mean."""
    figure = new_figure(6, 1.5 + 0.25 * gains.shape[1])
    axes = figure.add_subplot(title=figure_text(title, 60), xlabel=figure_text(axis, 80))
    places = range(gains.shape[1])
    axes.axvline(0, color="0.6", linewidth=0.8)
    each = (gains.to_numpy().ravel(), [*places] * len(gains))
    axes.plot(*each, "o", color=COLOURS[0], alpha=0.5, mew=0, label="one data set")
    axes.plot(gains.mean(skipna=False), places, "|", color=COLOURS[1], ms=12, mew=2, label="mean")
    axes.set_yticks(places, figure_labels(list(gains.columns)))
    axes.set_ylim(len(places) - 0.5, -0.5)
    figure.legend(loc="outside lower center", ncols=2)
    return figure
