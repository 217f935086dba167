"""What `stsemi label` prints: what was filled in, and how far to trust it."""

import numpy as np
from tabulate import tabulate

from stsemi.algorithms.trust import MIN_LABELS, Estimate
from stsemi.labeling.filling import Filling
from stsemi.labeling.predict import Prediction


def summarize(
    filling: Filling, classes: tuple[str, ...], prediction: Prediction, algorithm: str
) -> str:
    """Describe a finished labeling."""
    blank, filled = filling.given < 0, filling.predicted >= 0
    lines = [f"Filled {filled.sum():,} of {blank.sum():,} blank labels."]
    if left := (blank & ~filled).sum():
        lines.append(f"Left {left:,} blank, as their confidence is below the minimum.")
    if prediction.unlabeled_used < blank.sum():
        lines.append(f"Learned from a sample of {prediction.unlabeled_used:,} unlabeled rows.")
    lines += _changed_predictions(filling)
    lines += ["", _counts(filling, classes), "", _trust(prediction, algorithm)]
    if weights := [f"{name} {w:.0%}" for name, w in prediction.weights.items() if w >= 0.005]:
        lines.append(f"Weights: {'; '.join(weights)}.")
    if len(prediction.suggested):
        lines += ["", "Most worth labeling next:", _suggestions(filling, classes, prediction)]
    return "\n".join(lines)


def _changed_predictions(filling: Filling) -> list[str]:
    """A label that was typed over a prediction, but not marked, would be among these."""
    changed = [str(line) for line in filling.table.lines[filling.replaced_rows()]]
    if not changed:
        return []
    listed = ", ".join(changed[:30]) + (", ..." if len(changed) > 30 else "")
    return [
        f"Changed {len(changed):,} of the earlier predictions (lines: {listed}). If you typed one "
        "of them yourself, clear its source in the input and label that again."
    ]


def _suggestions(filling: Filling, classes: tuple[str, ...], prediction: Prediction) -> str:
    table, shown = filling.table, int(filling.target == 0)  # a first cell helps to find its row
    rows = [
        [
            str(table.lines[row]),
            _printable(table.columns[shown][row].strip()[:40]),
            _printable(classes[prediction.labels[row]]),
            f"{filling.confidence[row]:.2f}",
        ]
        for row in prediction.suggested
    ]
    return _table(rows, ["line", _printable(table.name(shown)), "best guess", "confidence"])


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _counts(filling: Filling, classes: tuple[str, ...]) -> str:
    rows = []
    for label, name in enumerate(classes):
        confidence = filling.confidence[filling.predicted == label]
        rows.append(
            [
                _printable(name),
                f"{np.count_nonzero(filling.given == label):,}",
                f"{len(confidence):,}",
                f"{confidence.mean():.2f}" if len(confidence) else "",
            ]
        )
    return _table(rows, ["class", "given", "predicted", "mean confidence"])


def _trust(prediction: Prediction, algorithm: str) -> str:
    trust = prediction.trust
    if trust is None:
        return (
            f"Too few labels to estimate the accuracy: that takes at least {MIN_LABELS}, most of "
            "them in classes with two or more.\nThe confidences are unchecked, so held down."
        )
    rows = [
        _estimate(algorithm, trust.model),
        _estimate("labeled rows only", trust.labeled_only),
        _estimate("majority class", trust.majority),
    ]
    lines = [
        _table(rows, ["", "estimated accuracy", "95% interval"]),
        "",
        f"Estimated by hiding {trust.n_held_out:,} given labels in turn. This holds if the labeled "
        "rows are typical of the rest.",
    ]
    if trust.model.low <= trust.majority.accuracy:
        lines.append("The result is not clearly better than always answering the majority class.")
    return "\n".join(lines)


def _estimate(name: str, estimate: Estimate) -> list[str]:
    return [name, f"{estimate.accuracy:.1%}", f"{estimate.low:.1%} to {estimate.high:.1%}"]


def _table(rows: list[list[str]], headers: list[str]) -> str:
    alignment = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, disable_numparse=True, colalign=alignment)
