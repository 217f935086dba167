"""The metrics: how each is computed, what it is called, its unit and its direction.

To add one, add it to `METRICS`. Its column, tables, tests, figures and help text follow from that.
`stsemi --help` reads this module, so it uses the methods of arrays without importing numpy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor, inf, isnan, log, log10, nan, prod, sqrt
from sys import float_info
from typing import TYPE_CHECKING, Literal, NamedTuple

from stsemi.errors import InputError

if TYPE_CHECKING:
    from stsemi.arrays import Floats, Ints
    from stsemi.experiment.task import FitResult

#: A confusion matrix: true classes in rows, predictions in columns.
Confusion = list[list[int]]
#: What a table shows where a method has no score.
BLANK = "n/a"


class ClassScores(NamedTuple):
    """A model's probabilities or decision values for the test rows."""

    #: One column for each class of the model or of the test rows. A class that the model lacks
    #: has zeros.
    values: "Floats"
    #: The column of each row's true class.
    y_true: "Ints"
    are_probabilities: bool


@dataclass(frozen=True)
class Metric:
    """A score of one fit."""

    #: Its column in folds.csv, and the value for `--metric`.
    name: str
    #: Its name in sentences.
    label: str
    #: Computes it from the stored counts of a fit. NaN means that the fit has no such score.
    from_counts: "Callable[[FitResult], float] | None" = None
    #: Or computes it from the model's scores. These are not stored, so the worker calls it.
    from_scores: Callable[[ClassScores], float] | None = None
    #: Which values are better. None for a user's metric whose config does not say.
    better: Literal["higher", "lower", "neither"] | None = "higher"
    #: With "%", the computed fraction is multiplied by 100.
    unit: str = "%"
    decimals: int = 2
    #: The range of possible values.
    limits: tuple[float, float] = (0, 100)

    @property
    def has_direction(self) -> bool:
        return self.better in ("higher", "lower")

    @property
    def sign(self) -> int:
        """The factor that makes a higher value the better one."""
        if self.better is None:
            raise InputError(
                f"is the lowest or the highest {self.name} the best? Add 'better: lower' or "
                "'better: higher' to its entry under 'metrics', and run the config again"
            )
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
    return _mean(
        [
            2 * correct / (actual + predicted)
            for correct, actual, predicted in classes
            if actual + predicted
        ]
    )


def _kappa(confusion: Confusion) -> float:
    """If the chance agreement is 1, kappa is taken as 0 and not as 0/0."""
    correct, actual, predicted = _margins(confusion)
    n, by_chance = sum(actual), _dot(actual, predicted)
    return (n * sum(correct) - by_chance) / max(1, n**2 - by_chance) if n else nan


def _mcc(confusion: Confusion) -> float:
    """Matthews correlation coefficient. As in scikit-learn, 0/0 is taken as 0."""
    correct, actual, predicted = _margins(confusion)
    n = sum(actual)
    variances = (n**2 - _dot(actual, actual)) * (n**2 - _dot(predicted, predicted))
    return (n * sum(correct) - _dot(actual, predicted)) / sqrt(variances) if variances else 0.0


def _roc_auc(scores: ClassScores) -> float:
    """The unweighted mean of the one-vs-rest AUCs of the classes among the test rows."""
    classes, areas = sorted(set(scores.y_true.tolist())), []
    if len(classes) < 2:
        return nan
    is_binary = scores.values.shape[1] == 2  # then both classes have the same AUC
    for column in [1] if is_binary else classes:
        values, is_positive = scores.values[:, column], scores.y_true == column
        positives, negatives = values[is_positive], values[~is_positive]
        negatives.sort()
        # The Mann-Whitney statistic: a tie counts as half a correctly ordered pair.
        n_below = negatives.searchsorted(positives)
        n_below_or_tied = negatives.searchsorted(positives, "right")
        areas.append(float((n_below + n_below_or_tied).mean()) / (2 * len(negatives)))
    return _mean(areas)


def _log_loss(scores: ClassScores) -> float:
    """As in scikit-learn, the probabilities are clipped to keep the logarithm finite."""
    if not scores.are_probabilities:
        return nan
    of_true_class = scores.values[range(len(scores.y_true)), scores.y_true]
    clipped = of_true_class.clip(float_info.epsilon, 1 - float_info.epsilon)
    return -_mean(list(map(log, clipped.tolist())))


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
        Metric("mcc", "MCC", lambda fit: _mcc(fit.confusion), limits=(-100, 100)),
        Metric("roc_auc", "ROC AUC", from_scores=_roc_auc),
        Metric(
            "log_loss",
            "log loss",
            from_scores=_log_loss,
            better="lower",
            unit="",
            decimals=4,
            limits=(0, inf),
        ),
        Metric(
            "transductive_kappa",
            "Cohen's kappa on U",
            lambda fit: _kappa(fit.hidden_confusion),
            limits=(-100, 100),
        ),
    ]
}
#: The fit time is not in folds.csv, since it differs from run to run. It comes from the store.
FIT_TIME = Metric("time", "fit time", better="lower", unit="ms", decimals=1, limits=(0, inf))
TIME = FIT_TIME.name
#: For the help texts.
METRIC_CHOICES = ", ".join([*METRICS, TIME])


def built_in_scores(fit: "FitResult") -> dict[str, float]:
    """A fit's value of each of the `METRICS`, in that metric's unit."""
    scores = {}
    for name, metric in METRICS.items():
        value = metric.from_counts(fit) if metric.from_counts else fit.scores.get(name, nan)
        scores[name] = 100 * value if metric.is_percent else value
    return scores


def scores_to_store(scores: ClassScores) -> dict[str, float]:
    """The metrics that need the model's scores, without those that are undefined."""
    values = {name: m.from_scores(scores) for name, m in METRICS.items() if m.from_scores}
    return {name: value for name, value in values.items() if not isnan(value)}


def user_metric(name: str, better: Literal["higher", "lower"] | None, typical: float) -> Metric:
    """A metric of a config. It is shown with at least four digits of a `typical` value."""
    decimals = max(2, 3 - floor(log10(typical))) if typical > 0 else 2
    return Metric(name, name, better=better, unit="", decimals=decimals, limits=(-inf, inf))
