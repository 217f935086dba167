"""Each comparison's tests, and the decisions that its text, tables and diagram all show."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from stsemi.arrays import Floats
from stsemi.errors import InputError
from stsemi.experiment.results import ResultFiles
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.scores import (
    Blocks,
    NothingToTest,
    Scores,
    complete_blocks,
    experiment_scores,
)
from stsemi.report.wording import METRIC_NAMES
from stsemi.stats.friedman import ChiSquare, RankTest, friedman, rank_test
from stsemi.stats.means import CorrectedT, corrected_t_test
from stsemi.stats.multiple import groups, holm
from stsemi.stats.permutation import Permutation, friedman_permutation
from stsemi.stats.ties import rank_blocks
from stsemi.stats.wilcoxon import SignedRanks, wilcoxon

#: Up to this many blocks there is a permutation p-value.
FEW_BLOCKS = 15


@dataclass(frozen=True)
class Pair:
    """Wins, rank sums and differences are in `first`'s favour, also where lower is better."""

    first: str
    second: str
    signed_ranks: SignedRanks
    #: Over folds only, where it decides in place of `signed_ranks`.
    corrected_t: CorrectedT | None
    p_holm: float
    #: None where no difference is shown.
    better: str | None


@dataclass(frozen=True)
class Ranking:
    scores: Scores
    options: Options
    blocks: Blocks
    #: Blocks by methods.
    ranks: Floats
    #: Best first.
    mean_ranks: dict[str, float]
    corrected: ChiSquare
    uncorrected: ChiSquare
    pairs: list[Pair]

    @property
    def title(self) -> str:
        return self.scores.title

    @property
    def metric(self) -> str:
        return self.scores.metric

    def show(self, method: str) -> str:
        """Its name in sentences, tables and diagrams."""
        return self.scores.shown.get(method, method)

    @cached_property
    def permutation(self) -> Permutation | None:
        return friedman_permutation(self.ranks) if len(self.ranks) <= FEW_BLOCKS else None

    @property
    def unit(self) -> str:
        """What the blocks are."""
        return ("draws" if self.scores.draws else "folds") if self.over_folds else "data sets"

    @property
    def t_test(self) -> str:
        return "paired t-test" if self.scores.draws else "corrected t-test"

    @property
    def over_folds(self) -> bool:
        return self.blocks.every_fold is not None

    @property
    def n_blocks(self) -> int:
        return len(self.blocks.scores)

    @property
    def n_paired(self) -> int:
        """How many blocks decide a pair: over folds, those of every repeat."""
        return self.n_blocks if self.blocks.every_fold is None else len(self.blocks.every_fold)

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES.get(self.metric, self.metric)

    @property
    def chi_square(self) -> ChiSquare:
        """The form that the user asked to see."""
        return self.corrected if self.options.tie_correction else self.uncorrected

    @property
    def omnibus_p(self) -> float:
        return (self.permutation or self.chi_square).p_value

    @property
    def gated(self) -> bool:
        """Whether Friedman's test, by not rejecting, keeps every pair from being different."""
        several = len(self.mean_ranks) > 2 and not self.over_folds
        return several and self.omnibus_p >= self.options.alpha

    def could_separate(self, pairs: int) -> bool:
        """Whether a win on every data set would be significant among this many pairs."""
        return self.over_folds or 2 * 0.5**self.n_blocks * pairs < self.options.alpha

    @property
    def mean_scores(self) -> dict[str, float]:
        means = self.blocks.scores.mean(axis=0).tolist()
        return dict(zip(self.blocks.methods, means, strict=True))

    def rank_tests(self) -> dict[str, tuple[RankTest, float]]:
        """Each method's mean rank against the control's, with Holm's p. They decide nothing."""
        ranks, control = self.mean_ranks, self.options.control
        if control is None or self.over_folds or len(ranks) == 2:
            return {}
        names = [pair.second for pair in self.pairs]
        tests = [rank_test(ranks[control] - ranks[n], self.n_blocks, len(ranks)) for n in names]
        adjusted = holm([test.p_value for test in tests])
        return dict(zip(names, zip(tests, adjusted, strict=True), strict=True))

    def groups(self) -> list[list[str]]:
        """Two methods share a group exactly if they were compared and no difference was shown."""
        names = list(self.mean_ranks)
        alike = np.zeros((len(names), len(names)), dtype=bool)
        for pair in self.pairs:
            alike[names.index(pair.first), names.index(pair.second)] = pair.better is None
        return [[names[member] for member in group] for group in groups(alike | alike.T)]


def rank(scores: Scores, options: Options) -> Ranking:
    """Test one comparison, or raise `InputError`."""
    blocks = complete_blocks(scores, options)
    if options.lower_is_better is None:
        options = replace(options, lower_is_better=scores.lower_is_better)
    sign = -1 if options.lower_is_better else 1
    ranks = rank_blocks(sign * blocks.scores)
    means = dict(zip(blocks.methods, ranks.mean(axis=0).tolist(), strict=True))
    ranking = Ranking(
        scores=scores,
        options=options,
        blocks=blocks,
        mean_ranks=dict(sorted(means.items(), key=lambda item: item[1])),
        corrected=friedman(ranks),
        uncorrected=friedman(ranks, tie_correction=False),
        ranks=ranks,
        pairs=[],
    )
    ranking.pairs.extend(_pairs(ranking, sign))
    return ranking


def _pairs(ranking: Ranking, sign: int) -> list[Pair]:
    blocks, options = ranking.blocks, ranking.options
    names = list(combinations(ranking.mean_ranks, 2))
    if options.control is not None:
        names = [(options.control, name) for name in ranking.mean_ranks if name != options.control]
    tests: list[tuple[SignedRanks, CorrectedT | None]] = []
    for pair in names:
        columns = [blocks.methods.index(name) for name in pair]
        corrected_t = None
        if blocks.every_fold is not None:
            first, second = sign * blocks.every_fold[:, columns].T
            corrected_t = corrected_t_test(
                first, second, None if ranking.scores.draws else blocks.folds
            )
        tests.append((wilcoxon(*(sign * blocks.scores[:, columns].T)), corrected_t))
    adjusted = holm([(corrected_t or signed).p_value for signed, corrected_t in tests])
    pairs = []
    for pair, (signed, corrected_t), p_holm in zip(names, tests, adjusted, strict=True):
        lead = corrected_t.difference.mean if corrected_t else signed.r_plus - signed.r_minus
        better = (
            pair[0 if lead > 0 else 1] if p_holm < options.alpha and not ranking.gated else None
        )
        pairs.append(Pair(*pair, signed, corrected_t, p_holm, better))
    return pairs


@dataclass
class Analysis:
    """The tests of several comparisons, of which one that fails does not stop the others."""

    tests: list[Ranking] = field(default_factory=list)
    #: Why a comparison has no test: it is too small for one, or its scores are at fault.
    skipped: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add(self, comparisons: Iterable[Scores], options: Options) -> None:
        for whole in comparisons:
            apart = whole.over_folds or len(whole.table.index.unique("dataset")) == 1
            for scores in whole.apart() if apart else [whole]:
                try:
                    self.tests.append(rank(scores, options))
                except NothingToTest as reason:
                    self.skipped.append(f"{scores.title}: {reason}")
                except InputError as error:
                    self.refused.append(f"{scores.title}: {error}")


def analyse(results: ResultFiles, options: Options | None = None) -> Analysis:
    """One test for each classifier and sweep point, and over folds also for each data set."""
    options = options or Options()
    analysis = Analysis()
    analysis.add(experiment_scores(results, options), options)
    return analysis
