"""Learning curves and the filter's effect on the pseudo-labels, from the trace in rounds.csv.

Shares in the tables are ratios of mean counts, so large data sets weigh more. The curve of right
pseudo-labels leaves out the fits that have kept none.

A row counts each time it is proposed. `ebsa` and `sttsc` propose all unlabeled rows in every round,
so a row that they keep rejecting counts many times. `st-dp-nf` admits a rejected row one round
later, so its totals show almost no errors caught.
"""

import json
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from stsemi.experiment.metrics import BLANK
from stsemi.experiment.result_files import ResultFiles
from stsemi.report.document import TextTable, group_starts
from stsemi.report.experiment import Comparison, comparisons, point_label
from stsemi.report.wording import View, capitalize, protocol, scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stsemi.report.figure_style import Plot

_FIT = ["algorithm", "dataset", "repeat", "fold"]
_COUNTS = ["proposed", "proposed_wrong", "admitted", "admitted_wrong"]
_CURVES = {
    "accuracy": "test accuracy (%)",
    "right": "right pseudo-labels so far (%)",
    "size": "size of L, relative to its start",
    "balance": "largest class's share of L (%)",
}


def _traced(results: ResultFiles, by_dataset: bool) -> Iterator[tuple[Comparison, pd.DataFrame]]:
    """Each comparison's rounds. With `by_dataset`, only those with several sets and no sweep."""
    if results.rounds is None:
        return
    last = results.rounds.groupby("algorithm")["round"].transform("max")
    for comparison in comparisons(results):
        shown = not by_dataset or (len(comparison.datasets) > 1 and not comparison.point)
        if shown and len(rounds := comparison.rows_of(results.rounds[last > 0])):
            yield comparison, _net_of_withdrawals(rounds).sort_values("round")


def _net_of_withdrawals(rounds: pd.DataFrame) -> pd.DataFrame:
    """A pseudo-label that is withdrawn counts as rejected."""
    return rounds.assign(
        admitted=rounds.admitted - rounds.withdrawn,
        admitted_wrong=rounds.admitted_wrong - rounds.withdrawn_wrong,
    )


def filter_tables(results: ResultFiles, by_dataset: bool = False) -> list[TextTable]:
    """For each comparison, the mean counts per fit, over all data sets or for each."""
    tables = []
    for comparison, rounds in _traced(results, by_dataset):
        fits = rounds.groupby(_FIT).agg({"round": "max", **dict.fromkeys(_COUNTS, "sum")})
        means, rows = fits.groupby(["dataset", "algorithm"]).mean(), []
        for dataset in comparison.datasets if by_dataset else [""]:
            if by_dataset:
                own = means[means.index.get_level_values("dataset") == dataset].droplevel("dataset")
            else:
                own = _over_datasets(means, comparison, "algorithm")
            rows += [
                ([dataset] if by_dataset else [])
                + [comparison.display_name(name), *_filter_cells(own.T[name])]
                for name in comparison.algorithms
                if name in own.index
            ]
        tables.append(_filter_table(comparison, by_dataset, rows))
    return tables


def _over_datasets(means: pd.DataFrame, comparison: Comparison, *by: str) -> pd.DataFrame:
    """As in the tables of scores, there is no mean over fewer than all data sets."""
    groups = means.groupby(list(by))
    return groups.mean().where(groups.count() == len(comparison.datasets)).dropna(how="all")


def _filter_cells(fit: pd.Series) -> list[str]:
    def share(part: float, whole: float) -> str:
        return f"{100 * part / whole:z.1f}%" if whole else BLANK

    good, kept = fit.proposed - fit.proposed_wrong, fit.admitted - fit.admitted_wrong
    caught, lost = fit.proposed_wrong - fit.admitted_wrong, good - kept
    return [
        *(f"{fit[count]:,.1f}" for count in ("round", "proposed", "proposed_wrong")),
        f"{caught:z,.1f} ({share(caught, fit.proposed_wrong)})",
        f"{lost:z,.1f} ({share(lost, good)})",
        share(good, fit.proposed),
        share(kept, fit.admitted),
    ]


