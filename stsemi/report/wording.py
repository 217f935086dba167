"""What the tables and figures of a report share: their options, captions and number formats."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stsemi.errors import InputError, check_choice
from stsemi.experiment.metrics import BLANK, Metric
from stsemi.experiment.result_files import SETTINGS, ResultFiles, is_swept
from stsemi.report import PARTS
from stsemi.report.experiment import Comparison, value_label

#: A smaller difference, in points, is rounding error.
TIE_TOLERANCE = 1e-8
#: In place of a score, where a fit failed.
FAILED = "failed"
SCALE_NAMES = {"none": "unscaled", "standard": "standardized", "minmax": "min-max scaled"}
#: Settings that are shown in percent.
PERCENT_SETTINGS = {"labeled_ratio", "unlabeled_ratio", "noise"}
#: What follows a setting's value in a caption.
_PHRASES = {
    "labeled_ratio": "labels",
    "labels_per_class": "labels per class",
    "unlabeled_ratio": "of the unlabeled rows",
    "unseen_classes": "unseen classes",
}
_SINGULAR = {"labels_per_class": "label per class", "unseen_classes": "unseen class"}
_SETTING_NAMES = {
    "labeled_ratio": "share of labeled rows",
    "labels_per_class": "labels per class",
    "unlabeled_ratio": "share of unlabeled rows used",
    "unseen_classes": "number of unseen classes",
}
_SAMPLING = {"random": "unstratified labels", "biased": "labels from one side of each class"}


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def capitalize(words: str) -> str:
    return words[:1].upper() + words[1:]


def gain_name(metric: Metric, baseline: str) -> str:
    """What a positive gain over the algorithm `baseline` means."""
    if metric.better == "lower":
        return f"decrease in {metric.label} from {baseline}"
    return f"gain in {metric.label} over {baseline}"


def setting_name(comparison: Comparison, name: str, subject: str = "") -> str:
    """A swept name in words: "share of labeled rows", or "k of mine" if only that has a k.

    If that algorithm is the `subject` of the figure, it is just "k".
    """
    config = comparison.results.config
    if name in SETTINGS:
        return _SETTING_NAMES.get(name) or _noise(config)
    owners = [entry["name"] for entry in config["algorithms"] if name in entry["params"]]
    if len(owners) == 1 and owners != [subject]:
        return f"{parameter_name(comparison, name)} of {comparison.display_name(owners[0])}"
    return parameter_name(comparison, name)


def parameter_name(comparison: Comparison, name: str) -> str:
    own = name.removeprefix("classifier.")
    words = re.sub("_+", " ", own)
    return words if own == name else f"{words} of {comparison.classifier_name}"


def format_point(point: Mapping[str, Any]) -> str:
    """A sweep point's values without their names, with shares in percent."""
    return ", ".join(
        f"{100 * value:.4g}%" if name in PERCENT_SETTINGS else value_label(value)
        for name, value in point.items()
    )


def sweep_notes(comparison: Comparison) -> list[str]:
    """The caution for a table or figure that compares values of a method's parameter."""
    if all(name in SETTINGS for name in comparison.point):
        return []
    return ["Each setting is scored on the test rows, so the best one is not a tuned result."]


def score(value: float) -> str:
    return BLANK if math.isnan(value) else f"{value:z.2f}"


def difference(value: float) -> str:
    return BLANK if math.isnan(value) else f"{value:+z.2f}"


def with_classifier(comparison: Comparison) -> str:
    """The words to put after a metric or a data set, with their leading space."""
    return f" with {name}" if (name := comparison.classifier_name) else ""


def scope(comparison: Comparison, *free: str) -> str:
    """`with_classifier`, followed by the sweep point without the `free` names."""
    fixed = [
        f"{setting_name(comparison, name)} {format_point({name: value})}"
        for name, value in comparison.point.items()
        if name not in free
    ]
    return with_classifier(comparison) + (f" at {', '.join(fixed)}" if fixed else "")


