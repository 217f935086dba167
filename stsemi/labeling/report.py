"""The settings of a labeling, and its report as plain values that are ready for JSON.

The docstring of `stsemi.Labeled` describes the keys of the report.
"""

import re
from dataclasses import asdict, dataclass
from itertools import zip_longest
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.ensemble.stacking import is_singleton
from stsemi.algorithms.suggest import MAX_SUGGESTIONS
from stsemi.algorithms.trust.intervals import Interval
from stsemi.algorithms.trust.out_of_fold import Assessment, Evidence
from stsemi.algorithms.trust.selection_bias import MIN_LABELS, SAMPLINGS
from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.read.added_columns import Origin
from stsemi.errors import InputError
from stsemi.experiment.methods import ALL_LABELS, built_in, make_algorithm
from stsemi.labeling.new_columns import CONFIDENCE_DIGITS

Report = dict[str, Any]

AUTO = "auto"
MAX_SEED = 2**32 - 1
#: The size of the audit to recommend. It gives an interval of about ten points either way.
USUAL_AUDIT = 50
#: A label is suspect if another class has this out-of-fold probability, and this likelihood ratio
#: against the label.
MIN_PROBABILITY, MIN_LIKELIHOOD_RATIO = 0.9, 15
#: A class may be a typo if it has at most 2 labels, and a similar name has 4 times as many.
TYPO_LABELS, TYPO_RATIO = 2, 4
#: A shorter word with one letter changed is usually another word.
TYPO_LETTERS = 4

#: For each option: the types that it accepts, the plain type that is stored, and a description.
_TYPES: dict[str, tuple[Any, type, str]] = {
    "algorithm": (str, str, "the name of an algorithm"),
    "classifier": (str | None, str, "the name of a classifier"),
    "seed": (Integral, int, "an integer"),
    "min_confidence": (Real, float, "a number from 0 to 1"),
    "suggest": (Integral, int, "a whole number of rows"),
    "audit": (Integral, int, "a whole number of rows"),
    "balanced": (bool | np.bool_, bool, "True or False"),
    "text_model": (str | Path | None, str, "the name or the folder of a model"),
    "sampling": (str, str, " or ".join(map(repr, SAMPLINGS))),
}


@dataclass(frozen=True)
class Settings:
    """The options of `stsemi label`. A wrong type or value raises `InputError`."""

    algorithm: str = AUTO
    classifier: str | None = None
    seed: int = 0
    min_confidence: float = 0.0
    suggest: int = 0
    audit: int = 0
    balanced: bool = False
    text_model: str | Path | None = None
    sampling: str = "unknown"

    def __post_init__(self) -> None:
        for name, (accepted, plain, expected) in _TYPES.items():
            value = getattr(self, name)
            # To Python, True is also an integer.
            if not isinstance(value, accepted) or (isinstance(value, bool) and plain is not bool):
                raise InputError(f"`{name}` must be {expected}, not {type(value).__name__}")
            if value is not None:  # The report holds the settings, and JSON has no NumPy types.
                object.__setattr__(self, name, plain(value))

        if self.sampling not in SAMPLINGS:
            raise InputError(f"`sampling` must be {_TYPES['sampling'][2]}, not {self.sampling!r}")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"`seed` must be an integer from 0 to {MAX_SEED}")
        if not 0 <= self.min_confidence <= 1:
            raise InputError("`min_confidence` must be a number from 0 to 1")
        if self.audit < 0:
            raise InputError("`audit` is a number of rows, and cannot be negative")
        if not 0 <= self.suggest <= MAX_SUGGESTIONS:
            raise InputError(f"`suggest` must be at least 0 and at most {MAX_SUGGESTIONS:,} rows")

        name = self.algorithm
        if name == ALL_LABELS:
            raise InputError(f"{name} needs the labels that are missing; try supervised or auto")
        built_in("algorithm", name)
        if self.classifier is not None:
            built_in("classifier", self.classifier)
            if "estimator" not in make_algorithm(name, self.classifier).get_params():
                raise InputError(
                    f"{name} takes no classifier; leave out `classifier`, or choose another "
                    "`algorithm`"
                )
        if self.balanced and name != AUTO:
            raise InputError(f"`balanced` works only with {AUTO}; leave out `algorithm`")
        if self.text_model is not None and name != AUTO:
            raise InputError(f"`text_model` works only with {AUTO}; leave out `algorithm`")


