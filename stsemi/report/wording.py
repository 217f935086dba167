"""The words and number formats that the tables and figures of an experiment share."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from stsemi.errors import InputError, unknown_name
from stsemi.experiment.results import SETTINGS, ResultFiles
from stsemi.report.comparisons import Comparison, over_draws, value_label

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro-F1",
    "kappa": "Cohen's kappa",
    "transductive_accuracy": "accuracy on U",
    "pseudo_labeled": "share of U pseudo-labeled",
    "pseudo_accuracy": "accuracy of the pseudo-labels",
    "g_mean": "G-mean",
    "time": "fit time",
}
#: The metric that the store gives, in milliseconds. The lowest is the best.
TIME = "time"
#: A smaller difference, in points, is rounding error.
TIE = 1e-8
#: The metric of which more is neither better nor worse.
NO_MERIT = "pseudo_labeled"
#: In place of a score: a fit failed, or the method does not give the metric.
FAILED, BLANK = "failed", "n/a"
SCALE_NAMES = {"none": "unscaled", "standard": "standardized", "minmax": "min-max scaled"}
#: Settings that are shown in percent.
SHARES = {"labeled_ratio", "noise"}
#: What follows a setting's value in a caption.
_PHRASES = {"labeled_ratio": "labels", "labels_per_class": "labels per class"}
_SETTING_NAMES = {"labeled_ratio": "share of labeled rows", "labels_per_class": "labels per class"}


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def measure(metric: str) -> str:
    return f"{METRIC_NAMES[metric]} ({'ms' if metric == TIME else '%'})"


def setting_name(comparison: Comparison, name: str, subject: str = "") -> str:
    """A swept name in words: "share of labeled rows", or "k of mine" if only that has a k.

    Where that algorithm is the `subject` anyway, it is "k".
    """
    config = comparison.results.config
    if name in SETTINGS:
        return _SETTING_NAMES.get(name) or _noise(config)
    owners = [entry["name"] for entry in config["algorithms"] if name in entry["params"]]
    owner = f" of {comparison.show(owners[0])}" if len(owners) == 1 and owners != [subject] else ""
    return parameter_name(comparison, name) + owner


def parameter_name(comparison: Comparison, name: str) -> str:
    own = name.removeprefix("classifier.")
    return re.sub("_+", " ", own) + f" of {comparison.shown_classifier}" * (own != name)


def value_words(point: Mapping[str, Any]) -> str:
    """The values alone, with shares in percent."""
    return ", ".join(
        f"{100 * value:.4g}%" if name in SHARES else value_label(value)
        for name, value in point.items()
    )


def sweep_caution(comparison: Comparison) -> list[str]:
    """For wherever the scores of a parameter's values stand side by side."""
    caution = "Each setting is scored on the test rows, so the best one is not a tuned result."
    return [caution] * any(name not in SETTINGS for name in comparison.point)


def score(value: float) -> str:
    return BLANK if math.isnan(value) else f"{value:z.2f}"


def difference(value: float) -> str:
    return BLANK if math.isnan(value) else f"{value:+z.2f}"


def with_classifier(comparison: Comparison) -> str:
    """The words to put after a metric or a data set, with their leading space."""
    return f" with {name}" if (name := comparison.shown_classifier) else ""


def scope(comparison: Comparison, *free: str) -> str:
    """`with_classifier`, and the sweep point but for the `free` names."""
    fixed = [
        f"{setting_name(comparison, name)} {value_words({name: value})}"
        for name, value in comparison.point.items()
        if name not in free
    ]
    return with_classifier(comparison) + (f" at {', '.join(fixed)}" if fixed else "")


def protocol(results: ResultFiles) -> str:
    """Such as "10 folds, 5 repeats, 10% labels, unscaled". It leaves out whatever is swept."""
    config = results.config
    repeats = config["repeats"]
    if over_draws(results):
        parts = [f"{repeats} draw{'s' * (repeats > 1)} of labels, scored on the unlabeled rows"]
    else:
        counts = sorted({data["folds"] for data in results.manifest["data"].values()})
        parts = [" or ".join(map(str, counts or [config["folds"]])) + " folds"]
        parts += [f"{repeats} repeats"] * (repeats > 1)
    if grouped := [entry["name"] for entry in config["datasets"] if entry.get("groups")]:
        some = len(grouped) < len(config["datasets"])
        parts.append("split by group" + f" in {listed(grouped)}" * some)
    together = [name for name, data in results.manifest["data"].items() if data.get("duplicates")]
    if config.get("duplicates") == "together" or 0 < len(together) == len(config["datasets"]):
        parts.append("duplicates kept together")
    elif together:
        parts.append(f"duplicates kept together in {listed(together)}")
    for name in SETTINGS:
        if not (value := config.get(name)):
            continue
        phrase = _PHRASES.get(name) or _noise(config)
        if isinstance(value, dict):
            parts += [phrase] * (name == "noise")
            continue
        # A partition folder brings its own ratio.
        values = sorted(set(results.folds[name]) - {""}) or [value]
        shown = [f"{100 * v:.3g}%" if name in SHARES else value_label(v) for v in values]
        parts.append(f"{' or '.join(shown)} {'label per class' if shown == ['1'] else phrase}")
    return ", ".join([*parts, SCALE_NAMES[config["scale"]]])


def _noise(config: Mapping[str, Any]) -> str:
    if config.get("noise_rows") == "labeled":
        return f"{config['noise_kind'].removesuffix('s')} noise in L"
    return f"noise in the {config['noise_kind']}"


def check_choice(kind: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        raise InputError(unknown_name(kind, name, valid))
