"""Which labeled rows are a random sample, and so can vouch for a model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import chi2, kruskal, ks_2samp, mannwhitneyu, norm

from stsemi.algorithms.blend.views import Viewer
from stsemi.algorithms.trust.difference import are_clearer, class_scores, difference
from stsemi.algorithms.trust.estimates import Tally
from stsemi.algorithms.trust.reasons import Reason, describe
from stsemi.arrays import Bools, Floats, Ints, Rows, taken
from stsemi.encoding import Columns
from stsemi.labels import UNLABELED

MIN_LABELS = 10
#: The rows on either side of a comparison, at most.
MAX_COMPARED = 1_500
#: The share of an audit that may stay unlabeled.
MAX_UNANSWERED = 0.2
#: The p-value at which rows stop counting as random. An audit was drawn so, and needs more proof.
GIVEN_LEVEL, AUDIT_LEVEL = 0.01, 0.002
#: The share of one class from which labels may have been gathered for that class.
LOPSIDED = 0.85
#: Equal counts pass only if the classes' scores spread over at most this part of the gap between
#: them, or the labels are enough to tell a class's share to this standard error.
OVERLAP, RESOLUTION = 0.5, 0.06


@dataclass(frozen=True)
class Marks:
    """How the rows of a table came to be labeled."""

    #: Drawn at random from the blank rows. Those still blank are unanswered.
    audit: Bools
    #: Picked or corrected with the model's help.
    suggested: Bools

    @classmethod
    def of(cls, n_rows: int, audit: ArrayLike | None, suggested: ArrayLike | None) -> Self:
        """Check a caller's masks."""
        masks = [np.zeros(n_rows, bool) if m is None else np.asarray(m) for m in (audit, suggested)]
        if any(mask.dtype != bool or mask.shape != (n_rows,) for mask in masks):
            raise ValueError(f"audit and suggested must hold True or False for all {n_rows} rows.")
        if (masks[0] & masks[1]).any():
            raise ValueError("A row cannot be both an audit row and a suggested one.")
        return cls(*masks)

    def given(self, codes: Ints) -> Bools:
        """The labeled rows that the user chose."""
        return (codes != UNLABELED) & ~self.audit & ~self.suggested


@dataclass(frozen=True)
class Sample:
    """The labeled rows to score, and what speaks against them."""

    rows: Ints
    tally: Tally
    is_audit: bool = False
    is_too_small: bool = False
    #: Why the rows give no estimate. Empty if they give one.
    reasons: tuple[Reason, ...] = ()


@dataclass(frozen=True)
class Examiner:
    """Compares labeled rows with the rest of their table."""

    X: Rows
    columns: Columns
    codes: Ints
    viewer: Viewer
    rng: np.random.Generator

    def find_sample(self, judged: Ints, marks: Marks) -> Sample:
        """Choose among the `judged` rows: the audit if it is done, otherwise the given labels."""
        blank = self.codes == UNLABELED
        audit, unanswered = judged[marks.audit[judged]], int((marks.audit & blank).sum())
        is_done = unanswered <= MAX_UNANSWERED * marks.audit.sum()
        reasons: list[Reason] = []
        if is_done and self._are_enough(audit):
            if not (found := self._objections(audit, marks, is_audit=True)):
                # Only a part of a very large audit is judged.
                missing = round(unanswered * len(audit) / (marks.audit & ~blank).sum())
                return Sample(audit, Tally(self.codes[audit], int(blank.sum()), missing), True)
            advice = Reason(
                "Mark them as given, so that a new audit can stand alone.", is_advice=True
            )
            reasons = [Reason("The audit rows are unlike the blank ones."), *found, advice]

        given = marks.given(self.codes)
        if not unanswered and not reasons:  # an audit too small to stand alone is random still
            given |= marks.audit
        rows = judged[given[judged]]
        tally = Tally(self.codes[rows], int(blank.sum()))
        if not self._are_enough(rows):
            text = (
                f"Too few labels to estimate the accuracy: that takes {MIN_LABELS} chosen at "
                "random, most of them in classes with two or more."
            )
            return Sample(rows, tally, is_too_small=True, reasons=(*reasons, Reason(text)))
        if not reasons and (found := self._objections(rows, marks, is_audit=False)):
            reasons = [Reason("The labeled rows do not look like a random sample."), *found]
            if len(audit) and not is_done:
                text = f"The audit does not count while {unanswered:,} of its rows are unlabeled."
                reasons.append(Reason(text))
        return Sample(rows, tally, reasons=tuple(reasons))

    def _are_enough(self, rows: Ints) -> bool:
        """Most rows must leave one of their class when they are hidden."""
        alone = np.bincount(self.codes[self.codes != UNLABELED])[self.codes[rows]] == 1
        return len(rows) >= MIN_LABELS and bool(2 * alone.sum() < len(rows))

    def _objections(self, rows: Ints, marks: Marks, is_audit: bool) -> list[Reason]:
        blank = self.codes == UNLABELED
        if blank.sum() < MIN_LABELS:
            return []
        reasons, are_easy = self._compare(rows, blank, is_audit)
        # Suggestions take hard rows from the blank ones, which only makes an estimate modest.
        # Once they outnumber the blank rows, they would hide any other difference.
        if reasons and not are_easy and 0 < (marks.suggested & ~blank).sum() < blank.sum():
            return self._compare(rows, blank | marks.suggested, is_audit)[0]
        return reasons

    def _compare(self, rows: Ints, others: Bools, is_audit: bool) -> tuple[list[Reason], bool]:
        rest = self.rng.permutation(np.flatnonzero(others))[:MAX_COMPARED]
        X, codes, n = taken(self.X, np.r_[rows, rest]), self.codes[rows], len(rows)
        ranks = self.viewer(X).with_text.ranks
        scores = class_scores(ranks, codes)
        p_value, signs = difference(ranks, scores, n, self.rng)
        reasons = []
        if p_value <= (AUDIT_LEVEL if is_audit else GIVEN_LEVEL):
            reasons = describe(signs, X, self.columns, scores, codes)
        if not is_audit:
            hints = _by_class(scores, codes) or _from_sorted_file(rows, rest, codes)
            reasons = hints + reasons or _lopsided(scores[:n], codes)
        return reasons, are_clearer(scores, n)


