"""Paired differences between cells, as weighted sums, and their uncertainty."""

from collections.abc import Sequence
from functools import cache

import pandas as pd

from stsemi.arrays import Floats
from stsemi.data.catalog import GENERATED
from stsemi.papers.published import SHORT_CITATIONS, published_summary
from stsemi.papers.runs import Cell, PaperRuns
from stsemi.stats.means import Estimate, cross_validated_mean, independent_mean, total

RULE = (
    "Differences are in points of accuracy, paired fold by fold, with 95% intervals. A generated "
    "data set is drawn anew for each repeat, so its interval is a t interval over the repeats. "
    "Repeats of a fixed data set reuse its rows, so its interval has Nadeau and Bengio's "
    "correction, as has any single repeat. A mean over data sets speaks for those data sets alone."
)
#: Weighted sums of equal scores leave rounding noise, which must not count as a difference.
_DECIMALS = 8


Contrast = list[tuple[float, Cell]]


def gap(first: Cell, second: Cell) -> Contrast:
    return [(1.0, first), (-1.0, second)]


def minus(first: Contrast, second: Contrast) -> Contrast:
    return first + [(-weight, cell) for weight, cell in second]


def average(contrasts: Sequence[Contrast]) -> Contrast:
    return [(weight / len(contrasts), cell) for contrast in contrasts for weight, cell in contrast]


def estimate(contrast: Contrast, runs: PaperRuns) -> Estimate | None:
    """The contrast over the repeats that all its cells have, or None if a cell is absent."""
    terms = []
    for weight, cell in contrast:
        if (scores := runs.accuracies(cell)) is None:
            return None
        terms.append((cell.dataset, weight * scores))
    if not terms:
        return None
    repeats = min(len(scores) for _, scores in terms)
    # The generators of one repeat share a seed, so they are summed before their spread is taken.
    sums: dict[str | None, Floats] = {}
    for dataset, scores in terms:
        sample = None if dataset in GENERATED else dataset
        sums[sample] = scores[:repeats] + sums.get(sample, 0)
    parts = []
    for sample, values in sums.items():
        if sample is None and repeats > 1:
            parts.append(independent_mean(values.mean(axis=1).round(_DECIMALS)))
        else:
            parts.append(cross_validated_mean(values.round(_DECIMALS), folds=values.shape[1]))
    return total(parts)


def printed(contrast: Contrast) -> float | None:
    """The same difference in the papers' tables, if they print every cell of it."""
    values = _printed_cells()
    keys = [(cell.dataset, cell.classifier, cell.algorithm, cell.point) for _, cell in contrast]
    if not keys or any(key not in values for key in keys):
        return None
    return sum(weight * values[key] for (weight, _), key in zip(contrast, keys, strict=True))


@cache
def _printed_cells() -> dict[tuple, float]:
    cells = pd.concat(map(published_summary, SHORT_CITATIONS)).to_dict("records")
    return {(c["dataset"], c["classifier"], c["algorithm"], ()): c["mar"] for c in cells}
