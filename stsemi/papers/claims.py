"""The papers' main claims, and a statistical test of each.

A claim is a set of contrasts: weighted sums of the accuracies of some cells, paired fold by fold.
Where a paper names data sets, each is tested. Where it makes a general statement, their mean is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import fmean
from typing import Any

import pandas as pd

from stsemi.arrays import Floats
from stsemi.experiment.fingerprint import GENERATORS
from stsemi.papers.published import (
    ABSENT,
    LIU_TABLES,
    SHORT_CITATIONS,
    WU_TABLES,
    Cell,
    PaperRuns,
    liu_datasets,
    published_summary,
)
from stsemi.stats.ttest import Estimate, cross_validated_mean, independent_mean, total

INTERVAL_RULE = (
    "Differences are in points of accuracy, paired fold by fold, with 95% intervals. A generated "
    "data set is drawn anew for each repeat, so its interval is a t interval over the repeats. "
    "Repeats of a fixed data set reuse its rows, so its interval has Nadeau and Bengio's "
    "correction, as has any single repeat. A mean over data sets applies only to those data sets."
)
#: Weighted sums of equal scores leave rounding noise, which must not count as a difference.
_DECIMALS = 8


Contrast = list[tuple[float, Cell]]


def paired_difference(first: Cell, second: Cell) -> Contrast:
    return [(1.0, first), (-1.0, second)]


def lead(cell: Cell, **other: Any) -> Contrast:
    """`cell` minus the cell that differs from it in the fields `other`."""
    return paired_difference(cell, replace(cell, **other))


def minus(first: Contrast, second: Contrast) -> Contrast:
    return first + [(-weight, cell) for weight, cell in second]


def average(contrasts: Sequence[Contrast]) -> Contrast:
    return [(weight / len(contrasts), cell) for contrast in contrasts for weight, cell in contrast]


def estimate(contrast: Contrast, runs: PaperRuns) -> Estimate | None:
    """The contrast over the repeats that all its cells have, or None if a cell is absent."""
    terms = []
    for weight, cell in contrast:
        if (scores := runs.accuracies(cell)) is None:
            return None
        terms.append((cell.dataset, weight * scores))
    if not terms:
        return None
    repeats = min(len(scores) for _, scores in terms)
    # The generators of one repeat share a seed, so they are summed before the variance is taken.
    sums: dict[str | None, Floats] = {}
    for dataset, scores in terms:
        sample = None if dataset in GENERATORS else dataset
        sums[sample] = scores[:repeats] + sums.get(sample, 0)
    parts = []
    for sample, values in sums.items():
        if sample is None and repeats > 1:
            parts.append(independent_mean(values.mean(axis=1).round(_DECIMALS)))
        else:
            parts.append(cross_validated_mean(values.round(_DECIMALS), folds=values.shape[1]))
    return total(parts)


def published_value(contrast: Contrast) -> float | None:
    """The same difference in the papers' tables, if they have every cell of it."""
    values = _published_cells()
    keys = [(cell.dataset, cell.classifier, cell.algorithm, cell.point) for _, cell in contrast]
    if not keys or any(key not in values for key in keys):
        return None
    return sum(weight * values[key] for (weight, _), key in zip(contrast, keys, strict=True))


@cache
def _published_cells() -> dict[tuple, float]:
    cells = pd.concat(map(published_summary, SHORT_CITATIONS)).to_dict("records")
    return {(c["dataset"], c["classifier"], c["algorithm"], ()): c["mar"] for c in cells}


#: The equivalence margin for the cutoff, in points: about the gain that Wu reports.
MARGIN = 1.0
_WU_SETS = list(WU_TABLES)
_MEAN = "mean of four data sets"
_CLAIMED_SETS = ["gauss50", "gauss50x", "banknote"]
_CLAIMED_CLASSIFIERS = ["svm", "knn"]
_WU_BASELINES = ["supervised", "tri-training", "st-fcm"]
_LIU_BASELINES = ["self-training", "st-fcm", "st-dp"]
#: Section 4.6, on Gauss50: what the supervised SVM loses from 5% to 30% noise, minus ST-DP's loss.
_PUBLISHED_NOISE_GAIN = (93.50 - 92.55) - (94.10 - 93.95)


