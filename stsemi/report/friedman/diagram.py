"""Critical-difference diagrams, with bars from the pairwise tests or as in Demšar (2006)."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.optimize import isotonic_regression

from stsemi.arrays import Floats
from stsemi.files import InputFile, check_outputs
from stsemi.report.figure_style import (
    COLOURS,
    Plot,
    figure_labels,
    figure_paths,
    figure_style,
    figure_text,
    file_stems,
    new_figure,
    save_plots,
    typeset,
)
from stsemi.report.friedman.analysis import Ranking
from stsemi.stats.friedman import dunn_distance, groups, nemenyi_distance

#: Heights are in rows, counted down from the axis.
_ROW_INCHES = 0.2
_BAR_ROWS = 0.6


def diagram_plot(test: Ranking, classic: bool = False, scope: str = "") -> Plot:
    """The diagram with its caption. `scope` replaces the test's title there."""
    key = " ".join(_key(test, classic))
    caption = f"Mean ranks by {test.metric_name}{scope or f', {test.title}'}. {key}"
    name = f"{'demsar' if classic else 'cd'} {test.scores.label}"
    return Plot(name, caption, partial(diagram, test, classic))


@figure_style()
def diagram(test: Ranking, classic: bool = False) -> Figure:
    """A line leads from each method's mean rank to its name, and a bar joins each group."""
    names, ranks = list(test.mean_ranks), np.array(list(test.mean_ranks.values()))
    k, control = len(names), test.options.control
    members_by_group = _classic_groups(test) if classic else _groups(test)
    stems_x = ranks if classic else _stem_positions(ranks)
    left_half = (k + 1) // 2
    first_label = 1.6 + _BAR_ROWS * len(members_by_group)
    height = first_label + left_half
    legend = "\n".join(_key(test, classic))
    labels = figure_labels([test.display_name(name) for name in names], 28)
    width = 7 + 0.15 * max(0, max(map(len, labels)) - 18)  # long labels must not squeeze the axis
    figure = new_figure(
        width, 1.0 + _ROW_INCHES * (height + 2 * classic) + 0.15 * legend.count("\n")
    )
    axes = figure.add_subplot()
    margin = 0.05 * (k - 1)
    axes.set(xlim=(1 - margin, k + margin), ylim=(height, 0), yticks=[])
    axes.set_xticks([t for t in MaxNLocator(15, integer=True).tick_values(1, k) if 1 <= t <= k])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, k))
    metric = figure_text(test.metric_name, 25)
    figure.suptitle(f"{figure_text(test.title, 60)}: mean rank by {metric}", fontsize=10)
    for position, (name, rank, stem_x) in enumerate(zip(names, ranks, stems_x, strict=True)):
        left = position < left_half
        y = first_label + (position if left else k - 1 - position)
        edge = 1 - margin if left else k + margin
        width = 1.8 if name == control else 0.8
        axes.plot([rank, stem_x, stem_x, edge], [0, 0.6, y, y], c="0.25", lw=width, clip_on=False)
        axes.annotate(
            f"{labels[position]} ({rank:.2f})",
            (edge, y),
            xytext=(-4 if left else 4, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            fontweight="bold" if name == control else "normal",
            annotation_clip=False,
        )
    typeset(axes.texts, labels)
    for row, members in enumerate(members_by_group):
        y = 1.1 + _BAR_ROWS * row
        if classic:
            axes.plot(ranks[[members[0], members[-1]]], [y, y], color="black", linewidth=3)
        else:
            _bar(axes, stems_x, members, y)
    if classic:
        _ruler(axes, _distance(test), k)
    figure.supxlabel(legend, fontsize=8)
    return figure


def save_diagrams(
    tests: Sequence[Ranking],
    folder: Path,
    inputs: Iterable[InputFile] = (),
    force: bool = False,
    classic: bool = False,
    titles: bool = True,
) -> list[Path]:
    """Write each test's diagram as PDF and PNG, named after its title."""
    stems = file_stems(folder, (f"{'demsar' if classic else 'cd'} {t.title}" for t in tests))
    writer = check_outputs(
        figure_paths(*stems), inputs, writer="friedman", force=force, option="`diagrams`"
    )
    return save_plots((diagram_plot(test, classic) for test in tests), stems, titles, writer)


def _groups(test: Ranking) -> list[list[int]]:
    """The groups, as positions in the ranking. With a control there is at most one."""
    names = list(test.mean_ranks)
    members_by_group = [[names.index(name) for name in group] for group in test.groups()]
    if test.options.control is None or not members_by_group:
        return members_by_group
    return [sorted({position for group in members_by_group for position in group})]


def _distance(test: Ranking) -> float:
    critical = nemenyi_distance if test.options.control is None else dunn_distance
    return critical(test.n_blocks, len(test.mean_ranks), test.options.alpha)


def _classic_groups(test: Ranking) -> list[list[int]]:
    ranks = np.array(list(test.mean_ranks.values()))
    not_different = (abs(ranks - ranks[:, None]) < _distance(test)) | test.omnibus_not_significant
    if (control := test.options.control) is None:
        return [list(group) for group in groups(not_different)]
    near = np.flatnonzero(not_different[list(test.mean_ranks).index(control)]).tolist()
    return [near] if len(near) > 1 else []


def _ruler(axes: Axes, distance: float, k: int) -> None:
    """Draw the critical difference above the axis, cut off at the end of the axis."""
    end, marker = (1 + distance, "|") if 1 + distance <= k else (k, "")
    axes.plot([1, end], [-1.9, -1.9], c="black", marker=marker, markersize=6, clip_on=False)
    axes.text((1 + end) / 2, -2.1, f"CD = {distance:.2f}", ha="center", va="bottom")


def _stem_positions(ranks: Floats) -> Floats:
    """The nearest positions that keep the stems apart, even those of equal rank."""
    steps = np.arange(len(ranks)) * min(0.03 * (len(ranks) - 1), 0.7)
    return np.clip(isotonic_regression(ranks - steps).x, 1, len(ranks) - steps[-1]) + steps


def _bar(axes: Axes, stems_x: Floats, members: list[int], y: float) -> None:
    for start, end in pairwise(members):
        solid = end == start + 1
        line, width = ("-", 2.5) if solid else (":", 1.2)
        axes.plot(stems_x[[start, end]], [y, y], line, color=COLOURS[0], linewidth=width)
    axes.plot(stems_x[members], [y] * len(members), "o", color=COLOURS[0], gid="members")


def _key(test: Ranking, classic: bool) -> list[str]:
    control = test.options.control
    name = test.t_test if test.over_folds else "Wilcoxon"
    if len(test.pairs) > 1:
        name += f" with {test.correction_name}"
    if classic:
        name = "Nemenyi" if control is None else "Bonferroni–Dunn"
    how = f"{'Friedman' if test.omnibus_not_significant else name}, α = {test.options.alpha:g}"
    how += f", {test.n_blocks if classic else test.n_paired} {test.unit}"
    members_by_group = _classic_groups(test) if classic else _groups(test)
    key = f"{'Joined by a bar' if classic else 'Dots on one bar'}: no significant difference"
    if control is not None:
        key += " from the control, in bold"
    apart = "All pairs differ" if control is None else "All differ from the control, in bold"
    lines = [f"{key if members_by_group else apart} ({how})."]
    if classic and test.unit == "folds":
        lines.append("Folds share training rows, so a test over them overstates the evidence.")
    if not (classic or test.can_be_significant(len(test.pairs))):
        lines.append("So few data sets cannot separate any pair, whatever the scores.")
    if any(group[-1] - group[0] >= len(group) for group in members_by_group):
        lines.append("A dotted stretch passes methods that are not in the group.")
    return lines
