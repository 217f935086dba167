"""From a claim's paired differences to holds, not shown or contradicted."""

from dataclasses import dataclass

from stsemi.papers.cells import ABSENT
from stsemi.papers.claims import Claim
from stsemi.papers.contrasts import Contrast, average, estimate, printed
from stsemi.papers.runs import PaperRuns
from stsemi.stats.means import Estimate

HOLDS, NOT_SHOWN, CONTRADICTED = "holds", "not shown", "contradicted"
_ALPHA = 0.05
RULE = (
    "A comparison holds if its whole interval is on the claimed side. It is contradicted if the "
    "interval is wholly on the other side even when widened for the number of comparisons in its "
    "claim (Bonferroni). Otherwise it is not shown, which does not mean false. A claim holds if "
    "all its comparisons do, and is contradicted if any is."
)


@dataclass(frozen=True)
class Finding:
    label: str
    #: None where the results, or the printed cells, are absent.
    ours: Estimate | None
    printed: float | None
    #: Empty for context.
    verdict: str


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    #: The claim's verdict, with its comparisons' mean or, given a margin, the largest of them.
    overall: Finding
    comparisons: list[Finding]
    context: list[Finding]

    def having(self, verdict: str) -> list[Finding]:
        return [finding for finding in self.comparisons if finding.verdict == verdict]


def verdict(ours: Estimate | None, comparisons: int = 1, margin: float | None = None) -> str:
    """Judge one of a claim's `comparisons`: as positive or, given a margin, as within it."""
    if ours is None:
        return ABSENT
    low, high = ours.interval(1 - _ALPHA)
    wide_low, wide_high = ours.interval(1 - _ALPHA / comparisons)
    if margin is None:
        holds, fails = low > 0, wide_high < 0
    else:
        holds, fails = -margin < low and high < margin, wide_low > margin or wide_high < -margin
    return HOLDS if holds else CONTRADICTED if fails else NOT_SHOWN


def judge(claim: Claim, runs: PaperRuns) -> Judgement:
    def finding(label: str, contrast: Contrast, judged: bool) -> Finding:
        ours = estimate(contrast, runs)
        outcome = verdict(ours, len(claim.comparisons), claim.margin) if judged else ""
        return Finding(label, ours, printed(contrast), outcome)

    comparisons = [finding(*item, judged=True) for item in claim.comparisons.items()]
    context = [finding(*item, judged=False) for item in claim.context.items()]
    verdicts = {found.verdict for found in comparisons} or {ABSENT}
    outcome = next(v for v in (ABSENT, CONTRADICTED, NOT_SHOWN, HOLDS) if v in verdicts)
    if claim.margin is None or outcome == ABSENT:
        label, summary = "mean", average(list(claim.comparisons.values()))
    else:
        sizes = {found.label: abs(found.ours.mean) for found in comparisons if found.ours}
        label, summary = "largest change", claim.comparisons[max(sizes, key=sizes.__getitem__)]
    overall = Finding(label, estimate(summary, runs), printed(summary), outcome)
    return Judgement(claim, overall, comparisons, [found for found in context if found.ours])