@dataclass(frozen=True)
class Claim:
    key: str
    paper: str
    statement: str
    #: Where the paper makes the claim, and how it is tested here.
    scope: str
    #: By label. Each is claimed to be positive or, given a margin, to lie within it.
    comparisons: dict[str, Contrast]
    #: Related differences, which are shown but not tested.
    context: dict[str, Contrast] = field(default_factory=dict)
    margin: float | None = None
    #: By label, what the paper gives for a difference whose own cells are in none of its tables.
    published: dict[str, float | None] = field(default_factory=dict)


def claims(runs: PaperRuns) -> list[Claim]:
    return [
        *(_gain_claim(classifier) for classifier in _CLAIMED_CLASSIFIERS),
        *(_lead_claim(classifier) for classifier in _CLAIMED_CLASSIFIERS),
        _shape_claim(),
        _svm_claim(),
        _ratio_claim(),
        _cutoff_claim(runs.swept("fig6", "percent")),
        _noise_claim(),
        *(_cut_edge_claim(classifier) for classifier in LIU_TABLES),
    ]


def _st_dp_minus(baseline: str, dataset: str, classifier: str) -> Contrast:
    return lead(Cell("wu-claims", dataset, classifier, "st-dp"), algorithm=baseline)


def _contrasts(baselines: list[str], datasets: list[str], classifier: str) -> dict[str, Contrast]:
    return {
        f"{dataset}, {classifier}: over {baseline}": _st_dp_minus(baseline, dataset, classifier)
        for dataset in datasets
        for baseline in baselines
    }


def _not_claimed(baselines: list[str], classifier: str) -> dict[str, Contrast]:
    """The cases in which the paper claims no gain: Waveform, and CART (listed only once)."""
    cart = _contrasts(baselines, _WU_SETS, "cart") if classifier == _CLAIMED_CLASSIFIERS[-1] else {}
    return _contrasts(baselines, ["waveform"], classifier) | cart


def _gain_claim(classifier: str) -> Claim:
    return Claim(
        f"gain-{classifier}",
        "wu2018",
        f"ST-DP improves on the supervised {classifier.upper()}",
        "Section 4.3: on Gauss50, Gauss50x and Banknote. Not claimed for Waveform or CART.",
        _contrasts(_WU_BASELINES[:1], _CLAIMED_SETS, classifier),
        _not_claimed(_WU_BASELINES[:1], classifier),
    )


def _lead_claim(classifier: str) -> Claim:
    return Claim(
        f"lead-{classifier}",
        "wu2018",
        f"ST-DP beats Tri-training and ST-FCM with {classifier.upper()}",
        "Section 4.3: on Gauss50, Gauss50x and Banknote. Not claimed for Waveform or CART."
        + (" The paper calls the lead on Gauss50x slight." if classifier == "knn" else ""),
        _contrasts(_WU_BASELINES[1:], _CLAIMED_SETS, classifier),
        _not_claimed(_WU_BASELINES[1:], classifier),
    )


def _shape_claim() -> Claim:
    curved, spherical = ["moons", "two-bars"], ["gauss50", "gauss50x"]
    comparisons: dict[str, Contrast] = {}
    context: dict[str, Contrast] = {}
    for classifier in _CLAIMED_CLASSIFIERS:
        context |= _contrasts(_WU_BASELINES, curved, classifier)
        for baseline in _WU_BASELINES:
            comparisons[f"{classifier}: over {baseline}"] = minus(
                average([_st_dp_minus(baseline, dataset, classifier) for dataset in curved]),
                average([_st_dp_minus(baseline, dataset, classifier) for dataset in spherical]),
            )
        for dataset in curved:
            gap = lead(Cell("wu-claims", dataset, classifier, "all-labels"), algorithm="supervised")
            context[f"{dataset}, {classifier}: all-labels over supervised"] = gap
    return Claim(
        "non-spherical",
        "wu2018",
        "ST-DP gains most on non-spherical data",
        "Abstract and Section 5, which name no such data set. Tested as ST-DP's mean lead on moons "
        "and two-bars, minus its mean lead on the spherical Gauss50 and Gauss50x.",
        comparisons,
        context,
    )


def _svm_claim() -> Claim:
    comparisons: dict[str, Contrast] = {}
    context: dict[str, Contrast] = {}
    for other in ("knn", "cart"):
        accuracy = {
            dataset: lead(Cell("wu-claims", dataset, "svm", "st-dp"), classifier=other)
            for dataset in _CLAIMED_SETS
        }
        comparisons[f"svm over {other}"] = average(list(accuracy.values()))
        context |= {f"{dataset}: svm over {other}": gap for dataset, gap in accuracy.items()}
        svm_gain, other_gain = (
            average([_st_dp_minus("supervised", dataset, classifier) for dataset in _CLAIMED_SETS])
            for classifier in ("svm", other)
        )
        context[f"gain over supervised: svm over {other}"] = minus(svm_gain, other_gain)
    return Claim(
        "svm-suits-best",
        "wu2018",
        "ST-DP does best with the SVM",
        "Sections 4.3 and 5. Tested as ST-DP's mean accuracy over Gauss50, Gauss50x and Banknote.",
        comparisons,
        context,
    )


