"""The report on a labeling, as plain values that are ready for JSON.

docs/labeling.md describes the keys.

Finding given labels that are probably wrong: typos, and confident disagreements.

The options that say how a table is labeled.
"""

import re
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import zip_longest
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stsemi.algorithms.auto import SAMPLINGS, AutoSelfTraining
from stsemi.algorithms.suggest import MAX_SUGGESTIONS
from stsemi.algorithms.trust.intervals import Interval
from stsemi.algorithms.trust.out_of_fold import Assessment, Evidence
from stsemi.algorithms.trust.selection_bias import MIN_LABELS
from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.read.added_columns import Origin
from stsemi.errors import InputError
from stsemi.experiment.methods import ALL_LABELS, built_in, make_algorithm
from stsemi.labeling.new_columns import CONFIDENCE_DIGITS

#: A label is suspect if another class has this out-of-fold probability, and this likelihood ratio
#: against the label.
MIN_PROBABILITY, MIN_LIKELIHOOD_RATIO = 0.9, 15
#: A class may be a typo if it has at most so many labels, and a similar name so many times more.
TYPO_LABELS, TYPO_RATIO = 2, 4
#: A shorter word with one letter changed is usually another word.
TYPO_LETTERS = 4


class Doubt(NamedTuple):
    """A labeled row, and the class that it seems to have."""

    row: int
    likely: int
    is_typo: bool


def doubtful_labels(data: Dataset, evidence: Evidence) -> list[Doubt]:
    """All suspect labels: misspelled classes first, then by the probability of the other class."""
    probabilities, y = evidence.probabilities, evidence.y
    likely, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    # Divide out the class priors, or every row of a rare class would be suspect.
    likelihood, index = probabilities / (evidence.class_shares + 1e-9), np.arange(len(y))
    is_suspect = likelihood[index, likely] > MIN_LIKELIHOOD_RATIO * likelihood[index, y]
    # The only label of a class can never be predicted out of fold.
    is_suspect &= (confidence >= MIN_PROBABILITY) & (np.bincount(y)[y] > 1)
    doubts = {doubt.row: doubt for doubt in _typos(data)}
    for at in sorted(np.flatnonzero(is_suspect), key=lambda at: -confidence[at]):
        row = int(evidence.rows[at])
        doubts.setdefault(row, Doubt(row, int(likely[at]), False))
    return list(doubts.values())


def _typos(data: Dataset) -> list[Doubt]:
    counts = np.bincount(data.y[data.y >= 0])
    doubts = []
    for rare in np.flatnonzero(counts <= TYPO_LABELS):
        common = np.flatnonzero(counts >= TYPO_RATIO * counts[rare])
        if similar := [c for c in common if is_misspelling(data.classes[rare], data.classes[c])]:
            likely = int(max(similar, key=lambda code: counts[code]))
            doubts += [Doubt(int(row), likely, True) for row in np.flatnonzero(data.y == rare)]
    return doubts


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
    start = next(at for at, (x, y) in enumerate(zip_longest(word, other)) if x != y)
    a, b = word[start:], other[start:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]


AUTO = "auto"
MAX_SEED = 2**32 - 1

#: For each option: the types that it accepts, the plain type that is stored, and how to say so.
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
        self._check_types()
        self._check_values()
        self._check_algorithm()

    def _check_types(self) -> None:
        for name, (accepted, plain, expected) in _TYPES.items():
            value = getattr(self, name)
            # To Python, True is also an integer.
            if not isinstance(value, accepted) or (isinstance(value, bool) and plain is not bool):
                raise InputError(f"`{name}` must be {expected}, not {type(value).__name__}")
            if value is not None:  # The report holds the settings, and JSON has no NumPy types.
                object.__setattr__(self, name, plain(value))

    def _check_values(self) -> None:
        if self.sampling not in SAMPLINGS:
            raise InputError(f"`sampling` must be {_TYPES['sampling'][2]}, not {self.sampling!r}")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"`seed` must be an integer from 0 to {MAX_SEED}")
        if not 0 <= self.min_confidence <= 1:
            raise InputError("`min_confidence` must be a number from 0 to 1")
        if self.audit < 0:
            raise InputError("`audit` is a number of rows, and cannot be negative")
        if not 0 <= self.suggest <= MAX_SUGGESTIONS:
            raise InputError(f"`suggest` takes at least 0 and at most {MAX_SUGGESTIONS:,} rows")

    def _check_algorithm(self) -> None:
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


Report = dict[str, Any]
#: The size of the audit to recommend. It gives an interval of about ten points either way.
USUAL_AUDIT = 50


def report_without_model(data: Dataset, settings: Settings, origins: Ints, own: Bools) -> Report:
    """The report on a table that has too few classes to fit a model. It has every key."""
    is_blank, is_audit = data.y < 0, own & (origins == Origin.AUDIT)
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