@dataclass(frozen=True)
class Prediction:
    """A class and a confidence for every row. A given label has confidence 1."""

    labels: Ints
    confidence: Floats
    #: The estimated accuracy and the figures for each class, or the reason why there are none.
    assessment: Assessment
    #: How many unlabeled rows the algorithm was given to learn from.
    unlabeled_used: int


def report_without_model(data: Dataset, settings: Settings, origins: Ints, is_own: Bools) -> Report:
    """The report on a table that has too few classes to fit a model. It has every key."""
    is_blank, is_audit = data.y < 0, is_own & (origins == Origin.AUDIT)
    is_suggested = np.isin(origins, [Origin.SUGGESTED, Origin.CORRECTED])
    no_figures = {"predicted": 0, "share": None, "precision": None, "recall": None}
    return {
        "estimate": None,
        "withheld": "A model needs labels of at least two classes.",
        "withheld_code": "too_few_classes",
        "classes": {
            name: {"given": int((data.y == code).sum()), **no_figures}
            for code, name in enumerate(data.classes)
        },
        "balanced_accuracy": None,
        "basis": None,
        "baselines": None,
        "counts": {
            "blank": int(is_blank.sum()),
            "suggested_labels": int((is_suggested & ~is_blank).sum()),
            **dict.fromkeys(["filled", "held_back", "unreached", "copies", "unlabeled_used"], 0),
        },
        "audit": {
            "labeled": int((is_audit & ~is_blank).sum()),
            "waiting": np.flatnonzero(is_audit & is_blank).tolist(),
            "needed": 0,
        },
        "lags_suggestions": False,
        "suggested": [],
        "doubtful": [],
        "columns": data.kinds,
        "left_out": data.left_out,
        "settings": asdict(settings),
        "weights": {},
    }


