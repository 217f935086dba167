"""Figures of scores: line plots and heat maps of a sweep, and dot plots of each method's gain."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from stsemi.arrays import Floats
from stsemi.experiment.metrics import TIME
from stsemi.experiment.result_files import ResultFiles
from stsemi.report.experiment import (
    Comparison,
    by_classifier,
    comparisons,
    point_label,
    value_label,
)
from stsemi.report.extra_tables import sorted_gains
from stsemi.report.figure_style import (
    COLOURS,
    Plot,
    add_legend,
    figure_labels,
    figure_style,
    figure_text,
    file_stems,
    method_styles,
    new_figure,
    panel_figure,
    save_plots,
    typeset,
)
from stsemi.report.wording import (
    PERCENT_SETTINGS,
    View,
    capitalize,
    format_point,
    gain_name,
    listed,
    protocol,
    scope,
    setting_name,
    sweep_notes,
)

#: More bands than this merge into gray, so none is drawn. With a control, only its band is.
_MAX_SD_BANDS = 3
#: Unevenly spaced positive values get a log axis if the largest is this many times the smallest.
_LOG_SPAN = 30


def write_sweep_figures(results: ResultFiles) -> list[Path]:
    """Write `sweep_plots` as PDF and PNG into the experiment's folder, and return the paths."""
    return save_plots(sweep_plots(results), sweep_stems(results))


def sweep_stems(results: ResultFiles) -> list[Path]:
    return file_stems(results.folder, (plot.name for plot in sweep_plots(results)))


def sweep_plots(results: ResultFiles, view: View | None = None) -> Iterator[Plot]:
    """For each classifier, figures of the mean over the data sets and with a panel for each.

    The swept name with the most values runs along the axis, and the second one up a heat map. Each
    combination of the others gets figures of its own.
    """
    view = view or View()
    for own in by_classifier(results):
        names = sorted(own[0].point, key=lambda name: -len(_values(own, name)))
        for mean in [True, False] if len(own[0].datasets) > 1 else [False]:
            for points in _group_by_fixed(own, names[:2]) if len(names) > 1 else ():
                for name in points[0].algorithms:
                    if all(points[0].varies(name, along) for along in names[:2]):
                        draw = partial(_heat_maps, points, names[:2], name, view.metric, mean)
                        yield Plot(*_name_and_caption(points, names[:2], view, mean, name), draw)
            for points in _group_by_fixed(own, names[:1]) if names else ():
                draw = partial(_lines, points, names[0], view, mean)
                yield Plot(*_name_and_caption(points, names[:1], view, mean), draw)


def _values(points: list[Comparison], name: str) -> list[Any]:
    return list({value_label(c.point[name]): c.point[name] for c in points}.values())


def _fixed_label(comparison: Comparison, free: list[str]) -> str:
    return point_label({name: v for name, v in comparison.point.items() if name not in free})


def _group_by_fixed(points: list[Comparison], free: list[str]) -> list[list[Comparison]]:
    """The points in sets that differ only in the `free` names."""
    slices: dict[str, list[Comparison]] = {}
    for comparison in points:
        slices.setdefault(_fixed_label(comparison, free), []).append(comparison)
    return list(slices.values())


def _name_and_caption(
    points: list[Comparison], free: list[str], view: View, mean: bool, algorithm: str = ""
) -> tuple[str, str]:
    """The name and caption of a figure of lines, or of one algorithm's heat map."""
    first, results = points[0], points[0].results
    whose = f" of {first.display_name(algorithm)}" if algorithm else ""
    over = f", averaged over {len(first.datasets)} data sets" if mean else ""
    axes = listed([setting_name(first, name, algorithm) for name in free])
    sentences = [
        f"Mean {results.metric(view.metric).label}{whose}{scope(first, *free)} by {axes}{over}; "
        f"{protocol(results)}."
    ]
    if not algorithm and (with_band := _with_sd_band(first, view, mean)):
        repeats = results.config["repeats"]
        between = f"the means of {repeats} repeats" if repeats > 1 else "the folds"
        whose = f" of {first.display_name(with_band[0])}" if with_band != first.algorithms else ""
        sentences += [
            f"Spread{whose}: ± 1 SD between {'the draws' if results.is_transductive else between}."
        ]
    if any(c.failed for c in points):
        sentences.append("Gaps: a fit failed.")
    sentences += sweep_notes(first)
    kind = ("heat" if algorithm else "sweep") + (" mean" if mean else "")
    return f"{kind} {first.classifier} {algorithm} {_fixed_label(first, free)}", " ".join(sentences)


def _with_sd_band(comparison: Comparison, view: View, mean: bool) -> list[str]:
    names = [] if mean or view.metric == TIME else comparison.algorithms
    if view.control in names:
        return [view.control]
    return names if len(names) <= _MAX_SD_BANDS else []


def _means(points: list[Comparison], metric: str, mean: bool) -> tuple[list[str], Floats]:
    """The panels' titles, and the scores as points by panels by algorithms."""
    means = np.stack([comparison.means(metric) for comparison in points])
    return ([""], means.mean(axis=1, keepdims=True)) if mean else (points[0].datasets, means)


