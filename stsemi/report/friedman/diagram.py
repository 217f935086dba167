"""Diagrams of mean ranks: one row per method, or Demšar's (2006) critical-difference diagram."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stsemi.files import InputFile, check_outputs
from stsemi.report.figure_style import (
    COLOURS,
    COLUMN,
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

#: In inches: the height of a method's row, and the width of a group's vertical bar.
_ROW_INCHES, _GROUP_INCHES = 0.2, 0.13
#: The distance between two bars of Demšar's diagram, in rows.
_BAR_ROWS = 0.6


def diagram_plot(test: Ranking, classic: bool = False, scope: str = "") -> Plot:
    """The diagram with its caption. `scope` replaces the test's title there."""
    key = " ".join(_key(test, classic))
    caption = f"Mean ranks by {test.metric_name}{scope or f', {test.scores.display_title}'}. {key}"
    name = f"{'demsar' if classic else 'cd'} {test.scores.label}"
    return Plot(name, caption, partial(diagram, test, classic))


@figure_style()
def diagram(test: Ranking, classic: bool = False) -> Figure:
    """The diagram, with its title above and its key below."""
    labels = figure_labels([test.display_name(name) for name in test.mean_ranks], 28)
    figure = (_classic_figure if classic else _row_figure)(test, labels)
    width, height = figure.get_size_inches()
    source, metric = figure_text(test.scores.display_title, 60), figure_text(test.metric_name, 25)
    title = textwrap.wrap(f"{source}: mean rank by {metric}", int(12 * width))
    key = [line for text in _key(test, classic) for line in textwrap.wrap(text, int(16 * width))]
    figure.set_figheight(height + 0.17 * len(title) + 0.14 * len(key))
    figure.suptitle("\n".join(title), fontsize=10)
    figure.supxlabel("\n".join(key), fontsize=8)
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


def _rank_ticks(k: int) -> list[float]:
    ticks = MaxNLocator(12, integer=True, steps=[1, 2, 5]).tick_values(1, k)
    return [1, *(tick for tick in ticks if 1 < tick <= k)]


# One row per method


def _row_figure(test: Ranking, labels: list[str]) -> Figure:
    """A dot at each method's mean rank, the best at the top, and the groups to the right."""
    names, ranks = list(test.mean_ranks), list(test.mean_ranks.values())
    k, control = len(names), test.options.control
    members_by_group = _groups(test) if control is None else []
    widths = [min(1.7 + 0.08 * k, 4)]
    if members_by_group:
        widths.append(_GROUP_INCHES * (len(members_by_group) + 1))
    label_width = 0.6 + 0.07 * max(map(len, labels))
    figure = new_figure(max(COLUMN, label_width + sum(widths)), 0.65 + _ROW_INCHES * k)
    [[axes, *beside]] = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)
    margin = 0.04 * (k - 1)
    axes.set(xlim=(1 - margin, k + margin), ylim=(k - 0.5, -0.5), xticks=_rank_ticks(k))
    axes.set_xlabel("mean rank (1 is the best)")
    axes.set_yticks(range(k), labels)
    typeset(axes.get_yticklabels(), labels)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    values = axes.secondary_yaxis("right")
    values.set_yticks(range(k), [f"{rank:.2f}" for rank in ranks])
    for side, spine in [(axes, "left"), (values, "right")]:
        side.tick_params(axis="y", length=0)
        side.spines[spine].set_visible(False)
    hollow = {pair.second for pair in test.pairs if pair.first == control and not pair.better}
    for row, (name, rank) in enumerate(test.mean_ranks.items()):
        marker, colour = ("D", "black") if name == control else ("o", COLOURS[0])
        fill = "white" if name in hollow else colour
        axes.plot(rank, row, marker, color=colour, markerfacecolor=fill, markersize=5.5, gid="rank")
    if control is not None:
        axes.axvline(test.mean_ranks[control], color="0.4", linestyle="--", lw=0.8, zorder=1)
        axes.get_yticklabels()[names.index(control)].set_fontweight("bold")
    if members_by_group:
        _vertical_bars(beside[0], members_by_group, k)
    return figure


