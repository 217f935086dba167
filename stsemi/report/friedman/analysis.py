"""Comparing methods over data sets or folds: Friedman's test, then post-hoc tests of the pairs.

As in Demšar (2006), a block is one data set (or one fold) on which every method has a score.
A `Ranking` holds the outcome, which the text, the tables and the diagram all show.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from numbers import Real

import numpy as np
import pandas as pd

from stsemi.arrays import Floats
from stsemi.errors import InputError, check_choice, unknown_name
from stsemi.experiment.metrics import FIT_TIME, METRICS, TIME, Metric
from stsemi.experiment.result_files import CELL, ResultFiles
from stsemi.report.experiment import Comparison, comparisons, display_names
from stsemi.stats import ties
from stsemi.stats.bayesian import Posterior, bayesian_signed_rank, bayesian_t_test
from stsemi.stats.friedman import (
    Permutation,
    RankTest,
    adjust_p_values,
    friedman,
    friedman_permutation,
    groups,
    rank_test,
)
from stsemi.stats.ties import rank_blocks
from stsemi.stats.ttest import CorrectedT, corrected_t_test
from stsemi.stats.wilcoxon import SignedRanks, wilcoxon


@dataclass(frozen=True)
class Options:
    """The user's choices for a test."""

    #: The column of scores; None for accuracy, or for a score file's only such column.
    metric: str | None = None
    #: Compare each method with this one alone, and not with every other method.
    control: str | None = None
    alpha: float = 0.05
    #: "datasets" or "folds"; None for the config's choice, or data sets if there are several.
    blocks: str | None = None
    #: None means higher is better, unless the names in a score file make that doubtful.
    lower_is_better: bool | None = None
    tie_correction: bool = True
    drop_incomplete: bool = False
    #: Also rank the reference algorithms, which see every label.
    include_all_labels: bool = False
    #: The correction for multiple comparisons: "holm" or "finner".
    correction: str = "holm"
    #: The half-width of the region of practical equivalence, or None for no Bayesian test.
    rope: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must be between 0 and 1, not {self.alpha:g}")
        check_choice("`blocks`", self.blocks or "datasets", ["datasets", "folds"])
        check_choice("`correction`", self.correction, ["holm", "finner"])
        if self.rope is not None and not (isinstance(self.rope, Real) and 0 <= self.rope < np.inf):
            raise InputError(f"`rope` must be a number from 0, not {self.rope!r}")


@dataclass(frozen=True)
class NamedColumns:
    """The columns of a score file that the user names, where the headings do not tell."""

    dataset: str | None = None
    method: str | None = None
    by: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


KEYS = ["dataset", "repeat", "fold"]
_MAX_LISTED = 5


class NothingToTest(InputError):
    """The scores are valid, but too few or of the wrong kind for the test asked for."""


@dataclass(frozen=True)
class Scores:
    """The scores of one comparison, from a run or from a score file."""

    #: The name of the experiment or file, and the classifier and sweep point within it.
    source: str
    label: str
    metric: str
    #: Indexed by `KEYS`, with one column per method. NaN is a missing score.
    table: pd.DataFrame
    #: The methods that see every label, and so do not compete.
    references: list[str]
    over_folds: bool
    #: Whether the folds are in fact independent draws of the labels.
    draws: bool = False
    #: What an experiment knows about the metric. The user's option overrides its direction.
    definition: Metric | None = None
    #: The methods that do not give this metric at all.
    unscored: Sequence[str] = ()
    #: The names to show, where they are not those of `table`.
    shown: Mapping[str, str] = field(default_factory=dict)
    #: The same for `label`.
    shown_label: str = ""

    @property
    def title(self) -> str:
        return ": ".join(filter(None, [self.source, self.label]))

    @property
    def display_title(self) -> str:
        """The title in headings and captions. JSON and file names use `title`."""
        return ": ".join(filter(None, [self.source, self.shown_label or self.label]))

    def by_dataset(self) -> Iterator["Scores"]:
        """Each data set as a comparison of its own."""
        for dataset, table in self.table.groupby(level="dataset", sort=False):
            label, shown_label = (
                ", ".join(filter(None, [str(dataset), own]))
                for own in (self.label, self.shown_label or self.label)
            )
            yield replace(self, label=label, shown_label=shown_label, table=table, over_folds=True)


