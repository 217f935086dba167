"""The metrics: how each is computed, what it is called, its unit and its direction.

To add one, add it to `METRICS`. Its column, tables, tests, figures and help text follow from that.
`stsemi --help` reads this module, so it uses the methods of arrays without importing numpy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, nan, prod
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from stsemi.experiment.task import FitResult

#: A confusion matrix: true classes in rows, predictions in columns.
Confusion = list[list[int]]
#: In place of a score that a method does not give.
BLANK = "n/a"


@dataclass(frozen=True)
class Metric:
    """A score of one fit."""

    #: Its column in folds.csv, and the value for `--metric`.
    name: str
    #: Its name in sentences.
    label: str
    #: Computes it from the stored counts of a fit. NaN means that the fit has no such score.
    from_counts: "Callable[[FitResult], float] | None" = None
    #: Which values are better. None for a user's metric whose config does not say.
    better: Literal["higher", "lower", "neither"] | None = "higher"
    #: With "%", the computed fraction is multiplied by 100.
    unit: str = "%"
    decimals: int = 2
    #: The range of possible values, where it is known.
    limits: tuple[float | None, float | None] = (0, 100)

    @property
    def has_direction(self) -> bool:
        return self.better in ("higher", "lower")

    @property
    def sign(self) -> int:
        """The factor that makes a higher value the better one."""
        return -1 if self.better == "lower" else 1

    @property
    def is_percent(self) -> bool:
        return self.unit == "%"

    @property
    def heading(self) -> str:
        """Such as "accuracy (%)"."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def format(self, value: float) -> str:
        return BLANK if isnan(value) else f"{value:z,.{self.decimals}f}"

    def format_with_unit(self, value: float) -> str:
        return self.format(value) + ("%" if self.is_percent else f" {self.unit}".rstrip())

    def format_difference(self, value: float) -> str:
        return BLANK if isnan(value) else f"{value:+z,.{self.decimals}f}"


def _margins(confusion: Confusion) -> tuple[list[int], list[int], list[int]]:
    """For each class, the number of correct, of actual and of predicted rows."""
    correct = [row[index] for index, row in enumerate(confusion)]
    return correct, list(map(sum, confusion)), list(map(sum, zip(*confusion, strict=True)))


def _dot(first: list[int], second: list[int]) -> int:
    return sum(a * b for a, b in zip(first, second, strict=True))


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)


def _share(count: float, total: int) -> float:
    return count / total if total else nan


def _accuracy(confusion: Confusion) -> float:
    correct, actual, _ = _margins(confusion)
    return sum(correct) / sum(actual)


def _recalls(confusion: Confusion) -> list[float]:
    """As in scikit-learn, a class counts only if it occurs."""
    return [row[index] / sum(row) for index, row in enumerate(confusion) if any(row)]


def _g_mean(confusion: Confusion) -> float:
    recalls = _recalls(confusion)
    return prod(recall ** (1 / len(recalls)) for recall in recalls)


def _macro_f1(confusion: Confusion) -> float:
    """As in scikit-learn, a class counts if it occurs or is predicted."""
    classes = zip(*_margins(confusion), strict=True)
    return _mean([2 * correct / (n + m) for correct, n, m in classes if n + m])


def _kappa(confusion: Confusion) -> float:
    """If the chance agreement is 1, kappa is taken as 0 and not as 0/0."""
    correct, actual, predicted = _margins(confusion)
    n, by_chance = sum(actual), _dot(actual, predicted)
    return (n * sum(correct) - by_chance) / max(1, n**2 - by_chance) if n else nan


def _share_pseudo_labeled(fit: "FitResult") -> float:
    return nan if fit.n_joined is None else _share(sum(fit.n_joined), fit.n_unlabeled)


#: The columns of folds.csv, in order.
METRICS = {
    metric.name: metric
    for metric in [
        Metric("accuracy", "accuracy", lambda fit: _accuracy(fit.confusion)),
        Metric(
            "balanced_accuracy", "balanced accuracy", lambda fit: _mean(_recalls(fit.confusion))
        ),
        Metric("macro_f1", "macro-F1", lambda fit: _macro_f1(fit.confusion)),
        Metric("kappa", "Cohen's kappa", lambda fit: _kappa(fit.confusion), limits=(-100, 100)),
        Metric(
            "transductive_accuracy",
            "accuracy on U",
            lambda fit: _share(fit.n_recovered, fit.n_hidden),
        ),
        Metric(
            "pseudo_labeled", "share of U pseudo-labeled", _share_pseudo_labeled, better="neither"
        ),
        Metric(
            "pseudo_accuracy",
            "accuracy of the pseudo-labels",
            lambda fit: _share(fit.n_pseudo_right, fit.n_pseudo),
        ),
        Metric("g_mean", "G-mean", lambda fit: _g_mean(fit.confusion)),
    ]
}
#: The fit time is not in folds.csv, since it differs from run to run. It comes from the store.
FIT_TIME = Metric("time", "fit time", better="lower", unit="ms", decimals=1, limits=(0, None))
TIME = FIT_TIME.name
#: For the help texts.
METRIC_CHOICES = ", ".join([*METRICS, TIME])


def built_in_scores(fit: "FitResult") -> dict[str, float]:
    """A fit's value of each of the `METRICS`, in that metric's unit."""
    return {
        name: (100 if metric.is_percent else 1) * metric.from_counts(fit)
        for name, metric in METRICS.items()
        if metric.from_counts
    }
