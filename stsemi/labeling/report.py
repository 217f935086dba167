"""Everything that is said of a labeling, as plain values."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.trust.estimates import Answers, Interval
from stsemi.algorithms.trust.reasons import Reason, in_words
from stsemi.algorithms.trust.sample import MIN_LABELS, Sample
from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.read.provenance import Origin
from stsemi.labeling.doubts import doubtful_labels
from stsemi.labeling.filling import CONFIDENCE_DIGITS
from stsemi.labeling.predict import Prediction
from stsemi.labeling.settings import AUTO, Settings

Report = dict[str, Any]
#: The size of the audit to recommend: an interval of about ten points either way.
USUAL_AUDIT = 50


@dataclass(frozen=True)
class Findings:
    """A finished labeling, from which the report is made."""

    data: Dataset
    settings: Settings
    auto: AutoSelfTraining
    prediction: Prediction
    origins: Ints
    filled: Bools
    suggested: Ints
    #: The rows of the table to fill. Any others are labeled rows of another table.
    own: Bools

    def report(self) -> Report:
        """The keys are described in docs/labeling.md."""
        blank, trust, answers = self.data.y < 0, self.prediction.trust, self.prediction.held_out
        is_open, tally = blank & (self.origins == Origin.GIVEN), self._sample.tally
        withheld = self._withheld()
        estimate = balanced = baselines = basis = None
        if trust and answers and not self._reasons:
            basis = {
                "kind": "audit" if self._sample.is_audit else "given",
                "rows": trust.n_held_out,
                "borrowed": int((~self.own[self._sample.rows]).sum()),
            }
            baselines = {
                name: asdict(getattr(trust, name)) for name in ("labeled_only", "majority")
            }
        if answers and not withheld:
            estimate = asdict(tally.accuracy(answers, self._sure))
            balanced = _plain(tally.balanced_accuracy(self._filled_answers(answers)))
        return {
            "estimate": estimate,
            "withheld": withheld,
            "classes": {name: self._class(code) for code, name in enumerate(self.data.classes)},
            "balanced_accuracy": balanced,
            "basis": basis,
            "baselines": baselines,
            "counts": {
                "blank": int(blank.sum()),
                "filled": int(self.filled.sum()),
                "held_back": int((is_open & ~self.filled).sum()),
                "unreached": int(self.auto.unreached_.sum()),
                "copies": int(self.auto.evidence_.copies.sum()),
                "unlabeled_used": self.prediction.unlabeled_used,
            },
            "audit": self._audit(is_open),
            "suggested": self._suggestions(),
            "doubtful": self._doubts(),
            "columns": self.data.kinds,
            "left_out": self.data.left_out,
            "settings": asdict(self.settings),
            "weights": self.auto.weights_ if self.settings.algorithm == AUTO else {},
        }

    @property
    def _sample(self) -> Sample:
        return self.auto.evidence_.judged.sample

    @cached_property
    def _probabilities(self) -> Floats:
        return self.auto.evidence_.probabilities[self.auto.evidence_.judged.scored]

    @cached_property
    def _sure(self) -> Bools:
        """The rows of the sample that would have been filled."""
        assert self.prediction.held_out
        answers = self.prediction.held_out.codes
        confidence = self._probabilities[np.arange(len(answers)), answers]
        return confidence.round(CONFIDENCE_DIGITS) >= self.settings.min_confidence

    def _filled_answers(self, answers: Answers) -> Ints:
        return np.where(self._sure, answers.codes, -1)

    @cached_property
    def _reasons(self) -> tuple[Reason, ...]:
        """Why the scored labels say nothing of the blank rows."""
        sample = self._sample
        if sample.is_too_small or self.own[sample.rows].all():
            return sample.reasons
        if not sample.reasons:
            few = Reason("Too few rows are blank to tell whether they are like the labeled ones.")
            return (few,) if sample.tally.n_blank < MIN_LABELS else ()
        if (self.own & (self.origins == Origin.AUDIT) & (self.data.y >= 0)).any():
            return sample.reasons
        # Another table's audit that is unlike this table is not at fault, and needs no advice.
        details = (reason for reason in sample.reasons[1:] if not reason.is_advice)
        return Reason("The labeled rows cannot speak for this table's blank rows."), *details

    def _withheld(self) -> str | None:
        if reasons := self._reasons:
            return in_words(reasons, self.data.feature_names, self.data.classes, self.data.levels)
        if not self.filled.any():
            return "No row was filled."
        if (sure := self._sure.sum()) < MIN_LABELS:
            return (
                f"An estimate takes {MIN_LABELS} scored labels that reach the minimum confidence, "
                f"and {sure} of {len(self._sure):,} do. Lower the minimum."
            )
        return None

    def _class(self, code: int) -> Report:
        given, filled = (
            int((self.data.y == code).sum()),
            self.filled & (self.prediction.labels == code),
        )
        share = precision = recall = None
        if (held_out := self.prediction.held_out) and not self._reasons:
            tally, answers = self._sample.tally, self._filled_answers(held_out)
            expected = self.auto.evidence_.expected[code]
            of_blank = tally.share(code, self._probabilities[:, code], expected)
            labeled = (self.data.y[self.own] == code).sum()
            rows = labeled + tally.n_blank * np.array(of_blank)
            share = Interval(*(rows / self.own.sum()).tolist())
            precision = tally.rate(tally.truth[answers == code] == code) if filled.any() else None
            recall = tally.rate(answers[tally.truth == code] == code)
        return {
            "given": given,
            "predicted": int(filled.sum()),
            "share": _plain(share),
            "precision": _plain(precision),
            "recall": _plain(recall),
        }

    def _audit(self, is_open: Bools) -> Report:
        is_audit, blank = self.own & (self.origins == Origin.AUDIT), self.data.y < 0
        waiting, needed = np.flatnonzero(is_audit & blank).tolist(), 0
        if self._sample.reasons and not waiting and is_open.sum() >= 2 * MIN_LABELS:
            needed = min(USUAL_AUDIT, int(is_open.sum()) // 2)
        return {"labeled": int((is_audit & ~blank).sum()), "waiting": waiting, "needed": needed}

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
