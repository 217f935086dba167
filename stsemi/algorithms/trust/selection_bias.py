"""Which labeled rows to score, and tests for selection bias between them and the unlabeled rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.stats import fisher_exact, kruskal, ks_2samp, rankdata
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from stsemi.algorithms.ensemble.features import FeatureTransformer
from stsemi.algorithms.ensemble.kernels import leave_one_out
from stsemi.algorithms.ensemble.stacking import is_singleton
from stsemi.arrays import Bools, Floats, Ints, Rows, take_rows
from stsemi.encoding import MAX_CATEGORIES, Columns
from stsemi.encoding.encoder import strings
from stsemi.encoding.text import WORD
from stsemi.labels import UNLABELED

SAMPLINGS = ("unknown", "random")
#: An estimate needs at least this many scored labels.
MIN_LABELS = 10
#: The fraction of an audit that may stay unlabeled.
MAX_UNANSWERED = 0.2
#: The test compares at most this many labeled rows, and as many unlabeled ones.
MAX_COMPARED = 1_500
N_PERMUTATIONS, LEVEL = 500, 0.01
#: Rows that are said to be random fail only if the statistic is this many times its critical value.
RANDOM_SAMPLE_FACTOR = 1.5
N_NEIGHBORS, N_COMPONENTS = 3, 40
#: To explain a difference, this many of a text column's most frequent words are tried.
MAX_WORDS = 300
#: The significance level of the tests on the rows' positions.
POSITION_LEVEL = 0.002


@dataclass(frozen=True)
class Withheld:
    """Why there is no estimate."""

    code: Literal[
        "too_few_labels", "selection_bias", "audit_bias", "unknown_shares", "too_few_confident"
    ]
    message: str
    #: For a bias: the sentence of `message` that says what differs.
    detail: str = ""


@dataclass(frozen=True)
class LabelSources:
    """How the rows of a table came to be labeled. Each field but the last is a mask of rows."""

    #: Chosen by the user.
    given: Bools
    #: Drawn at random from the unlabeled rows. Some may still be unlabeled.
    audit: Bools
    #: Chosen or corrected with the model's help.
    suggested: Bools
    #: Whether the user states that the given rows are a random sample.
    given_at_random: bool

    @classmethod
    def from_masks(
        cls, codes: Ints, audit: ArrayLike | None, suggested: ArrayLike | None, sampling: str
    ) -> Self:
        """Validate a caller's arguments."""
        check_sampling(sampling)
        n, labeled = len(codes), codes != UNLABELED
        masks = [np.zeros(n, bool) if m is None else np.asarray(m) for m in (audit, suggested)]
        if any(mask.dtype != bool or mask.shape != (n,) for mask in masks):
            raise ValueError(f"audit and suggested must hold True or False for all {n} rows.")
        if (masks[0] & masks[1]).any():
            raise ValueError("A row cannot be both an audit row and a suggested one.")
        given = labeled & ~masks[0] & ~masks[1]
        return cls(given, masks[0], masks[1] & labeled, sampling == "random")


@dataclass(frozen=True)
class Sample:
    """The labeled rows that are scored."""

    rows: Ints
    kind: Literal["given", "audit", "pooled"]
    #: False if they are taken to be random only within each class.
    is_random: bool
    n_unlabeled: int
    #: The audit rows that were left unlabeled.
    n_unanswered: int = 0
    #: The suggested labels that were taken from the unlabeled rows after the sample was chosen.
    n_suggested: int = 0
    withheld: Withheld | None = None

    @property
    def audit_advised(self) -> bool:
        """Suggestions remove the hard unlabeled rows, so the estimate is biased downward."""
        return self.n_suggested >= MIN_LABELS


def check_sampling(sampling: str) -> None:
    if sampling not in SAMPLINGS:
        raise ValueError(f"sampling must be 'unknown' or 'random', not {sampling!r}.")


def shuffled_rows(
    codes: Ints, duplicates: Bools, audit: Bools, rng: np.random.Generator | np.random.RandomState
) -> tuple[Ints, Ints]:
    """The labeled rows without `duplicates`, with the audit first, and the unlabeled rows."""
    order = rng.permutation(len(codes))
    is_unlabeled = codes[order] == UNLABELED
    labeled = order[~is_unlabeled & ~duplicates[order]]
    return labeled[np.argsort(~audit[labeled], kind="stable")], order[is_unlabeled]


