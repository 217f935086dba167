"""The words and number formats that the tables and figures of an experiment share."""

import math
from collections.abc import Collection

from stsemi.errors import InputError, unknown_name
from stsemi.experiment.results import NO_CLASSIFIER, SETTINGS, ResultFiles
from stsemi.report.comparisons import value_label

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro-F1",
    "kappa": "Cohen's kappa",
    "transductive_accuracy": "accuracy on U",
    "pseudo_labeled": "share of U pseudo-labeled",
}
#: The metric of which more is neither better nor worse.
NO_MERIT = "pseudo_labeled"
#: In place of a score: a fit failed, or the method does not give the metric.
FAILED, BLANK = "failed", "n/a"
SCALE_NAMES = {"none": "unscaled", "standard": "standardized", "minmax": "min-max scaled"}
#: Settings that are shown in percent.
SHARES = {"labeled_ratio", "noise"}
#: What follows a setting's value in a caption, where that is not its name.
_PHRASES = {"labeled_ratio": "labels", "noise": "noise in the {noise_kind}"}
_SAID_WHEN_SWEPT = {"noise"}


def setting_name(name: str) -> str:
    return name.replace("_", " ")


def score(value: float) -> str:
    return BLANK if math.isnan(value) else f"{value:z.2f}"


def difference(value: float) -> str:
    return BLANK if math.isnan(value) else f"{value:+z.2f}"


def with_classifier(classifier: str) -> str:
    """The words to put after a metric or a data set, with their leading space."""
    return "" if classifier == NO_CLASSIFIER else f" with {classifier}"


def protocol(results: ResultFiles) -> str:
    """Such as "10 folds, 5 repeats, 10% labels, unscaled". It leaves out whatever is swept."""
    config = results.config
    counts = sorted({data["folds"] for data in results.manifest["data"].values()})
    parts = [" or ".join(map(str, counts or [config["folds"]])) + " folds"]
    if config["repeats"] > 1:
        parts.append(f"{config['repeats']} repeats")
    for name in SETTINGS:
        if not (value := config.get(name)):
            continue
        phrase = _PHRASES.get(name, setting_name(name)).format_map(config)
        if not isinstance(value, dict):
            # A partition folder brings its own ratio.
            values = sorted(set(results.folds[name])) or [value]
            shown = (f"{100 * v:.3g}%" if name in SHARES else value_label(v) for v in values)
            parts.append(f"{' or '.join(shown)} {phrase}")
        elif name in _SAID_WHEN_SWEPT:
            parts.append(phrase)
    return ", ".join([*parts, SCALE_NAMES[config["scale"]]])


def check_choice(kind: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        raise InputError(unknown_name(kind, name, valid))
