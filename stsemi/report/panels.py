"""Figures of several panels, and how each method looks in every one of them."""

import math
import textwrap
from collections.abc import Collection, Sequence
from typing import Any
from zlib import crc32

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from stsemi.report.comparisons import Comparison
from stsemi.report.style import LINES, MARKERS, figure_labels, figure_text, new_figure, typeset
from stsemi.report.view import View

#: The colours of the methods that most comparisons have.
_USUAL = {
    "supervised": "#000000",
    "st-dp": "#0072B2",
    "st-dp-cew": "#009E73",
    "self-training": "#B8860B",
    "setred": "#56B4E9",
    "tri-training": "#CC79A7",
    "st-fcm": "#8C510A",
    "st-de": "#7FBC41",
    "st-dp-nf": "#1B2A7B",
    "st-opf": "#E6C229",
    "co-forest": "#1B5E20",
    "democratic": "#A99BE0",
    "label-spreading": "#FB9A99",
    "auto": "#882255",
    "all-labels": "#999999",
}
#: For any other method. Markers and dashes tell all apart without colour.
_OTHER = ("#E31A1C", "#7B2FBE", "#FF7F00", "#00B5AD", "#F020C0")
_COLOURS = (*_USUAL.values(), *_OTHER)
#: In inches: one column of a page, and both.
COLUMN, PAGE = 3.4, 7.0


def method_styles(comparison: Comparison, view: View) -> dict[str, dict[str, Any]]:
    """Each algorithm's keywords for `Axes.plot`. The control's line is heavy, and on top."""
    places = _places({*comparison.results.names("algorithms"), *view.cast})
    heavy = {"linestyle": "-", "linewidth": 2.4, "markersize": 6, "zorder": 3}
    return {
        name: {
            "color": _COLOURS[places[name] % len(_COLOURS)],
            "marker": MARKERS[places[name] % len(MARKERS)],
            "linestyle": LINES[places[name] % len(LINES)],
            "linewidth": 1.1,
            "markersize": 3.5,
        }
        | (heavy if name == view.control else {})
        for name in comparison.algorithms
    }


def _places(names: Collection[str]) -> dict[str, int]:
    """A name decides its own place, so that it keeps it beside other methods, unless two clash."""
    places = {name: place for place, name in enumerate(_USUAL) if name in names}
    for name in sorted(set(names) - set(places)):
        start = crc32(name.encode())
        own = [len(_USUAL) + (start + step) % len(_OTHER) for step in range(len(_OTHER))]
        places[name] = next(p for p in [*own, *range(len(names))] if p not in places.values())
    return places


def panel_figure(titles: Sequence[str], x: str, y: str, legend: Sequence[str] = ()) -> Figure:
    """Empty panels with these titles and axes, and room for the names in `legend`."""
    count = len(titles)
    columns = 2 if count == 4 else min(count, max(3 + (count > 6), math.isqrt(count)))
    rows = math.ceil(count / columns)
    width = max(PAGE, 1.75 * columns) if count > 1 or len(legend) > 6 else COLUMN
    height = min(3.2, 0.62 * width / columns + 0.5) * rows
    figure = new_figure(width, height + 0.18 * math.ceil(len(legend) / _in_a_line(width, legend)))
    letters = int(12 * width / columns)
    for place, title in enumerate(figure_labels(titles, 2 * letters)):
        axes = figure.add_subplot(rows, columns, place + 1, title=textwrap.fill(title, letters))
        if place >= count - columns:
            axes.set_xlabel(textwrap.fill(figure_text(x), letters))
        if place % columns == 0:
            axes.set_ylabel(textwrap.fill(figure_text(y, 60), int(11 * height / rows)))
    return figure


def add_legend(figure: Figure, comparison: Comparison, styles: dict[str, dict[str, Any]]) -> None:
    """Name the methods below the panels, and rule these."""
    for axes in figure.axes:
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
        axes.ticklabel_format(axis="y", useOffset=False)
    names = [comparison.show(name) for name in styles]
    labels = figure_labels(names)
    # Handles and labels are passed, or matplotlib would drop a name that starts with "_".
    legend = figure.legend(
        [Line2D([], [], **style) for style in styles.values()],
        labels,
        loc="outside lower center",
        ncols=_in_a_line(figure.get_figwidth(), names),
        columnspacing=1.2,
        handlelength=2.6,
    )
    typeset(legend.get_texts(), labels)


def _in_a_line(width: float, names: Sequence[str]) -> int:
    return max(1, int(width / (0.6 + 0.065 * min(40, max(map(len, names), default=0)))))
