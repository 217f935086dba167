import tracemalloc

import numpy as np
import pandas as pd
import pytest

from stsemi.algorithms.ensemble.features import FeatureTransformer
from stsemi.algorithms.trust.selection_bias import (
    LabelSources,
    SelectionBiasTest,
    select_sample,
    surplus_duplicates,
)
from stsemi.encoding import Columns

N = 600
ROWS = np.arange(N)


def table(share=0.3, gap=2.5, seed=0):
    """Only the first column tells the classes apart."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(N) < share).astype(int)
    return rng.normal(size=(N, 3)) + np.outer(truth, [gap, 0, 0]), truth


def select(X, truth, labeled, audit=None, suggested=None, sampling="unknown"):
    """The sample, and the message that withholds its estimate."""
    X = pd.DataFrame(X).rename(columns=dict(enumerate("abc")))
    codes, columns, rng = np.where(labeled, truth, -1), Columns(X), np.random.default_rng(0)
    test = SelectionBiasTest(X, columns, codes, FeatureTransformer(X, columns), rng)
    sources = LabelSources.from_masks(codes, audit, suggested, sampling)
    sample = select_sample(np.flatnonzero(labeled), sources, test)
    return sample, sample.withheld.message if sample.withheld else ""


def per_class(truth, *counts):
    rng = np.random.default_rng(1)
    picks = [rng.choice(ROWS[truth == code], n, replace=False) for code, n in enumerate(counts)]
    return np.isin(ROWS, np.concatenate(picks))


@pytest.mark.parametrize(("sampling", "allowed"), [("unknown", 2), ("random", 0)])
def test_random_labels_seldom_fail(sampling, allowed):
    tables = (table(0.2, seed=seed) for seed in range(50))
    assert sum(bool(select(*t, ROWS < 60, sampling=sampling)[1]) for t in tables) <= allowed


@pytest.mark.parametrize("gap", [0.5, 4])
@pytest.mark.parametrize("counts", [(30, 30), (6, 54)])
def test_class_shares_alone_do_not_fail_the_test(gap, counts):
    tables = (table(0.2, gap, seed) for seed in range(20))
    assert sum(bool(select(X, y, per_class(y, *counts))[1]) for X, y in tables) <= 1


def test_class_shares_can_refute_that_labels_are_random():
    X, truth = table()
    assert "not representative" in select(X, truth, per_class(truth, 6, 54), sampling="random")[1]


@pytest.mark.parametrize("sampling", ["unknown", "random"])
@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda X: X[:, 1] > 1, "'b' is above its median in 100% of them"),
        (lambda X: (X[:, 0] > 0.5) & (ROWS < 200), "'a' is"),
        (lambda X: abs(X[:, 0] - 1.6) < 0.4, "not representative"),
        (lambda X: (abs(X[:, 0] - 0.8) > 1.5) & (ROWS % 2 == 0), "not representative"),
    ],
)
def test_labels_that_differ_within_their_class_fail(choose, message, sampling):
    X, truth = table()
    assert message in select(X, truth, choose(X), sampling=sampling)[1]


def test_memory_grows_linearly_with_the_columns():
    X = np.random.default_rng(0).normal(size=(40, 4000))
    tracemalloc.start()
    select(X, np.arange(40) % 2, np.arange(40) < 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 2


@pytest.mark.parametrize(
    ("sampling", "n_suggested", "kind", "n_rows"),
    [("unknown", 0, "audit", 50), ("random", 0, "pooled", 150), ("random", 20, "audit", 50)],
)
def test_an_audit_is_pooled_with_random_labels(sampling, n_suggested, kind, n_rows):
    suggested = N - n_suggested <= ROWS
    sample, _ = select(*table(), (ROWS < 150) | suggested, ROWS < 50, suggested, sampling)
    assert (sample.kind, len(sample.rows), sample.is_random) == (kind, n_rows, True)


def test_an_audit_is_not_pooled_with_labels_that_are_clearly_not_random():
    X, truth = table()
    sample, message = select(X, truth, (X[:, 1] > 1) | (ROWS < 50), ROWS < 50, sampling="random")
    assert (sample.kind, message) == ("audit", "")


def test_near_duplicates_fail():
    X, truth = table()
    X[40:80], truth[40:80] = X[:40] + 0.01, truth[:40]
    assert "near duplicates" in select(X, truth, ROWS < 80)[1]


def test_suggested_rows_are_never_scored():
    X, truth = table()
    hard = (abs(X[:, 0] - 1.6) < 0.8) & (ROWS >= 150)
    sample, message = select(X, truth, (ROWS < 150) | hard, suggested=hard)
    assert (sample.rows.tolist(), message) == ([*range(150)], "")
    assert sample.audit_advised


def test_confirming_the_easy_rows_leaves_unlabeled_ones_that_the_labels_do_not_represent():
    X, truth = table()
    easy = (abs(X[:, 0] - 1.6) > 1) & (ROWS >= 100)
    assert "not representative" in select(X, truth, (ROWS < 100) | easy, suggested=easy)[1]


@pytest.mark.parametrize(("answered", "counts"), [(50, True), (40, True), (39, False)])
def test_an_audit_counts_once_it_is_nearly_done(answered, counts):
    X, truth = table()
    given, audit = (X[:, 1] > 1.5) & (ROWS >= 50), ROWS < 50
    sample, message = select(X, truth, given | (answered > ROWS), audit=audit)
    if counts:
        assert (sample.rows.tolist(), message) == ([*range(answered)], "")
        assert sample.n_unanswered == 50 - answered
    else:
        assert "while 11 of its rows are unlabeled" in message


def test_rows_that_only_claim_to_be_an_audit():
    X, truth = table()
    audit = X[:, 1] > 1
    assert "audit rows differ" in select(X, truth, audit, audit=audit)[1]


def test_bad_arguments():
    with pytest.raises(ValueError, match="True or False for all 3 rows"):
        LabelSources.from_masks(np.zeros(3), [0, 1, 2], None, "random")
    with pytest.raises(ValueError, match="both"):
        LabelSources.from_masks(np.zeros(1), [True], [True], "random")
    with pytest.raises(ValueError, match="sampling must be"):
        LabelSources.from_masks(np.zeros(1), None, None, "stratified")


def duplicates(X, truth, labeled):
    return surplus_duplicates(X, np.where(labeled, truth, -1), labeled)


def test_rows_entered_twice_count_once():
    X, truth = table()
    X[:, 2] = np.nan
    X[40:80], truth[40:80] = X[:40], truth[:40]
    assert np.flatnonzero(duplicates(X, truth, ROWS < 80)).tolist() == [*range(40, 80)]


def test_duplicates_stay_where_unlabeled_rows_have_them_too():
    X, truth = table()
    assert not duplicates(X.round(), truth, ROWS < 100).any()


def test_a_common_row_keeps_its_share_when_all_are_entered_twice():
    X, truth = table()
    X[ROWS % 4 == 0], truth[ROWS % 4 == 0] = 0, 0
    X[60:120], truth[60:120] = X[:60], truth[:60]
    kept = (ROWS < 120) & ~duplicates(X, truth, ROWS < 120)
    assert (kept.sum(), (kept & (ROWS % 4 == 0)).sum()) == (60, 15)


def test_many_corrected_rows_do_not_hide_the_drift_of_a_few_blank_ones():
    X, truth = table()
    X[-25:, 2] += 3
    sample, _ = select(X, truth, ROWS < N - 25, suggested=(ROWS >= 60) & (ROWS < N - 25))
    assert sample.withheld


@pytest.mark.parametrize("skipped", [(), (7, 30, 55, 71)])
def test_the_top_of_a_table_that_is_sorted_by_class_fails(skipped):
    X, truth = table(gap=0)[0], ROWS // 70
    assert "one block of rows" in select(X, truth, (ROWS < 80) & ~np.isin(ROWS, skipped))[1]


def test_positions_alone_do_not_fail_the_test():
    X, truth = table(0.15)
    first_of_each_class = np.isin(ROWS, [ROWS[truth == code][:40] for code in (0, 1)])
    assert not select(X, truth, first_of_each_class)[1]
    order = np.argsort(truth, kind="stable")
    assert not select(X[order], truth[order], (ROWS < 30) | (ROWS >= N - 30))[1]
    for rate in (0.1, 0.9):
        assert not select(X[order], truth[order], np.random.default_rng(0).random(N) < rate)[1]