def _smaller_loss(config: str, name: str, easy: float, hard: float) -> dict[str, Contrast]:
    """By data set: what the supervised SVM loses from `easy` to `hard`, minus ST-DP's loss."""

    def loss(dataset: str, algorithm: str) -> Contrast:
        return lead(Cell(config, dataset, "svm", algorithm, ((name, easy),)), point=((name, hard),))

    return {d: minus(loss(d, "supervised"), loss(d, "st-dp")) for d in [*_WU_SETS, "iris"]}


def _mean_of_four(by_dataset: dict[str, Contrast]) -> Contrast:
    return average([by_dataset[dataset] for dataset in _WU_SETS])


def _ratio_claim() -> Claim:
    by_dataset = _smaller_loss("fig5", "labeled_ratio", 1.0, 0.1)
    gains = {dataset: _st_dp_minus("supervised", dataset, "svm") for dataset in _WU_SETS}
    gains[_MEAN] = _mean_of_four(gains)
    return Claim(
        "labeled-ratio",
        "wu2018",
        "ST-DP depends less on the labeled ratio",
        "Section 4.4. Tested as what the supervised SVM loses from 100% to 10% labels, minus what "
        "ST-DP loses, over the four data sets. At 100% the two are one model, so this is ST-DP's "
        "gain at 10%, which Tables 3 to 6 report.",
        {_MEAN: _mean_of_four(by_dataset)},
        by_dataset | {"the same mean over the repeats of wu-claims": gains[_MEAN]},
        published={label: published_value(gain) for label, gain in gains.items()},
    )


def _cutoff_claim(percents: list[float]) -> Claim:
    comparisons: dict[str, Contrast] = {}
    context: dict[str, Contrast] = {}
    for dataset in [*_WU_SETS, "iris"]:
        for percent in (percent for percent in percents if percent != 2):
            cell = Cell("fig6", dataset, "svm", "st-dp", (("percent", percent),))
            group = comparisons if dataset in _WU_SETS and 1 <= percent <= 20 else context
            group[f"{dataset}: {percent:g}%"] = lead(cell, point=(("percent", 2),))
    return Claim(
        "cutoff",
        "wu2018",
        "ST-DP is robust to the cutoff",
        "Section 4.5, which calls the range from 1% to 20% robust. Tested on each of the four data "
        f"sets as a change of less than {MARGIN:g} point from the accuracy at 2%.",
        comparisons,
        context,
        MARGIN,
    )


def _noise_claim() -> Claim:
    by_dataset = _smaller_loss("fig7", "noise", 0.05, 0.3)
    flips = _smaller_loss("fig7-labels", "noise", 0.05, 0.3)
    flips = {_MEAN: _mean_of_four(flips), **flips}
    return Claim(
        "noise",
        "wu2018",
        "ST-DP is less sensitive to noise",
        "Section 4.6, which leaves the kind of noise open. Tested as what the supervised SVM loses "
        "from 5% to 30% of rows with feature noise, minus what ST-DP loses, over the four "
        "data sets. The paper gives figures for Gauss50 alone.",
        {_MEAN: _mean_of_four(by_dataset)},
        by_dataset | {f"label flips: {label}": contrast for label, contrast in flips.items()},
        published=dict.fromkeys(["gauss50", "label flips: gauss50"], _PUBLISHED_NOISE_GAIN),
    )


def _cut_edge_claim(classifier: str) -> Claim:
    def over(baseline: str, dataset: str) -> Contrast:
        cell = Cell(LIU_TABLES[classifier], dataset, classifier, "st-dp-cew")
        return lead(cell, algorithm=baseline)

    datasets = liu_datasets()
    means = {
        f"over {baseline}": average([over(baseline, dataset) for dataset in datasets])
        for baseline in [*_LIU_BASELINES, "supervised"]
    }
    context = {"over supervised": means.pop("over supervised")}
    return Claim(
        f"cut-edges-{classifier}",
        "liu2020",
        f"ST-DP-CEW beats the rest with {classifier.upper()}",
        "The paper claims the best mean over its eight data sets. ST-DE is left out, because "
        "our ST-DE is only an interpretation of it.",
        means,
        context | {f"{dataset}: over st-dp": over("st-dp", dataset) for dataset in datasets},
    )