def score_table(rows: pd.DataFrame, datasets: list[str], methods: list[str]) -> pd.DataFrame:
    """Pivot rows of `KEYS`, method and score, with the data sets and methods in this order."""
    table = rows.pivot(index=KEYS, columns="method", values="score").reindex(columns=methods)
    keys: dict[str, list[tuple]] = {dataset: [] for dataset in datasets}
    for key in table.index:
        keys[key[0]].append(key)
    ordered = [key for dataset, own in keys.items() for key in own or [(dataset, 1, 1)]]
    return table.reindex(pd.MultiIndex.from_tuples(ordered, names=KEYS)).astype(float)


def experiment_scores(results: ResultFiles, options: Options) -> list[Scores]:
    """The scores for each classifier and sweep point."""
    metric = options.metric or "accuracy"
    if metric not in results.folds or metric not in results.metrics:
        raise InputError(f"{results.name}: {unknown_name('metric', metric, results.metrics)}")
    if metric == TIME and options.blocks == "folds":
        raise InputError(f"{results.name}: a fit time is a mean, so there is none for each fold")
    over_folds = (options.blocks or results.config["blocks"]) == "folds" and metric != TIME
    failed = {fit["algorithm"] for fit in results.manifest["failed"]}
    found = []
    for comparison in comparisons(_failures_as_blanks(results)):
        # Whether an algorithm gives a metric can depend on its base classifier.
        scored = {*comparison.folds.algorithm[comparison.folds[metric].notna()].unique(), *failed}
        unscored = [name for name in comparison.algorithms if scored and name not in scored]
        scores = comparison_scores(comparison, metric)
        found.append(replace(scores, over_folds=over_folds, unscored=unscored))
    return found


def comparison_scores(comparison: Comparison, metric: str) -> Scores:
    results = comparison.results
    rows = comparison.folds[[*KEYS, "algorithm", metric]].set_axis(
        [*KEYS, "method", "score"], axis=1
    )
    if metric == TIME:  # one score per cell, or none if a fit failed
        rows = rows.sort_values("score", na_position="first").drop_duplicates(["dataset", "method"])
        rows = rows.assign(repeat=1, fold=1)
    elif results.is_transductive:
        rows = rows.assign(fold=rows["repeat"], repeat=1)
    return Scores(
        results.name,
        comparison.label,
        metric,
        score_table(rows, comparison.datasets, comparison.algorithms),
        comparison.references,
        over_folds=False,
        draws=results.is_transductive,
        definition=results.metric(metric),
        shown=display_names(results, "algorithms"),
        shown_label=comparison.display_label,
    )


def _failures_as_blanks(results: ResultFiles) -> ResultFiles:
    """Add each failed fit as a row without scores, so that only its fold is missing."""
    if not results.manifest["failed"]:
        return results
    failed = pd.DataFrame(results.manifest["failed"], columns=[*CELL, "repeat", "fold"])
    folds = pd.concat([results.folds, failed], ignore_index=True)
    return replace(results, manifest={**results.manifest, "failed": []}, folds=folds)


@dataclass(frozen=True)
class Blocks:
    """A complete block design: the scores that remain for the test."""

    methods: list[str]
    #: Blocks by methods: each data set's mean, or the folds of the first repeat.
    scores: Floats
    #: Over folds only: the folds of every repeat by methods, and how many one repeat has.
    every_fold: Floats | None
    folds: int
    #: What was left out.
    references: list[str]
    dropped: list[str]


def complete_blocks(scores: Scores, options: Options) -> Blocks:
    """Raise `InputError` for a missing score, and `NothingToTest` where too little is left."""
    references = _references(scores, options)
    table = scores.table.drop(columns=[*references, *scores.unscored], errors="ignore")
    methods = list(table.columns)
    if len(methods) < 2:
        raise NothingToTest("a test needs at least two methods")
    if options.control is not None and options.control not in methods:
        raise NothingToTest(unknown_name("control", options.control, methods))
    if table.isna().all(axis=None):
        raise NothingToTest(f"there are no values of {scores.metric}")
    missing = table.isna()
    if not scores.over_folds:
        missing = missing.groupby("dataset", sort=False).any()
    if missing.any(axis=None) and not options.drop_incomplete:
        raise InputError(_missing_message(missing, scores))
    incomplete = missing.index[missing.any(axis=1)]
    dropped = [_block_name(key, missing.index) for key in incomplete]
    if scores.over_folds:
        repeats = table.index.get_level_values("repeat")
        folds = int(repeats.value_counts().max())
        complete = table.drop(incomplete)
        first = complete[complete.index.get_level_values("repeat") == repeats[0]]
        blocks = Blocks(methods, first.to_numpy(), complete.to_numpy(), folds, references, dropped)
    else:
        means = [
            [ties.mean(column) for column in own.to_numpy().T]
            for dataset, own in table.groupby("dataset", sort=False)
            if dataset not in incomplete
        ]
        blocks = Blocks(methods, np.array(means), None, 0, references, dropped)
    if scores.over_folds and blocks.folds == 1 and len(table) > 1:
        raise NothingToTest(
            "runs on one data set overlap by an unknown share, so they cannot be tested; if they "
            "are the folds of a cross-validation, call their column fold"
        )
    if len(blocks.scores) < 2:
        raise NothingToTest("a test needs at least two complete data sets, or two folds of one")
    return blocks


