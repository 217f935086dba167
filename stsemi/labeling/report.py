"""The report on a labeling, as plain values that are ready for JSON.

docs/labeling.md describes the keys.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.trust.intervals import Interval
from stsemi.algorithms.trust.out_of_fold import Assessment
from stsemi.algorithms.trust.selection_bias import MIN_LABELS
from stsemi.arrays import Bools, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.read.provenance import Origin
from stsemi.labeling.doubts import doubtful_labels
from stsemi.labeling.filling import CONFIDENCE_DIGITS
from stsemi.labeling.predict import Prediction
from stsemi.labeling.settings import AUTO, Settings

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
