"""What every layout of a score table has: marks for the best, published values and notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from stsemi.experiment.results import SETTINGS
from stsemi.report.comparisons import Comparison, algorithms_using, over_draws
from stsemi.report.experiment import Experiment
from stsemi.report.markup import TextTable
from stsemi.report.wording import BLANK, FAILED, NO_MERIT, TIME, difference, score

if TYPE_CHECKING:
    from stsemi.report.control import Standing


@dataclass(frozen=True)
class Grids:
    """A comparison's grids of data sets by algorithms."""

    comparison: Comparison
    metric: str
    means: pd.DataFrame
    sds: pd.DataFrame
    failed: pd.DataFrame
    printed: pd.DataFrame
    #: The share of U that each reading of ST-DP-CEW let into L.
    admitted: pd.DataFrame
    #: Where there is a control.
    standing: "Standing | None"

    def best(self, means: pd.Series) -> list[bool]:
        rivals = [] if self.metric == NO_MERIT else self.comparison.competitors
        return best_of(-means.round(1) if self.metric == TIME else means, rivals)

    def cells(self, means: pd.Series, failed: pd.Series, sds: pd.Series | None = None) -> list[str]:
        def cell(mean: float, sd: float) -> str:
            if self.metric == TIME and pd.notna(mean):
                return f"{mean:,.1f}"
            return score(mean) + ("" if pd.isna(sd) else f" ± {score(sd)}")

        each = zip(means, failed, [float("nan")] * len(means) if sds is None else sds, strict=True)
        return [FAILED if hole else cell(mean, sd) for mean, hole, sd in each]


def grids_of(
    results: Experiment, comparison: Comparison, metric: str, control: str | None = None
) -> Grids:
    means, standing = comparison.means(metric), None
    holes = [[(d, a) in comparison.failed for a in means.columns] for d in means.index]
    failed = pd.DataFrame(holes, means.index, means.columns, dtype=bool)
    # A paper's table of methods against a control is no place for one baseline's remarks.
    remarked = [] if control or metric == TIME else algorithms_using(results, "st-dp-cew")
    editing = [name for name in remarked if name in means.columns]
    admitted = comparison.means("pseudo_labeled")[editing] if editing else means[[]]
    if control in comparison.algorithms:
        from stsemi.report.control import Standing  # scipy.stats is slow to import

        standing = Standing(comparison, metric, control)
    return Grids(
        comparison,
        metric,
        means.mask(failed),
        sds=comparison.fold_sds(metric),
        failed=failed,
        printed=_printed(results, comparison, metric),
        admitted=admitted.rename(columns=lambda name: str(comparison.show(name))),
        standing=standing,
    )


def _printed(results: Experiment, comparison: Comparison, metric: str) -> pd.DataFrame:
    """The published value of each cell, or NaN."""
    published, datasets, algorithms = results.published, comparison.datasets, comparison.algorithms
    point = {name: value for name in SETTINGS if (value := results.config.get(name)) is not None}
    point |= comparison.point
    cells = None
    as_published = metric == "accuracy" and not over_draws(results)
    if published and as_published and point.items() <= published.point.items():
        value = published.accuracies.get
        cells = [[value((d, comparison.classifier, a)) for a in algorithms] for d in datasets]
    return pd.DataFrame(cells, datasets, algorithms, dtype=float)


def best_of(means: pd.Series, rivals: Sequence[str]) -> list[bool]:
    """Which of `means` lead, as printed: a difference that the reader cannot see is a tie."""
    shown = {name: float(score(mean)) for name, mean in means[list(rivals)].dropna().items()}
    top = max(shown.values()) if len(shown) > 1 else None
    return [name in shown and shown[name] == top for name in means.index]


@dataclass
class Rows:
    """The body of a score table, as it grows."""

    cells: list[list[str]] = field(default_factory=list)
    best: set[tuple[int, int]] = field(default_factory=set)
    rules: set[int] = field(default_factory=set)
    minor: set[int] = field(default_factory=set)
    gains: dict[tuple[int, int], float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def rule(self) -> None:
        self.rules.add(len(self.cells))

    def add(self, label: str, cells: Sequence[str], best: Sequence[bool] = ()) -> None:
        self.best |= {(len(self.cells), 1 + place) for place, leads in enumerate(best) if leads}
        self.cells.append([label, *cells])

    def add_scores(self, label: str, grid: Grids, dataset: str | None) -> None:
        """The scores on `dataset` or, for None, their mean over all data sets."""
        if dataset is None:
            means, printed = (part.mean(skipna=False) for part in (grid.means, grid.printed))
            cells = grid.cells(means, grid.failed.any())
        else:
            means, printed = grid.means.T[dataset], grid.printed.T[dataset]
            cells = grid.cells(means, grid.failed.T[dataset], grid.sds.T[dataset])
        if grid.standing:
            marks = grid.standing.marks(dataset)
            cells = [marks.get(a, "") + cell for a, cell in zip(means.index, cells, strict=True)]
            self.notes += grid.standing.mark_notes(dataset)
        if (baseline := grid.comparison.baseline) and grid.metric not in (NO_MERIT, TIME):
            gains = enumerate(means - means[baseline], 1)
            self.gains |= {(len(self.cells), c): gain for c, gain in gains if pd.notna(gain)}
        self.add(label, cells, grid.best(means))
        self.add_printed(means, printed)

    def add_printed(self, means: pd.Series, printed: pd.Series) -> None:
        """The published values and ours less them, if there are any."""
        if printed.notna().any():
            for label, values, show in [
                ("published", printed, score),
                ("difference", means - printed, difference),
            ]:
                self.minor.add(len(self.cells))
                self.add(label, ["" if pd.isna(value) else show(value) for value in values])

    def table(self, header: list[str], notes: list[str]) -> TextTable:
        scores = {cell for row in self.cells for cell in row[1:]}
        holes = [
            (FAILED, "a fit failed (manifest.json says why), and no mean is taken without it."),
            (BLANK, "there is no such score for every fit."),
        ]
        notes = [*notes, *dict.fromkeys(self.notes)]
        notes += [f"{mark}: {meaning}" for mark, meaning in holes if mark in scores]
        return TextTable(
            "",
            header,
            self.cells,
            notes,
            self.best,
            rules=self.rules,
            minor=self.minor,
            gains=self.gains,
        )


def reference_notes(comparison: Comparison) -> list[str]:
    return [
        f"{comparison.show(name)} trains on every label: it is a reference, and does not compete."
        for name in comparison.references
    ]


def published_notes(results: Experiment, rows: Rows, datasets: Sequence[str]) -> list[str]:
    if not (rows.minor and results.published):
        return []
    source, aliases = results.published.source, results.published.aliases
    readings = [f"{d} is set beside the paper's {aliases[d]}." for d in datasets if d in aliases]
    return [f"published: the MAR in {source}. difference: ours less that.", *readings]