def select_sample(held_out: Ints, sources: LabelSources, test: "SelectionBiasTest") -> Sample:
    """Choose among the `held_out` rows: a completed audit, the given labels, or both.

    An audit is scored once `MIN_LABELS` of its rows are labeled, and at most `MAX_UNANSWERED` are
    not. Given labels that are said to be random are pooled with it, unless the pool fails the test
    or `MIN_LABELS` rows were suggested. Suggested and corrected rows are never scored, because they
    were chosen for being hard.
    """
    codes = test.codes
    unlabeled = codes == UNLABELED
    n_unlabeled, n_unanswered = int(unlabeled.sum()), int((sources.audit & unlabeled).sum())

    def is_large_enough(rows: Ints) -> bool:
        return len(rows) >= MIN_LABELS and bool(is_singleton(codes)[rows].mean() < 0.5)

    # An audit that is complete, but too small to stand alone, joins the given labels.
    rows = held_out[(sources.given if n_unanswered else sources.given | sources.audit)[held_out]]
    # Where all rows are labeled, their class shares are the table's.
    is_random = sources.given_at_random or not n_unlabeled
    given = Sample(rows, "given", is_random, n_unlabeled, 0, int(sources.suggested.sum()))

    audit = held_out[sources.audit[held_out]]
    is_answered = n_unanswered <= MAX_UNANSWERED * sources.audit.sum()
    if is_answered and is_large_enough(audit):
        # Only a part of a very large audit is held out.
        n_missing = round(n_unanswered * len(audit) / (sources.audit & ~unlabeled).sum())
        if bias := test(audit, sources.suggested, is_random=True):
            message = f"The audit rows differ from the unlabeled rows. {bias.detail}"
            return replace(given, withheld=replace(bias, code="audit_bias", message=message))
        both = held_out[(sources.given | sources.audit)[held_out]]
        can_pool = sources.given_at_random and len(both) > len(audit) and not given.audit_advised
        if can_pool and not test(both, sources.suggested, is_random=True):
            return replace(given, rows=both, kind="pooled", n_unanswered=n_missing)
        return Sample(audit, "audit", True, n_unlabeled, n_missing)

    if not is_large_enough(rows):
        message = (
            f"Too few labels to estimate the accuracy: it needs {MIN_LABELS} that were not "
            "suggested, most of them in classes with two or more labels."
        )
        return replace(given, withheld=Withheld("too_few_labels", message))
    bias = test(rows, sources.suggested, is_random)
    if bias and len(audit) and not is_answered:
        note = f"The audit does not count while {n_unanswered:,} of its rows are unlabeled."
        bias = replace(bias, message=f"{bias.message} {note}")
    return replace(given, withheld=bias)