HOLDS, NOT_SHOWN, CONTRADICTED = "holds", "not shown", "contradicted"
RULED_OUT, INCLUDED, EXCEEDED = "ruled out", "within the interval", "exceeded"
TOO_WIDE, NOT_PUBLISHED = "interval too wide", "none printed"
_ALPHA = 0.05
VERDICT_RULE = (
    "A comparison holds if its whole interval is on the claimed side. It is contradicted if the "
    "interval is wholly on the other side even when widened for the number of comparisons in its "
    "claim (Bonferroni). Otherwise it is not shown, which does not mean false. A claim holds if "
    "all its comparisons do, and is contradicted if any is. For a difference that is not shown, "
    "the published gain either lies outside our interval (ruled out), or inside it (interval too "
    "wide). For the cutoff, the interval is too wide if it crosses the margin."
)


@dataclass(frozen=True)
class Finding:
    """The result for one contrast."""

    label: str
    #: None where our results, or the published cells, are missing.
    ours: Estimate | None
    published: float | None
    #: Empty for a contrast that is only shown as context.
    verdict: str
    #: What the interval says of the published gain.
    remark: str


@dataclass(frozen=True)
class ClaimResult:
    claim: Claim
    #: The claim's verdict, with its comparisons' mean or, given a margin, the largest of them.
    overall: Finding
    comparisons: list[Finding]
    context: list[Finding]

    def with_verdict(self, verdict: str) -> list[Finding]:
        return [finding for finding in self.comparisons if finding.verdict == verdict]


def verdict(ours: Estimate | None, comparisons: int = 1, margin: float | None = None) -> str:
    """Test one of a claim's `comparisons`: that it is positive or, with a margin, within it."""
    if ours is None:
        return ABSENT
    low, high = ours.interval(1 - _ALPHA)
    wide_low, wide_high = ours.interval(1 - _ALPHA / comparisons)
    if margin is None:
        holds, fails = low > 0, wide_high < 0
    else:
        holds, fails = -margin < low and high < margin, wide_low > margin or wide_high < -margin
    return HOLDS if holds else CONTRADICTED if fails else NOT_SHOWN


def remark(
    ours: Estimate | None, gain: float | None, outcome: str, margin: float | None = None
) -> str:
    """Whether the interval rules the published `gain` out, or is too wide to give a verdict."""
    if ours is None or (gain is None and outcome != NOT_SHOWN):
        return ""
    if gain is None:
        return NOT_PUBLISHED if margin is None else TOO_WIDE
    low, high = ours.interval(1 - _ALPHA)
    if not low <= gain <= high:
        return EXCEEDED if low > max(gain, 0) else RULED_OUT
    return TOO_WIDE if outcome == NOT_SHOWN or low <= 0 <= high else INCLUDED


def evaluate_claim(claim: Claim, runs: PaperRuns) -> ClaimResult:
    def found(label: str, ours: Estimate | None, gain: float | None, outcome: str) -> Finding:
        return Finding(label, ours, gain, outcome, remark(ours, gain, outcome, claim.margin))

    def finding(label: str, contrast: Contrast, is_tested: bool) -> Finding:
        ours = estimate(contrast, runs)
        outcome = verdict(ours, len(claim.comparisons), claim.margin) if is_tested else ""
        return found(label, ours, claim.published.get(label, published_value(contrast)), outcome)

    comparisons = [finding(*item, is_tested=True) for item in claim.comparisons.items()]
    context = [finding(*item, is_tested=False) for item in claim.context.items()]
    verdicts = {each.verdict for each in comparisons} or {ABSENT}
    outcome = next(v for v in (ABSENT, CONTRADICTED, NOT_SHOWN, HOLDS) if v in verdicts)
    if claim.margin is None or outcome == ABSENT:
        label, summary = "mean", average(list(claim.comparisons.values()))
    else:
        sizes = {each.label: abs(each.ours.mean) for each in comparisons if each.ours}
        label, summary = "largest change", claim.comparisons[max(sizes, key=sizes.__getitem__)]
    gains = [each.published for each in comparisons if each.published is not None]
    gain = fmean(gains) if 0 < len(gains) == len(comparisons) else None
    overall = found(label, estimate(summary, runs), gain, outcome)
    return ClaimResult(claim, overall, comparisons, [each for each in context if each.ours])