def _references(scores: Scores, options: Options) -> list[str]:
    """The references to leave out. One stays if the user asked for it, or a test needs it."""
    references = [name for name in scores.references if name != options.control]
    too_few = len(set(scores.table) - {*references, *scores.unscored}) < 2
    return [] if options.include_all_labels or too_few else references


def _block_name(key: object, index: pd.Index) -> str:
    if not isinstance(key, tuple):
        return str(key)
    _, repeat, fold = key
    return f"fold {fold}" + (f" of repeat {repeat}" if len(index.unique("repeat")) > 1 else "")


def _missing_message(missing: pd.DataFrame, scores: Scores) -> str:
    cells = [
        f"{missing.columns[column]!r} on {_block_name(missing.index[row], missing.index)!r}"
        for row, column in np.argwhere(missing.to_numpy())
    ]
    more = f" and {len(cells) - _MAX_LISTED} more" if len(cells) > _MAX_LISTED else ""
    return (
        f"missing {scores.metric} for {', '.join(cells[:_MAX_LISTED])}{more}; "
        f"`drop_incomplete=True` leaves out such {'folds' if scores.over_folds else 'data sets'}"
    )


#: Up to this many blocks there is a permutation p-value.
FEW_BLOCKS = 15


@dataclass(frozen=True)
class Pair:
    """Wins, rank sums and differences are in `first`'s favor, also where lower is better."""

    first: str
    second: str
    signed_ranks: SignedRanks
    #: Only in a test over folds, where it is used instead of `signed_ranks`.
    corrected_t: CorrectedT | None
    p_holm: float
    #: With the correction that the user chose. This is the one that decides.
    p_adjusted: float
    #: Only with a `rope`.
    posterior: Posterior | None
    #: None where no difference is significant.
    better: str | None


