"""Figures of a sweep: a panel for each data set, and a line for each algorithm."""

import math
import textwrap
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from stsemi.arrays import Floats
from stsemi.experiment.results import SETTINGS, ResultFiles
from stsemi.report.comparisons import Comparison, by_classifier, point_label, value_label
from stsemi.report.style import (
    Plot,
    figure_labels,
    figure_style,
    figure_text,
    file_stems,
    new_figure,
    save_figure,
    series_style,
)
from stsemi.report.wording import METRIC_NAMES, SHARES, protocol, setting_name, with_classifier

#: Unevenly spaced positive values get a log axis if the largest is this many times the smallest.
_LOG_SPAN = 30


def write_sweep_figures(results: ResultFiles) -> list[Path]:
    """Write sweep-CLASSIFIER.pdf and .png into the experiment's folder, and return the paths."""
    plots = zip(sweep_plots(results), sweep_stems(results), strict=True)
    return [path for plot, stem in plots for path in save_figure(plot.draw(), stem)]


def sweep_stems(results: ResultFiles) -> list[Path]:
    return file_stems(results.folder, (plot.name for plot in sweep_plots(results)))


def sweep_plots(results: ResultFiles, metric: str = "accuracy") -> Iterator[Plot]:
    """A figure for each classifier.

    Of several swept names, the one with the most values runs along the axis, and each
    combination of the others gets a figure.
    """
    for own in by_classifier(results):
        if not own[0].point:
            continue
        classifier = own[0].classifier
        counts = {name: len({value_label(c.point[name]) for c in own}) for name in own[0].point}
        along = max(counts, key=counts.__getitem__)
        axis = _axis_name(results, along)
        figures: dict[str, list[Comparison]] = {}
        for comparison in own:
            others = {name: value for name, value in comparison.point.items() if name != along}
            figures.setdefault(point_label(others), []).append(comparison)
        for fixed, points in figures.items():
            scope = with_classifier(classifier) + (f" at {fixed}" if fixed else "")
            caption = f"Mean {METRIC_NAMES[metric]}{scope} by {axis}; {protocol(results)}."
            draw = partial(_figure, results, points, along, metric, caption)
            yield Plot(f"sweep {classifier} {fixed}", caption, draw)


def _axis_name(results: ResultFiles, along: str) -> str:
    """Such as "labeled ratio", or "st-dp's percent" for a parameter that one algorithm has."""
    if along in SETTINGS:
        return setting_name(along)
    owners = [entry["name"] for entry in results.config["algorithms"] if along in entry["params"]]
    return f"{owners[0]}'s {along}" if len(owners) == 1 else along


@figure_style()
def _figure(
    results: ResultFiles, points: list[Comparison], along: str, metric: str, title: str
) -> Figure:
    datasets = figure_labels(points[0].datasets, 32)
    algorithms = figure_labels(points[0].algorithms)
    repeats = results.config["repeats"]
    values = [comparison.point[along] for comparison in points]
    means = np.stack([comparison.means(metric) for comparison in points])
    sds = np.stack([c.repeat_sds(metric) if repeats > 1 else c.fold_sds(metric) for c in points])
    ends = np.clip([means - sds, means + sds], -100 if metric == "kappa" else 0, 100)
    columns = 2 if len(datasets) == 4 else min(len(datasets), max(3, math.isqrt(len(datasets))))
    rows = math.ceil(len(datasets) / columns)
    width = max(3.1 * columns, 5.5)
    in_a_line = max(1, int(width / (0.7 + 0.07 * max(map(len, algorithms)))))
    figure = new_figure(width, 2.4 * rows + 1 + 0.2 * math.ceil(len(algorithms) / in_a_line))
    for place, dataset in enumerate(datasets):
        axes = figure.add_subplot(rows, columns, place + 1, title=textwrap.fill(dataset, 32))
        axes.set_xlabel(figure_text(_axis_name(results, along)))
        _panel(axes, along, values, means[:, place], ends[:, :, place])
        if place % columns == 0:
            axes.set_ylabel(f"{METRIC_NAMES[metric]} (%)")
    between = f"the means of {repeats} repeats" if repeats > 1 else "the folds"
    gaps = " Gaps: a fit failed." * any(comparison.failed for comparison in points)
    figure.suptitle(textwrap.fill(figure_text(title, 200), int(13 * width)), fontsize="medium")
    # Handles and labels are passed, or matplotlib would drop a name that starts with "_".
    figure.legend(
        figure.axes[0].get_legend_handles_labels()[0],
        algorithms,
        title=f"Spread: ± 1 SD between {between}.{gaps}",
        loc="outside lower center",
        ncols=in_a_line,
    )
    return figure


def _panel(axes: Axes, along: str, values: list[Any], means: Floats, ends: Floats) -> None:
    """`means` is `values` by algorithms, and `ends` the low and the high end of their spreads."""
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.ticklabel_format(axis="y", useOffset=False)
    count = means.shape[1]
    if len(values) > 1 and all(type(value) in (int, float) for value in values):
        order = np.argsort(values)
        x = np.asarray(values, float)[order]
        for place in range(count):
            low, high = ends[:, order, place]
            style = series_style(place)
            shade = min(0.18, 0.7 / count)
            axes.fill_between(x, low, high, color=style["color"], alpha=shade, lw=0)
            axes.plot(x, means[order, place], label="algorithm", **style)
        _number_axis(axes, x, as_percent=along in SHARES)
        return
    # Words have no order, so no line joins them.
    for place in range(count):
        x = np.arange(len(values)) + 0.6 * ((place + 0.5) / count - 0.5)
        style = series_style(place) | {"linestyle": "none"}
        reach = np.abs(ends[:, :, place] - means[:, place])
        axes.errorbar(x, means[:, place], reach, label="algorithm", **style)
    labels = figure_labels([value_label(value) for value in values], 20)
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 30 else {}
    axes.set_xticks(range(len(values)), labels, **slanted)
    axes.set_xlim(-0.5, len(values) - 0.5)


def _number_axis(axes: Axes, x: Floats, as_percent: bool) -> None:
    steps = np.diff(x)
    if x[0] > 0 and x[-1] >= _LOG_SPAN * x[0] and steps.max() > 3 * steps.min():
        axes.set_xscale("log")
        # The default labels are mathtext, which the style turns off.
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif (x == x.round()).all():
        axes.locator_params(axis="x", integer=True)
    if as_percent:
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    # A panel whose fits all failed still spans the sweep.
    axes.update_datalim([(x[0], 0), (x[-1], 0)], updatey=False)
    axes.autoscale_view()