def protocol(results: ResultFiles) -> str:
    """Such as "10 folds, 5 repeats, 10% labels, unscaled". It leaves out whatever is swept."""
    config = results.config
    repeats = config["repeats"]
    if results.is_transductive:
        parts = [f"{counted(repeats, 'draw')} of labels, scored on the unlabeled rows"]
    else:
        counts = sorted({data["folds"] for data in results.manifest["data"].values()})
        parts = [" or ".join(map(str, counts or [config["folds"]])) + " folds"]
        if repeats > 1:
            parts.append(f"{repeats} repeats")
    if grouped := [entry["name"] for entry in config["datasets"] if entry.get("groups")]:
        some = len(grouped) < len(config["datasets"])
        parts.append(f"split by group in {listed(grouped)}" if some else "split by group")
    together = [name for name, data in results.manifest["data"].items() if data.get("duplicates")]
    if config["duplicates"] == "together" or 0 < len(together) == len(config["datasets"]):
        parts.append("duplicates kept together")
    elif together:
        parts.append(f"duplicates kept together in {listed(together)}")
    for name in SETTINGS:
        if (value := config[name]) in (None, 1 if name == "unlabeled_ratio" else 0):
            continue
        phrase = _PHRASES.get(name) or _noise(config)
        if is_swept(value):
            parts += [phrase] if name == "noise" else []
            continue
        if isinstance(value, dict):
            parts.append(f"{phrase}: {listed([f'{n} of {label}' for label, n in value.items()])}")
            continue
        # A partition folder brings its own ratio.
        values = sorted(set(results.folds[name]) - {""}) or [value]
        shown = [f"{100 * v:.3g}%" if name in PERCENT_SETTINGS else value_label(v) for v in values]
        parts.append(f"{' or '.join(shown)} {_SINGULAR[name] if shown == ['1'] else phrase}")
    if sampling := _SAMPLING.get(config["label_sampling"]):
        parts.append(sampling)
    return ", ".join([*parts, SCALE_NAMES[config["scale"]]])


def _noise(config: Mapping[str, Any]) -> str:
    if config["noise_rows"] == "labeled":
        return f"{config['noise_kind'].removesuffix('s')} noise in L"
    return f"noise in the {config['noise_kind']}"


#: The text width of most two-column journals, in points.
WIDE_PAGE = 505
#: Left out of `--format paper` unless asked for: few papers need them, and maps are slow.
NOT_FOR_A_PAPER = ("verdicts", "data")


@dataclass(frozen=True)
class View:
    """The user's choices for a report, its tables and its figures."""

    #: The score tables show them side by side. Everything else shows the first.
    metrics: Sequence[str] = ("accuracy",)
    control: str | None = None
    #: Empty means every part, except the tests at each point of a sweep.
    parts: Collection[str] = ()
    #: The algorithms of all the report's experiments, so that each has one style in every figure.
    all_algorithms: Collection[str] = ()
    #: The parts that are shown only if `parts` names them.
    on_request: Collection[str] = ()

    def __post_init__(self) -> None:
        for part in self.parts:
            check_choice("part", part, PARTS)

    @property
    def metric(self) -> str:
        return self.metrics[0]

    def shows(self, part: str) -> bool:
        return part in self.parts if self.parts else part not in self.on_request

    def of(self, experiments: Iterable[ResultFiles]) -> "View":
        """The view of these experiments together. One must have the control, and each metric."""
        experiments = list(experiments)
        known = {name: None for results in experiments for name in results.metrics}
        for metric in self.metrics or [""]:
            check_choice("metric", metric, known)
        names = [name for results in experiments for name in results.names("algorithms")]
        all_algorithms = list(dict.fromkeys(names))
        if self.control is not None:
            check_choice("control", self.control, all_algorithms)
        return replace(self, all_algorithms=all_algorithms)


def page_width(width: float | None, wide: bool) -> float | None:
    """The width of a LaTeX table in points, or None for that of the class `article`."""
    if width is not None and not 100 <= width <= 2000:
        raise InputError(f"`width` is in points, from 100 to 2000, not {width:g}")
    return width or (WIDE_PAGE if wide else None)