def _filter_table(comparison: Comparison, by_dataset: bool, rows: list[list[str]]) -> TextTable:
    labels = ["Data set", "Algorithm"] if by_dataset else ["Algorithm"]
    kind = "filter each" if by_dataset else "filter"
    counts = ["Rounds", "Proposed", "Wrong", "Errors caught", "Good rows lost"]
    return TextTable(
        f"Pseudo-labels in one fit{scope(comparison)}, averaged over the "
        f"{_fits(comparison, not by_dataset)}; {protocol(comparison.results)}.",
        [*labels, *counts, "Right if proposed", "Right if kept"],
        rows,
        [
            "Errors caught, good rows lost: the wrong and the right proposals that were rejected "
            "or withdrawn, with their share of the wrong and of the right ones.",
            "A row counts each time it is proposed, and in a committee once for each member. "
            "A rejected row that joins later is neither caught nor lost, unless it was proposed "
            "again.",
            "Shares are ratios of the mean counts.",
        ],
        label_columns=len(labels),
        rules=group_starts(rows) if by_dataset else (),
        name=f"{comparison.results.name} {kind} {_suffix(comparison)}",
    )


def _suffix(comparison: Comparison) -> str:
    return f"{comparison.classifier} {point_label(comparison.point)}"


def _fits(comparison: Comparison, pooled: bool) -> str:
    unit = "draws" if comparison.results.is_transductive else "folds"
    return f"{unit} and data sets" if pooled and len(comparison.datasets) > 1 else unit


def curves(rounds: pd.DataFrame) -> pd.DataFrame:
    """`_CURVES` by algorithm, data set and round, from `rounds` in their order.

    A fit that has ended keeps its last values, or late rounds would show only the slow fits.
    """
    fits = rounds.groupby(_FIT)
    counts = rounds.balance.map(lambda cell: list(json.loads(cell).values()))
    values = rounds.assign(
        right=100 - 100 * fits.admitted_wrong.cumsum() / fits.admitted.cumsum(),
        size=rounds.labeled / fits.labeled.transform("first"),
        balance=100 * counts.map(max) / counts.map(sum),
    ).set_index([*_FIT, "round"])
    found = {}
    for name, own in values[list(_CURVES)].groupby("algorithm"):
        wide = {key: own[key].unstack("round").ffill(axis="columns") for key in _CURVES}
        means = {key: grid.groupby("dataset").mean().unstack() for key, grid in wide.items()}
        found[name] = pd.DataFrame(means)
    return pd.concat(found, names=["algorithm"])


def trace_plots(results: ResultFiles, view: View, by_dataset: bool = False) -> Iterator["Plot"]:
    """For each comparison the four mean curves, or each curve with a panel per data set."""
    from stsemi.report.figure_style import Plot  # matplotlib is slow to import

    for comparison, rounds in _traced(results, by_dataset):
        each = curves(rounds)
        if by_dataset:
            own = {dataset: part.droplevel("dataset") for dataset, part in each.groupby("dataset")}
            figures = {
                key: (words, {d: own[d][key] for d in comparison.datasets if d in own})
                for key, words in _CURVES.items()
            }
        else:
            mean = _over_datasets(each, comparison, "algorithm", "round")
            # On some data sets a method may keep no pseudo-label, right or wrong.
            mean["right"] = each["right"].groupby(["algorithm", "round"]).mean()
            figures = {"": ("", {words: mean[key] for key, words in _CURVES.items()})}
        for key, (words, panels) in figures.items():
            caption = (
                f"{capitalize(words or 'self-labeling')} by round{scope(comparison)}, averaged "
                f"over the {_fits(comparison, not key)}; {protocol(results)}. A fit that has ended "
                "keeps its last value."
            )
            draw = partial(_figure, comparison, view, words, panels)
            yield Plot(f"trace {key} {_suffix(comparison)}", caption, draw)


def _figure(comparison: Comparison, view: View, y: str, panels: dict[str, pd.Series]) -> "Figure":
    from stsemi.report.figure_style import add_legend, figure_style, method_styles, panel_figure

    traced = {name for panel in panels.values() for name in panel.index.unique("algorithm")}
    styles = {name: s for name, s in method_styles(comparison, view).items() if name in traced}
    with figure_style():
        figure = panel_figure(
            list(panels), "round", y, [comparison.display_name(a) for a in styles]
        )
        for axes, panel in zip(figure.axes, panels.values(), strict=True):
            axes.locator_params(axis="x", integer=True)
            for name, line in panel.groupby("algorithm"):
                x = line.index.get_level_values("round")
                axes.plot(x, line, markevery=1 + len(x) // 10, **styles[str(name)])
        add_legend(figure, comparison, styles)
    return figure
