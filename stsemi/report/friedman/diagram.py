"""The critical-difference diagram, with the pairwise tests' decisions as its bars."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.optimize import isotonic_regression

from stsemi.arrays import Floats
from stsemi.files import check_outputs
from stsemi.report.friedman.ranking import Ranking
from stsemi.report.style import (
    COLOURS,
    figure_labels,
    figure_paths,
    figure_style,
    figure_text,
    file_stems,
    new_figure,
    save_figure,
)

#: Heights are in rows, counted down from the axis.
_ROW_INCHES = 0.2
_BAR_ROWS = 0.6
_STEM = {"color": "0.25", "linewidth": 0.8, "clip_on": False}


@figure_style()
def diagram(test: Ranking) -> Figure:
    """Each method hangs from its mean rank. A bar has a dot on each method of one group."""
    names, ranks = list(test.mean_ranks), np.array(list(test.mean_ranks.values()))
    k, groups = len(names), test.groups()
    lanes = _lanes(ranks)
    left_half = (k + 1) // 2
    first_label = 1.6 + _BAR_ROWS * len(groups)
    height = first_label + left_half
    places = [[names.index(name) for name in group] for group in groups]
    legend = _legend(test, gaps=any(group[-1] - group[0] >= len(group) for group in places))
    labels = figure_labels(names, 28)
    width = 7 + 0.15 * max(0, max(map(len, labels)) - 18)  # long labels must not squeeze the axis
    figure = new_figure(width, 1.3 + _ROW_INCHES * height + 0.15 * legend.count("\n"))
    axes = figure.add_subplot()
    margin = 0.05 * (k - 1)
    axes.set(xlim=(1 - margin, k + margin), ylim=(height, 0), yticks=[])
    axes.set_xticks([t for t in MaxNLocator(15, integer=True).tick_values(1, k) if 1 <= t <= k])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, k))
    metric = figure_text(test.metric_name, 25)
    axes.set_title(f"{figure_text(test.title, 60)}: mean rank by {metric}")
    for place, (name, rank, lane) in enumerate(zip(names, ranks, lanes, strict=True)):
        left = place < left_half
        y = first_label + (place if left else k - 1 - place)
        edge = 1 - margin if left else k + margin
        axes.plot([rank, lane, lane, edge], [0, 0.6, y, y], **_STEM)  # type: ignore[arg-type]
        axes.annotate(
            f"{labels[place]} ({rank:.2f})",
            (edge, y),
            xytext=(-4 if left else 4, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            fontweight="bold" if name == test.options.control else "normal",
            annotation_clip=False,
        )
    for row, members in enumerate(places):
        _bar(axes, lanes, members, 1.1 + _BAR_ROWS * row)
    figure.supxlabel(legend, fontsize=8)
    return figure


def save_diagrams(
    tests: Sequence[Ranking], folder: Path, inputs: Iterable[Path] = (), force: bool = False
) -> list[Path]:
    """Write each test's diagram as PDF and PNG, named after its title."""
    stems = file_stems(folder, (f"cd {test.title}" for test in tests))
    check_outputs(figure_paths(*stems), inputs, force=force, option="`diagrams`")
    for test, stem in zip(tests, stems, strict=True):
        save_figure(diagram(test), stem)
    return figure_paths(*stems)


def _lanes(ranks: Floats) -> Floats:
    """The nearest positions that keep the stems apart, even those of equal rank."""
    steps = np.arange(len(ranks)) * min(0.03 * (len(ranks) - 1), 0.7)
    return np.clip(isotonic_regression(ranks - steps).x, 1, len(ranks) - steps[-1]) + steps


def _bar(axes: Axes, lanes: Floats, members: list[int], y: float) -> None:
    for start, end in pairwise(members):
        solid = end == start + 1
        line, width = ("-", 2.5) if solid else (":", 1.2)
        axes.plot(lanes[[start, end]], [y, y], line, color=COLOURS[0], linewidth=width)
    axes.plot(lanes[members], [y] * len(members), "o", color=COLOURS[0], gid="members")


def _legend(test: Ranking, gaps: bool) -> str:
    name, blocks = ("corrected t-test", "folds") if test.over_folds else ("Wilcoxon", "data sets")
    name = "Friedman" if test.gated else name + " with Holm" * (len(test.pairs) > 1)
    key = "Dots on one bar: no difference shown" if test.groups() else "All compared pairs differ"
    lines = [f"{key} ({name}, α = {test.options.alpha:g}, {test.n_paired} {blocks})."]
    if not test.could_separate(len(test.pairs)):
        lines.append("So few data sets cannot separate any pair, whatever the scores.")
    if gaps:
        lines.append("A dotted stretch passes methods that are not in the group.")
    if test.options.control is not None:
        lines.append("Methods were compared with the control (bold) only.")
    return "\n".join(lines)