def _groups(test: Ranking) -> list[list[int]]:
    """The groups of the pairwise tests, as positions in the ranking."""
    names = list(test.mean_ranks)
    return [[names.index(name) for name in group] for group in test.groups()]


def _vertical_bars(axes: Axes, members_by_group: list[list[int]], k: int) -> None:
    """A bar for each group, with a dot in the row of each member."""
    axes.set(xlim=(-1, len(members_by_group)), ylim=(k - 0.5, -0.5))
    axes.set_axis_off()
    axes.hlines(range(k), *axes.get_xlim(), color="0.92", linewidth=0.8, zorder=1)
    for x, members in enumerate(members_by_group):
        for start, end in pairwise(members):
            line, width = ("-", 1.8) if end == start + 1 else (":", 1)
            axes.plot([x, x], [start, end], line, color="0.25", linewidth=width)
        axes.plot([x] * len(members), members, "o", color="0.25", markersize=4, gid="members")


# Demšar's diagram


def _classic_figure(test: Ranking, labels: list[str]) -> Figure:
    """A line leads from each method's mean rank to its name, and a bar joins each group."""
    ranks, members_by_group = list(test.mean_ranks.values()), _classic_groups(test)
    k = len(ranks)
    # Heights are in rows, counted down from the axis.
    left_half = (k + 1) // 2
    first_label = 1.2 + _BAR_ROWS * len(members_by_group)
    height = first_label + left_half
    width = 7 + 0.15 * max(0, max(map(len, labels)) - 18)  # long labels must not squeeze the axis
    figure = new_figure(width, 0.5 + _ROW_INCHES * (height + 1.5))
    above, axes = figure.subplots(2, sharex=True, height_ratios=[1.5, height])
    margin = 0.05 * (k - 1)
    axes.set(xlim=(1 - margin, k + margin), ylim=(height, 0), xticks=_rank_ticks(k), yticks=[])
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, k))
    for position, (name, rank) in enumerate(test.mean_ranks.items()):
        left, is_control = position < left_half, name == test.options.control
        y = first_label + (position if left else k - 1 - position)
        edge = 1 - margin if left else k + margin
        axes.plot([rank, rank, edge], [0, y, y], c="0.25", lw=1.8 if is_control else 0.8)
        axes.annotate(
            f"{labels[position]} ({rank:.2f})",
            (edge, y),
            xytext=(-4 if left else 4, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            fontweight="bold" if is_control else "normal",
            annotation_clip=False,
        )
    typeset(axes.texts, labels)
    for row, members in enumerate(members_by_group):
        start, end = ranks[members[0]], ranks[members[-1]]
        overhang = max(0, margin / 2 - (end - start)) / 2  # equal ranks also get a visible bar
        ends, y = [start - overhang, end + overhang], 0.7 + _BAR_ROWS * row
        axes.plot(ends, [y, y], color="black", linewidth=3, solid_capstyle="butt", gid="bar")
    _ruler(above, _distance(test), k)
    return figure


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
    """Draw the critical difference, cut off at the end of the axis of ranks."""
    axes.set_axis_off()
    axes.set_ylim(0, 1)
    end, marker = (1 + distance, "|") if 1 + distance <= k else (k, "")
    axes.plot([1, end], [0.1, 0.1], c="black", marker=marker, markersize=6, clip_on=False)
    axes.text((1 + end) / 2, 0.3, f"CD = {distance:.2f}", ha="center", va="bottom")


# The key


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
    if not members_by_group:
        key = "All pairs differ" if control is None else "All differ from the control, in bold"
    elif control is None:
        key = f"{'Joined by a bar' if classic else 'Dots on one bar'}: no significant difference"
    else:
        key = "Joined by a bar" if classic else "Hollow dots"
        key += ": no significant difference from the control, in bold"
    lines = [f"{key} ({how})."]
    if classic and test.unit == "folds":
        lines.append("Folds share training rows, so a test over them overstates the evidence.")
    if not (classic or test.can_be_significant(len(test.pairs))):
        lines.append("So few data sets cannot separate any pair, whatever the scores.")
    if control is None and any(group[-1] - group[0] >= len(group) for group in members_by_group):
        lines.append("A dotted stretch passes methods that are not in the group.")
    return lines