def _by_class(scores: Floats, codes: Ints) -> list[Reason]:
    """Equal counts pass only if the rest looks as even, to a model that could tell otherwise."""
    n, (classes, counts) = len(codes), np.unique(codes, return_counts=True)
    unevenness = len(counts) * counts.var() / counts.mean()
    are_tied = 2 * (counts == counts.max()).sum() > len(counts)
    if len(counts) == 1 or not (are_tied or chi2.cdf(unevenness, len(counts) - 1) < 0.02):
        return []
    labeled, rest = scores[:n, classes], scores[n:, classes]
    means = np.array([labeled[codes == code].mean(axis=0) for code in classes])
    within = (labeled - means[np.searchsorted(classes, codes)]).var(axis=0)
    noise = np.sqrt(within / n + rest.var(axis=0) / len(rest))
    # How far a class's mean score moves as its share goes from nothing to all.
    lever = (means.diagonal() - labeled.mean(axis=0)) / (1 - counts / n)
    is_even = (
        np.abs(labeled.mean(axis=0) - rest.mean(axis=0)) <= norm.isf(0.02 / len(counts)) * noise
    ).all()
    if is_even and np.sqrt(within.mean()) < max(OVERLAP, RESOLUTION * np.sqrt(n)) * lever.mean():
        return []
    return [
        Reason(
            "Their classes are equal in number, as if picked by class, and nothing shows that the "
            "table's are."
        )
    ]


def _from_sorted_file(rows: Ints, rest: Ints, codes: Ints) -> list[Reason]:
    """The features need not show it if the file is sorted by class, or by a column it lacks."""
    if np.ptp(codes) == 0 or ks_2samp(rows, rest, method="asymp").pvalue > 0.001:
        return []
    if kruskal(*(rows[codes == code] for code in np.unique(codes))).pvalue > GIVEN_LEVEL:
        return []
    return [Reason("They come from one part of the table, whose order goes with the class.")]


def _lopsided(scores: Floats, codes: Ints) -> list[Reason]:
    """If rows of the main class look like all others, no test could see that it was favoured."""
    label = int(np.bincount(codes).argmax())
    is_main, score = codes == label, scores[:, label]
    if is_main.mean() < LOPSIDED or (
        not is_main.all()
        and mannwhitneyu(score[is_main], score[~is_main], alternative="greater").pvalue < 0.05
    ):
        return []
    text = (
        f"{is_main.mean():.0%} of them are {{label}}, and the columns cannot confirm that the "
        "blank rows are as one-sided."
    )
    return [Reason(text, label=label)]