class Ranking:
    """Friedman's test of one comparison and its post-hoc tests. May raise `InputError`."""

    def __init__(self, scores: Scores, options: Options) -> None:
        if options.lower_is_better is None:
            is_lower = scores.definition is not None and scores.definition.sign < 0
            options = replace(options, lower_is_better=is_lower)
        self.scores, self.options = scores, options
        self.title, self.metric = scores.title, scores.metric
        self.blocks = complete_blocks(scores, options)
        self.n_blocks = len(self.blocks.scores)
        self.over_folds = scores.over_folds
        sign = -1 if options.lower_is_better else 1
        #: Blocks by methods.
        self.ranks = rank_blocks(sign * self.blocks.scores)
        means = zip(self.blocks.methods, self.ranks.mean(axis=0).tolist(), strict=True)
        #: Best first.
        self.mean_ranks: dict[str, float] = dict(sorted(means, key=lambda item: item[1]))
        self.corrected = friedman(self.ranks)
        self.uncorrected = friedman(self.ranks, tie_correction=False)
        self.chi_square = self.corrected if options.tie_correction else self.uncorrected
        self.pairs = _pairs(self, sign)

    def display_name(self, method: str) -> str:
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
    def n_paired(self) -> int:
        """The sample size of a pairwise test: over folds, it uses those of every repeat."""
        return self.n_blocks if self.blocks.every_fold is None else len(self.blocks.every_fold)

    @property
    def metric_name(self) -> str:
        known = (METRICS | {TIME: FIT_TIME}).get(self.metric)
        return known.label if known else self.metric

    @property
    def has_direction(self) -> bool:
        """Whether the method with rank 1 can be called the best."""
        return self.metric not in METRICS or METRICS[self.metric].has_direction

    @property
    def omnibus_p(self) -> float:
        return (self.permutation or self.chi_square).p_value

    @property
    def omnibus_not_significant(self) -> bool:
        """Whether Friedman's test is not significant, so that no pair counts as different."""
        several = len(self.mean_ranks) > 2 and not self.over_folds
        return several and self.omnibus_p >= self.options.alpha

    @property
    def correction_name(self) -> str:
        return self.options.correction.capitalize()

    def can_be_significant(self, pairs: int) -> bool:
        """Whether a win on every data set would be significant among this many pairs."""
        best = adjust_p_values([2 * 0.5**self.n_blocks] * pairs, self.options.correction)
        return self.over_folds or best[0] < self.options.alpha

    @property
    def mean_scores(self) -> dict[str, float]:
        means = self.blocks.scores.mean(axis=0).tolist()
        return dict(zip(self.blocks.methods, means, strict=True))

    def rank_tests(self) -> dict[str, tuple[RankTest, float, float]]:
        """Each method's mean rank against the control's, with Holm's p and the chosen one."""
        ranks, control = self.mean_ranks, self.options.control
        if control is None or self.over_folds or len(ranks) == 2:
            return {}
        names = [pair.second for pair in self.pairs]
        tests = [rank_test(ranks[control] - ranks[n], self.n_blocks, len(ranks)) for n in names]
        p_values = [test.p_value for test in tests]
        adjusted = (adjust_p_values(p_values, name) for name in ("holm", self.options.correction))
        return dict(zip(names, zip(tests, *adjusted, strict=True), strict=True))

    def groups(self) -> list[list[str]]:
        """The groups of methods that were compared and do not differ significantly."""
        names = list(self.mean_ranks)
        not_different = np.zeros((len(names), len(names)), dtype=bool)
        for pair in self.pairs:
            not_different[names.index(pair.first), names.index(pair.second)] = pair.better is None
        cliques = groups(not_different | not_different.T)
        return [[names[member] for member in clique] for clique in cliques]


def _pairs(ranking: Ranking, sign: int) -> list[Pair]:
    options = ranking.options
    names = list(combinations(ranking.mean_ranks, 2))
    if options.control is not None:
        names = [(options.control, name) for name in ranking.mean_ranks if name != options.control]
    tests = [_test_pair(ranking, sign, *pair) for pair in names]
    p_values = [(corrected_t or signed).p_value for signed, corrected_t, _ in tests]
    adjusted = (adjust_p_values(p_values, name) for name in ("holm", options.correction))
    pairs = []
    for pair, test, p_holm, p_adjusted in zip(names, tests, *adjusted, strict=True):
        signed, corrected_t, posterior = test
        difference = corrected_t.difference.mean if corrected_t else signed.r_plus - signed.r_minus
        is_significant = p_adjusted < options.alpha and not ranking.omnibus_not_significant
        better = pair[0 if difference > 0 else 1] if is_significant else None
        first, second = pair
        pairs.append(
            Pair(first, second, signed, corrected_t, p_holm, p_adjusted, posterior, better)
        )
    return pairs


def _test_pair(
    ranking: Ranking, sign: int, first: str, second: str
) -> tuple[SignedRanks, CorrectedT | None, Posterior | None]:
    blocks, rope = ranking.blocks, ranking.options.rope
    columns = [blocks.methods.index(first), blocks.methods.index(second)]
    a, b = sign * blocks.scores[:, columns].T
    signed = wilcoxon(a, b)
    if blocks.every_fold is None:
        return signed, None, None if rope is None else bayesian_signed_rank(a, b, rope)
    a, b = sign * blocks.every_fold[:, columns].T
    t_test = corrected_t_test(a, b, None if ranking.scores.draws else blocks.folds)
    return signed, t_test, None if rope is None else bayesian_t_test(t_test.difference, rope)


@dataclass
class Analysis:
    """The tests of several comparisons, and the reasons why others have no test."""

    tests: list[Ranking] = field(default_factory=list)
    #: A skipped comparison is too small for a test. A refused one has missing or invalid scores.
    skipped: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add(self, comparisons: Iterable[Scores], options: Options) -> None:
        for whole in comparisons:
            separately = whole.over_folds or len(whole.table.index.unique("dataset")) == 1
            for scores in whole.by_dataset() if separately else [whole]:
                try:
                    self.tests.append(Ranking(scores, options))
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