def surplus_duplicates(X: Floats, codes: Ints, given: Bools) -> Bools:
    """The `given` rows to drop, so that a held-out row is not predicted from its own duplicate.

    There are none if unlabeled rows have a labeled duplicate as often as labeled rows do (Fisher's
    test). Otherwise a row keeps as many copies as its unlabeled duplicates account for.
    """
    surplus, unlabeled = np.zeros(len(codes), dtype=bool), codes == UNLABELED
    ids = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]
    counts = np.bincount(ids[given], minlength=len(codes))
    repeated, matched = (counts[ids[given]] > 1).sum(), (counts[ids[unlabeled]] > 0).sum()
    unmatched = unlabeled.sum() - matched
    # Labeled duplicates come in pairs, so they are half as much evidence as unlabeled ones.
    table = [[repeated // 2, (given.sum() - repeated) // 2], [matched, unmatched]]
    if fisher_exact(table, alternative="greater").pvalue > 0.001:
        return surplus

    rows = np.flatnonzero(given)
    groups = pd.Series(rows).groupby([ids[rows], codes[rows]])
    n_earlier, n_equal = groups.cumcount().to_numpy(), groups.transform("size").to_numpy()
    n_unlabeled = np.bincount(ids[unlabeled], minlength=len(codes))[ids[rows]]
    # The labeling rate is estimated from the rows that have no unlabeled duplicate.
    rate = ((n_earlier == 0) & (n_unlabeled == 0)).sum() / max(unmatched, 1)
    surplus[rows] = n_earlier >= np.maximum(1, rate * n_unlabeled * n_equal / counts[ids[rows]])
    return surplus


@dataclass(frozen=True)
class SelectionBiasTest:
    """A two-sample permutation test between some labeled rows and the unlabeled ones.

    Unless the rows are said to be random, they pass if any of three reweightings of their classes
    does, so that different class shares alone do not fail the test. They must also not be one block
    of a sorted table. An audit, or labels that are said to be random, fail only on overwhelming
    evidence: see `RANDOM_SAMPLE_FACTOR`.
    """

    X: Rows
    columns: Columns
    codes: Ints
    transformer: FeatureTransformer
    rng: np.random.Generator

    def __call__(self, rows: Ints, suggested: Bools, is_random: bool) -> Withheld | None:
        """Why the `rows` fail the test, or None if they pass."""
        unlabeled = self.codes == UNLABELED
        if unlabeled.sum() < MIN_LABELS:
            return None
        detail, are_easier = self._compare(rows, unlabeled, is_random)
        # Suggestions remove hard rows from the unlabeled ones, which only lowers an estimate.
        # Once they outnumber the unlabeled rows, they would hide any other difference.
        if detail and not are_easier and 0 < suggested.sum() < unlabeled.sum():
            detail, _ = self._compare(rows, unlabeled | suggested, is_random)
        if not detail and not is_random and _is_block_of_sorted_table(rows, self.codes):
            detail = "They are one block of rows, and the table's order depends on the class."
        message = f"The labeled rows are not representative of the unlabeled rows. {detail}"
        return Withheld("selection_bias", message, detail) if detail else None

    def _compare(self, rows: Ints, others: Bools, is_random: bool) -> tuple[str, bool]:
        """A sentence on what differs, if anything, and whether the `rows` are easier."""
        compared = self.rng.permutation(np.flatnonzero(others))[:MAX_COMPARED]
        X, y, n = take_rows(self.X, np.r_[rows, compared]), self.codes[rows], len(rows)
        features = self.transformer(X).with_text.ranks
        scores = _class_scores(features, y)
        are_easier = bool(_margins(scores[:n]).mean() > _margins(scores[n:]).mean())
        for weights in [np.ones(n)] if is_random else _class_weightings(scores, y):
            critical, z_scores = _permutation_test(features, scores, weights, self.rng)
            threshold = RANDOM_SAMPLE_FACTOR * critical if is_random else critical
            if max(z_scores.values()) <= threshold:
                return "", are_easier

        # Name a column wherever one clearly differs, as that is what a user can check.
        clear = {name for name, z in z_scores.items() if z >= min(3, max(z_scores.values()))}
        detail = "They lie in clusters, or are near duplicates of each other."
        if clear & {"column", "columns", "components", "range"}:
            detail = _describe_column(X, self.columns, weights)
        elif is_random and "classes" in clear:
            detail = "They have a different mix of classes."
        elif clear & {"classes", "margin"}:
            detail = f"They are {'easier' if are_easier else 'harder'} to classify."
        return detail, are_easier


def _is_block_of_sorted_table(rows: Ints, codes: Ints) -> bool:
    """Whether the labeled `rows` are one block, and their class depends on their position.

    The rest of such a table can hold other classes, even if its features look the same. Hardly any
    row of a block was skipped, so the user's choice cannot have caused the order of the classes.
    """
    y, is_labeled = codes[rows], codes != UNLABELED
    start, stop = np.quantile(rows, [0.05, 0.95], method="nearest")  # ignores a few distant labels
    if np.ptp(y) == 0 or is_labeled[start:stop].mean() < 0.8:
        return False
    by_position = ks_2samp(rows, np.flatnonzero(~is_labeled), method="asymp")
    by_class = kruskal(*(rows[y == label] for label in np.unique(y)))
    return bool(by_position.pvalue < POSITION_LEVEL and by_class.pvalue < POSITION_LEVEL)


def _class_scores(features: Floats, y: Ints) -> Floats:
    """Kernel ridge scores for all rows. The first rows have the labels `y`, and are left out."""
    distances = euclidean_distances(features, features[: len(y)], squared=True)
    kernel = 1 + np.exp(distances / -max(distances.mean(), 1e-9))
    dual_coef, left_out = leave_one_out(kernel[: len(y)], np.eye(max(y.max() + 1, 2))[y], 1.0)
    return np.r_[left_out, kernel[len(y) :] @ dual_coef]


def _margins(scores: Floats) -> Floats:
    return np.diff(np.sort(scores, axis=1)[:, -2:])


def _class_weightings(scores: Floats, y: Ints) -> list[Floats]:
    """Weights for the labeled rows that give their classes their own, equal, and fitted shares.

    The fitted shares reproduce all rows' mean scores. They can be far off if the scores are weak.
    """
    classes, index, counts = np.unique(y, return_inverse=True, return_counts=True)
    means = np.array([scores[: len(y)][y == label].mean(axis=0) for label in classes])
    system, target = np.c_[means, np.ones(len(classes))].T, np.r_[scores.mean(axis=0), 1]
    fitted = nnls(system, target, maxiter=50 * len(classes))[0]
    return [(len(y) * s / counts)[index] for s in (counts / len(y), 1 / len(classes), fitted)]


def _permutation_test(
    features: Floats, scores: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[float, dict[str, float]]:
    """Test whether the first rows, with these weights, are a random sample of all rows.

    Returns the critical value for the largest of seven z-scores, and those z-scores. Permuting the
    maximum corrects for multiple testing. The statistics compare:

    - the means of one column, of all columns, and of the principal components;
    - the range of a column;
    - a quick model's class scores, and its margins;
    - how often labeled rows are each other's neighbors.
    """
    n = len(weights)
    drawn = [rng.choice(len(features), n, replace=False) for _ in range(N_PERMUTATIONS)]
    samples = np.zeros((N_PERMUTATIONS + 1, len(features)), dtype=np.float32)
    np.put_along_axis(samples, np.array([np.arange(n), *drawn]), weights, axis=1)

    # The range statistic counts the rows beyond a sample's extreme values in any column. A weighted
    # sample covers at least as much as `n_effective` random rows do. The 100 bounds the cost.
    tails = rankdata(np.c_[features, -features], method="min", axis=0).astype(np.int16)
    n_effective = min(round(weights.sum() / weights.max()), 100)
    ranges = [np.arange(n), *(rows[:n_effective] for rows in drawn)]

    def mean_differences(values: Floats) -> Floats:
        centered = values - values.mean(axis=0)
        scaled = centered / np.maximum(centered.std(axis=0), 1e-6)
        return np.abs(samples @ scaled.astype(np.float32))

    # Leaving a row out moves its scores by about 1 / n. The noise keeps that from being detected.
    scores = scores + rng.normal(scale=1.5 / n, size=scores.shape)
    components = randomized_svd(features, N_COMPONENTS, n_iter=2, random_state=0)[2]
    # Without noise, ties between equal rows would go to the first, which are the labeled ones.
    jittered = features + rng.normal(scale=1e-3, size=features.shape)
    neighbors = NearestNeighbors(n_neighbors=N_NEIGHBORS, algorithm="brute").fit(jittered)
    graph = csr_array(neighbors.kneighbors_graph(), dtype=np.float32)

    by_column = mean_differences(features)
    statistics = {
        "column": by_column.max(axis=1),
        "columns": np.linalg.norm(by_column, axis=1),
        "components": np.linalg.norm(mean_differences(features @ components.T), axis=1),
        "range": np.array([tails[rows].min(axis=0).max() for rows in ranges]),
        "classes": mean_differences(scores).max(axis=1),
        "margin": mean_differences(_margins(scores))[:, 0],
        "neighbors": np.sqrt((samples.T * (graph @ samples.T)).sum(axis=0) + 1),
    }
    z = np.array(list(statistics.values()), dtype=float)
    z = (z - z.mean(axis=1, keepdims=True)) / (z.std(axis=1, keepdims=True) + 1e-3)
    critical = np.quantile(z.max(axis=0), 1 - LEVEL, method="higher")
    return float(critical), dict(zip(statistics, z[:, 0], strict=True))


def _describe_column(X: Rows, columns: Columns, weights: Floats) -> str:
    """A sentence on the column in which the first rows of `X` differ most from the others."""
    n = len(weights)

    def difference(condition: tuple[int, str, Bools]) -> float:
        holds = condition[2]
        labeled = np.array([holds[:n].mean(), np.average(holds[:n], weights=weights)])
        return np.abs(labeled - holds[n:].mean()).min() / (holds.std() + 0.1)

    column, words, holds = max(_conditions(X, columns), key=difference)
    name = X.columns[column] if isinstance(X, pd.DataFrame) else column
    return (
        f"{repr(name) if isinstance(name, str) else f'Column {name}'} {words} in "
        f"{holds[:n].mean():.0%} of them, against {holds[n:].mean():.0%} of unlabeled rows."
    )


def _conditions(X: Rows, columns: Columns) -> Iterator[tuple[int, str, Bools]]:
    """Simple conditions on each column: its index, a description, and the rows where it holds."""
    for column, (kind, cells) in enumerate(zip(columns.kinds, columns.numbers(X).T, strict=True)):
        yield column, "is missing", np.isnan(cells)
        present = cells[~np.isnan(cells)]
        if kind == "category":
            values, counts = np.unique(present, return_counts=True)
            for value in values[np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]]:
                yield column, f"is {columns.category(column, int(value))[:60]!r}", cells == value
        elif kind == "text":
            texts = strings(pd.DataFrame(X).iloc[:, column])
            lengths = np.array([len(text) for text in texts])
            yield column, "is longer than its median", lengths > np.median(lengths)
            words = [dict.fromkeys(WORD.findall(text.casefold())) for text in texts]
            frequencies = Counter(word for found in words for word in found)
            for word, _ in frequencies.most_common(MAX_WORDS):
                yield column, f"has the word {word!r}", np.array([word in found for found in words])
        elif len(present):
            above, below = ("after", "before") if kind == "date" else ("above", "below")
            yield column, f"is {above} its median", cells > np.median(present)
            yield column, f"is {below} its median", cells < np.median(present)
        if kind == "date":
            times = pd.to_datetime(cells, unit="s")
            yield column, "is on a weekend", times.day_of_week >= 5
            for hour in range(0, 24, 6):
                is_within = times.hour // 6 == hour // 6
                yield column, f"is between {hour}:00 and {hour + 6}:00", is_within
