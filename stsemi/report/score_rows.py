"""What every layout of a score table has: marks for the best, published values and notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from stsemi.experiment.results import SETTINGS
from stsemi.report.comparisons import Comparison, algorithms_using
from stsemi.report.experiment import Experiment
from stsemi.report.markup import TextTable
from stsemi.report.wording import BLANK, FAILED, NO_MERIT, difference, score


@dataclass(frozen=True)
class Grids:
    """A comparison's grids of data sets by algorithms."""

    comparison: Comparison
    means: pd.DataFrame
    sds: pd.DataFrame
    failed: pd.DataFrame
    printed: pd.DataFrame
    #: The share of U that each reading of ST-DP-CEW let into L.
    admitted: pd.DataFrame
    #: Who may be marked as the best.
    rivals: list[str]


def grids_of(results: Experiment, comparison: Comparison, metric: str) -> Grids:
    means = comparison.means(metric)
    holes = [[(d, a) in comparison.failed for a in means.columns] for d in means.index]
    editing = [name for name in algorithms_using(results, "st-dp-cew") if name in means.columns]
    return Grids(
        comparison,
        means,
        sds=comparison.fold_sds(metric),
        failed=pd.DataFrame(holes, means.index, means.columns, dtype=bool),
        printed=_printed(results, comparison, metric),
        admitted=comparison.means("pseudo_labeled")[editing] if editing else means[[]],
        rivals=[] if metric == NO_MERIT else comparison.competitors,
    )


def _printed(results: Experiment, comparison: Comparison, metric: str) -> pd.DataFrame:
    """The published value of each cell, or NaN."""
    published, datasets, algorithms = results.published, comparison.datasets, comparison.algorithms
    point = {name: value for name in SETTINGS if (value := results.config.get(name)) is not None}
    point |= comparison.point
    cells = None
    if published and metric == "accuracy" and point.items() <= published.point.items():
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

    def rule(self) -> None:
        self.rules.add(len(self.cells))

    def add(self, label: str, cells: Sequence[str], best: Sequence[bool] = ()) -> None:
        self.best |= {(len(self.cells), 1 + place) for place, leads in enumerate(best) if leads}
        self.cells.append([label, *cells])

    def add_printed(self, means: pd.Series, printed: pd.Series) -> None:
        """The published values and ours less them, if there are any."""
        if printed.notna().any():
            for label, values, show in [
                ("published", printed, score),
                ("difference", means - printed, difference),
            ]:
                self.minor.add(len(self.cells))
                self.add(label, ["" if pd.isna(value) else show(value) for value in values])

    def table(
        self, caption: str, header: list[str], notes: list[str], groups: Sequence[str] = ()
    ) -> TextTable:
        scores = {cell for row in self.cells for cell in row[1:]}
        holes = [
            (FAILED, "a fit failed (manifest.json says why), and no mean is taken without it."),
            (BLANK, "there is no such score for every fold."),
        ]
        notes = [*notes, *(f"{mark}: {meaning}" for mark, meaning in holes if mark in scores)]
        return TextTable(
            caption,
            header,
            self.cells,
            notes,
            self.best,
            groups,
            rules=self.rules,
            minor=self.minor,
        )


def score_cells(means: pd.Series, failed: pd.Series, sds: pd.Series | None = None) -> list[str]:
    spreads = [float("nan")] * len(means) if sds is None else sds
    return [
        FAILED if hole else score(mean) + ("" if pd.isna(sd) else f" ± {score(sd)}")
        for mean, hole, sd in zip(means, failed, spreads, strict=True)
    ]


def reference_notes(comparison: Comparison) -> list[str]:
    return [
        f"{name} trains on every label: it is a reference, and does not compete."
        for name in comparison.references
    ]


def published_notes(results: Experiment, rows: Rows, datasets: Sequence[str]) -> list[str]:
    if not (rows.minor and results.published):
        return []
    source, aliases = results.published.source, results.published.aliases
    readings = [f"{d} is set beside the paper's {aliases[d]}." for d in datasets if d in aliases]
    return [f"published: the MAR in {source}. difference: ours less that.", *readings]