def build_report(
    data: Dataset,
    settings: Settings,
    auto: AutoSelfTraining,
    prediction: Prediction,
    origins: Ints,
    filled: Bools,
    suggested: Ints,
    is_own: Bools,
) -> Report:
    """The report on a fitted model, whose predictions are written to the `filled` rows.

    `is_own` marks the rows of the table to fill. Any others are the labeled rows of `learn_from`.
    """
    report, sample = report_without_model(data, settings, origins, is_own), auto.evidence_.sample
    n_blank, n_borrowed = report["counts"]["blank"], int((~is_own[sample.rows]).sum())
    n_predicted = int(((data.y < 0) & (origins == Origin.GIVEN)).sum())
    report["counts"] |= {
        "filled": int(filled.sum()),
        "held_back": n_predicted - int(filled.sum()),
        "unreached": int(auto.unreached_.sum()),
        "copies": int(auto.evidence_.duplicates.sum()),
        "unlabeled_used": prediction.unlabeled_used,
    }

    result = prediction.assessment
    needs_audit = (not result.trust or sample.audit_advised) and not report["audit"]["waiting"]
    if needs_audit and n_predicted >= 2 * MIN_LABELS:
        report["audit"]["needed"] = min(USUAL_AUDIT, n_predicted // 2)

    code, message = (result.withheld.code, result.withheld.message) if result.withheld else ("", "")
    has_audit = report["audit"]["labeled"] > 0
    if n_borrowed and n_blank < MIN_LABELS:
        code, message = "too_few_blank", "Too few rows are blank to compare with the labeled rows."
        result = Assessment(None)
    elif result.trust and not filled.any():
        code, message = "nothing_filled", "No row was filled."
    elif result.withheld and result.withheld.detail and n_borrowed and not has_audit:
        # The labels may be a good sample of their own table, so do not blame them.
        message = "The labeled rows are not representative of this table's unlabeled rows."
        code, message = "selection_bias", f"{message} {result.withheld.detail}"
    report["withheld_code"], report["withheld"] = code or None, message or None

    if trust := result.trust:
        report["basis"] = {"kind": sample.kind, "rows": trust.n_held_out, "borrowed": n_borrowed}
        report["baselines"] = {key: asdict(trust)[key] for key in ("labeled_only", "majority")}
    if result.accuracy and not code:
        report["estimate"] = asdict(result.accuracy)
        report["balanced_accuracy"] = _as_dict(result.balanced_accuracy)
        report["lags_suggestions"] = sample.audit_advised

    for label, entry in enumerate(report["classes"].values()):
        entry["predicted"] = int((filled & (prediction.labels == label)).sum())
        entry["recall"] = _as_dict(result.recall.get(label))
        entry["precision"] = _as_dict(result.precision.get(label)) if entry["predicted"] else None
        if share := result.shares.get(label):  # of the unlabeled rows, so add the labeled ones
            n_rows = (data.y[is_own] == label).sum() + n_blank * np.array(share)
            entry["share"] = _as_dict(Interval(*(n_rows / is_own.sum()).tolist()))
    report["suggested"] = [
        {
            "row": row,
            "guess": data.classes[prediction.labels[row]],
            "confidence": round(float(prediction.confidence[row]), CONFIDENCE_DIGITS),
        }
        for row in suggested.tolist()
    ]
    report["doubtful"] = _suspect_labels(data, auto.evidence_)
    report["weights"] = auto.weights_ if settings.algorithm == AUTO else {}
    return report


def _as_dict(interval: Interval | None) -> dict[str, float] | None:
    return None if interval is None else interval._asdict()


def _suspect_labels(data: Dataset, evidence: Evidence) -> list[Report]:
    """Likely label errors: typos first, then by the out-of-fold probability of another class."""
    probabilities, y = evidence.probabilities, evidence.y
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    # Divide out the class priors, or every row of a rare class would be suspect.
    likelihood, rows = probabilities / (evidence.class_shares + 1e-9), np.arange(len(y))
    is_suspect = likelihood[rows, predicted] > MIN_LIKELIHOOD_RATIO * likelihood[rows, y]
    is_suspect &= (confidence >= MIN_PROBABILITY) & ~is_singleton(y)

    typos = _typos(data)
    likely = dict(typos)
    for index in sorted(np.flatnonzero(is_suspect), key=lambda index: -confidence[index]):
        likely.setdefault(int(evidence.rows[index]), data.classes[predicted[index]])
    return [
        {"row": row, "label": data.classes[data.y[row]], "likely": name, "typo": row in typos}
        for row, name in likely.items()
    ]


def _typos(data: Dataset) -> dict[int, str]:
    """The rows whose class is a rare misspelling of a frequent one, and that class's name."""
    counts = np.bincount(data.y[data.y >= 0])
    typos: dict[int, str] = {}
    for rare in np.flatnonzero(counts <= TYPO_LABELS):
        common = np.flatnonzero(counts >= TYPO_RATIO * counts[rare])
        if similar := [c for c in common if is_misspelling(data.classes[rare], data.classes[c])]:
            name = data.classes[max(similar, key=lambda label: counts[label])]
            typos |= dict.fromkeys(np.flatnonzero(data.y == rare).tolist(), name)
    return typos


def is_misspelling(name: str, other: str) -> bool:
    """Whether two names differ only in case and spacing, or by one edit in one word.

    The length of the text that they share does not count, so "Home > Cables" is not a misspelling
    of "Home > Cases". Short words, digits and signs tell classes apart, as in "grade II" or "B+".
    """
    words, other_words = _words(name), _words(other)
    if "".join(words) == "".join(other_words):
        return True
    different = [pair for pair in zip(words, other_words, strict=False) if pair[0] != pair[1]]
    if len(words) != len(other_words) or len(different) != 1:
        return False
    word, other_word = different[0]
    # In a script without case, such as Chinese, one character can be a whole word.
    is_long = word.islower() and max(len(word), len(other_word)) >= TYPO_LETTERS
    return is_long and _is_one_edit_apart(word, other_word)


def _words(name: str) -> list[str]:
    """Runs of letters, also within camelCase, and every other character but spacing."""
    spaced = re.sub(r"(?<=[a-z])(-?(?=[A-Z])|-(?=[a-z]))", " ", name)
    return re.findall(r"[^\W\d_]+|[^\s_]", spaced.casefold())


def _is_one_edit_apart(word: str, other: str) -> bool:
    """Damerau-Levenshtein distance 1: one insertion, deletion, substitution or transposition."""
    start = next(index for index, (x, y) in enumerate(zip_longest(word, other)) if x != y)
    a, b = word[start:], other[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