@dataclass(frozen=True)
class Findings:
    """A fitted model and its predictions, from which the report is made."""

    data: Dataset
    settings: Settings
    auto: AutoSelfTraining
    prediction: Prediction
    origins: Ints
    #: The rows that get a predicted label.
    filled: Bools
    suggested: Ints
    #: The rows of the table to fill. Any others are the labeled rows of `learn_from`.
    own: Bools

    def report(self) -> Report:
        report = report_without_model(self.data, self.settings, self.origins, self.own)
        report["withheld_code"], report["withheld"] = self._withheld() or (None, None)
        report["counts"] |= {
            "filled": int(self.filled.sum()),
            "held_back": int((self._is_open & ~self.filled).sum()),
            "unreached": int(self.auto.unreached_.sum()),
            "copies": int(self.auto.evidence_.duplicates.sum()),
            "unlabeled_used": self.prediction.unlabeled_used,
        }
        for code, entry in enumerate(report["classes"].values()):
            entry |= self._class(code)
        if not report["audit"]["waiting"]:
            report["audit"]["needed"] = self._audit_size()
        report["suggested"], report["doubtful"] = self._suggestions(), self._doubts()
        if self.settings.algorithm == AUTO:
            report["weights"] = self.auto.weights_

        assessment, sample = self._assessment, self.auto.evidence_.sample
        if assessment and (trust := assessment.trust):
            report["basis"] = {
                "kind": sample.kind,
                "rows": trust.n_held_out,
                "borrowed": int((~self.own[sample.rows]).sum()),
            }
            report["baselines"] = {
                "labeled_only": asdict(trust.labeled_only),
                "majority": asdict(trust.majority),
            }
        if assessment and assessment.accuracy and not report["withheld"]:
            report["estimate"] = asdict(assessment.accuracy)
            report["balanced_accuracy"] = _plain(assessment.balanced_accuracy)
            report["lags_suggestions"] = bool(sample.audit_advised)
        return report

    @cached_property
    def _n_blank(self) -> int:
        return int((self.data.y < 0).sum())

    @cached_property
    def _is_open(self) -> Bools:
        """The unlabeled rows that the user is not asked to label."""
        return (self.data.y < 0) & (self.origins == Origin.GIVEN)

    @cached_property
    def _scores_other_table(self) -> bool:
        return not self.own[self.auto.evidence_.sample.rows].all()

    @cached_property
    def _assessment(self) -> Assessment | None:
        """None if the scored rows come from another table, and cannot be compared with this one."""
        if self._scores_other_table and self._n_blank < MIN_LABELS:
            return None
        return self.prediction.assessment

    def _withheld(self) -> tuple[str, str] | None:
        """The code and the message that say why there is no estimate."""
        if self._assessment is None:
            return "too_few_blank", "Too few rows are blank to compare them with the labeled rows."
        withheld = self._assessment.withheld
        if self._assessment.trust and not self.filled.any():
            return "nothing_filled", "No row was filled."
        if withheld is None:
            return None
        has_audit = (self.own & (self.origins == Origin.AUDIT) & (self.data.y >= 0)).any()
        is_biased = withheld.code in ("selection_bias", "audit_bias")
        if is_biased and self._scores_other_table and not has_audit:
            # The labels may be a good sample of their own table, so do not blame them.
            message = "The labeled rows are not representative of this table's unlabeled rows."
            return "selection_bias", f"{message} {withheld.detail}"
        return withheld.code, withheld.message

    def _class(self, code: int) -> Report:
        predicted = int((self.filled & (self.prediction.labels == code)).sum())
        if (assessment := self._assessment) is None:
            return {"predicted": predicted}
        share = assessment.shares[code]
        if share is not None:  # It is a share of the unlabeled rows, so add the labeled ones.
            n_rows = (self.data.y[self.own] == code).sum() + self._n_blank * np.array(share)
            share = Interval(*(n_rows / self.own.sum()).tolist())
        return {
            "predicted": predicted,
            "share": _plain(share),
            "precision": _plain(assessment.precision[code]) if predicted else None,
            "recall": _plain(assessment.recall[code]),
        }

    def _audit_size(self) -> int:
        """The size of the audit to recommend, or 0 if none is needed or too few rows are left."""
        n_open = int(self._is_open.sum())
        is_needed = not self.prediction.assessment.trust or self.auto.evidence_.sample.audit_advised
        return min(USUAL_AUDIT, n_open // 2) if is_needed and n_open >= 2 * MIN_LABELS else 0

    def _suggestions(self) -> list[Report]:
        return [
            {
                "row": int(row),
                "guess": self.data.classes[self.prediction.labels[row]],
                "confidence": round(float(self.prediction.confidence[row]), CONFIDENCE_DIGITS),
            }
            for row in self.suggested
        ]

    def _doubts(self) -> list[Report]:
        return [
            {
                "row": int(row),
                "label": self.data.classes[self.data.y[row]],
                "likely": self.data.classes[likely],
                "typo": is_typo,
            }
            for row, likely, is_typo in doubtful_labels(self.data, self.auto.evidence_)
        ]


def _plain(interval: Interval | None) -> dict[str, float] | None:
    return None if interval is None else interval._asdict()