@figure_style()
def _lines(points: list[Comparison], along: str, view: View, mean: bool) -> Figure:
    first, metric = points[0], view.metric
    titles, means = _means(points, metric, mean)
    repeated = first.results.config["repeats"] > 1
    sds = np.stack([c.repeat_sds(metric) if repeated else c.fold_sds(metric) for c in points])
    with_band = np.isin(first.algorithms, _with_sd_band(first, view, mean))
    sds = np.where(with_band, sds[:, : len(titles)], np.nan)
    measure = first.results.metric(metric)
    bounds = np.clip([means - sds, means + sds], *measure.limits)
    styles = method_styles(first, view)
    names = list(map(first.display_name, styles))
    figure = panel_figure(titles, setting_name(first, along), measure.heading, names)
    values = [comparison.point[along] for comparison in points]
    for index, axes in enumerate(figure.axes):
        _panel(axes, along, values, means[:, index], bounds[:, :, index], list(styles.values()))
    add_legend(figure, first, styles)
    return figure


def _panel(
    axes: Axes, along: str, values: list[Any], means: Floats, bounds: Floats, styles: list[Any]
) -> None:
    """`means` is `values` by algorithms, and `bounds` the lower and upper ends of their bands."""
    if len(values) > 1 and all(type(value) in (int, float) for value in values):
        order = np.argsort(values)
        x = np.asarray(values, float)[order]
        for index, style in enumerate(styles):
            axes.fill_between(x, *bounds[:, order, index], color=style["color"], alpha=0.1, lw=0)
            axes.plot(x, means[order, index], **style)
        _number_axis(axes, x, as_percent=along in PERCENT_SETTINGS)
        return
    # Categories have no order, so no line joins them.
    for index, style in enumerate(styles):
        x = np.arange(len(values)) + 0.6 * ((index + 0.5) / len(styles) - 0.5)
        errors = np.abs(bounds[:, :, index] - means[:, index])
        axes.errorbar(x, means[:, index], errors, **style | {"linestyle": "none"})
    _category_axis(axes, along, values)


def _ticks(name: str, values: list[Any]) -> list[str]:
    return figure_labels([format_point({name: value}) for value in values], 20)


def _category_axis(axes: Axes, along: str, values: list[Any]) -> None:
    labels = _ticks(along, values)
    slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, labels)) > 20 else {}
    axes.set_xticks(range(len(values)), labels, **slanted)
    axes.set_xlim(-0.5, len(values) - 0.5)


@figure_style()
def _heat_maps(
    points: list[Comparison], names: list[str], algorithm: str, metric: str, mean: bool
) -> Figure:
    """Each panel has its own scale of colors, as data sets differ more than settings do."""
    first, (across, up) = points[0], names
    measure = first.results.metric(metric)
    titles, means = _means(points, metric, mean)
    columns, rows = (_values(points, name) for name in names)
    grids = np.full((len(titles), len(rows), len(columns)), np.nan)
    for comparison, scores in zip(points, means, strict=True):
        row, column = rows.index(comparison.point[up]), columns.index(comparison.point[across])
        grids[:, row, column] = scores[:, first.algorithms.index(algorithm)]
    figure = panel_figure(titles, *(setting_name(first, name, algorithm) for name in names))
    for axes, grid in zip(list(figure.axes), grids, strict=True):
        shade = Normalize()
        cells = axes.pcolormesh(range(len(columns)), range(len(rows)), grid, norm=shade)
        _category_axis(axes, across, columns)
        axes.set_yticks(range(len(rows)), _ticks(up, rows))
        figure.colorbar(cells, label=measure.heading if len(titles) == 1 else "")
        for row, column in np.argwhere(~np.isnan(grid)) if len(titles) * len(columns) < 8 else ():
            colour = "black" if shade(value := grid[row, column]) > 0.6 else "white"
            text = f"{value:.1f}" if measure.is_percent else measure.format(value)
            axes.text(column, row, text, c=colour, size=7, ha="center", va="center")
    return figure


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


def gain_plots(results: ResultFiles, metric: str) -> Iterator[Plot]:
    measure = results.metric(metric)
    for comparison in comparisons(results):
        if (baseline := comparison.baseline) and len(comparison.algorithms) > 1:
            gains = sorted_gains(comparison, baseline, metric)
            what = gain_name(measure, comparison.display_name(baseline))
            names: list[str] = [comparison.display_name(name) for name in gains.columns]
            draw = partial(
                _gain_figure, gains, names, f"{what} (points)" if measure.is_percent else what
            )
            name = f"gain dots {comparison.classifier} {point_label(comparison.point)}"
            yield Plot(name, f"{capitalize(what)}{scope(comparison)}.", draw)


@figure_style()
def _gain_figure(gains: pd.DataFrame, names: list[str], axis: str) -> Figure:
    """A line of dots for each column. As in the tables, there is no mean if a gain is missing."""
    figure = new_figure(6, 1.2 + 0.25 * gains.shape[1])
    axes = figure.add_subplot(xlabel=figure_text(axis, 80))
    positions = range(gains.shape[1])
    axes.axvline(0, color="0.6", linewidth=0.8)
    each = (gains.to_numpy().ravel(), [*positions] * len(gains))
    axes.plot(*each, "o", color=COLOURS[0], alpha=0.5, mew=0, label="one data set")
    axes.plot(
        gains.mean(skipna=False), positions, "|", color=COLOURS[1], ms=12, mew=2, label="mean"
    )
    axes.set_yticks(positions, labels := figure_labels(names))
    typeset(axes.get_yticklabels(), labels)
    axes.set_ylim(len(positions) - 0.5, -0.5)
    figure.legend(loc="outside lower center", ncols=2)
    return figure
