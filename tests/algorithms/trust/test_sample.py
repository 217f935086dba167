import numpy as np
import pytest

from stsemi.algorithms.blend.views import FeatureTransformer
from stsemi.algorithms.trust.copies import surplus_copies
from stsemi.algorithms.trust.reasons import in_words
from stsemi.algorithms.trust.sample import Examiner, Marks
from stsemi.encoding import Columns

N = 600
ROWS = np.arange(N)


def table(share=0.3, gap=2.5, seed=0):
    """Only the first column tells the classes apart."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(N) < share).astype(int)
    return rng.normal(size=(N, 3)) + np.outer(truth, [gap, 0, 0]), truth


def examine(X, truth, labeled, audit=None, suggested=None):
    codes, columns = np.where(labeled, truth, -1), Columns(X)
    examiner = Examiner(X, columns, codes, FeatureTransformer(X, columns), np.random.default_rng(0))
    sample = examiner.find_sample(np.flatnonzero(labeled), Marks.of(len(X), audit, suggested))
    return sample, in_words(sample.reasons, "abc", ["no", "yes"])


def per_class(truth, *counts):
    rng = np.random.default_rng(1)
    picks = [rng.choice(ROWS[truth == code], n, replace=False) for code, n in enumerate(counts)]
    return np.isin(ROWS, np.concatenate(picks))


@pytest.mark.parametrize("share", [0.2, 0.5])
def test_random_labels_seldom_fail_even_at_the_top_of_the_file(share):
    withheld = [bool(examine(*table(share, seed=seed), ROWS < 60)[1]) for seed in range(60)]
    assert sum(withheld) <= 4


@pytest.mark.parametrize(("share", "counts"), [(0.3, (42, 18)), (0.5, (30, 30))])
def test_labels_in_the_tables_own_proportions_pass(share, counts):
    tables = (table(share, gap=4, seed=seed) for seed in range(150))
    assert sum(bool(examine(X, y, per_class(y, *counts))[1]) for X, y in tables) <= 10


@pytest.mark.parametrize(
    ("choose", "words"),
    [
        (lambda X, y: X[:, 1] > 1, "'b' is above its median in 100% of them"),
        (lambda X, y: per_class(y, 6, 54), "90% of them are 'yes', but blank rows look less"),
        (lambda X, y: per_class(y, 25, 25), "equal in number"),
        (lambda X, y: abs(X[:, 0] - 1.6) < 0.4, "do not look like a random sample"),
        (lambda X, y: (abs(X[:, 0] - 0.8) > 1.5) & (ROWS % 2 == 0), "do not look like a random"),
    ],
)
def test_chosen_labels_are_found_out(choose, words):
    X, truth = table()
    assert words in examine(X, truth, choose(X, truth))[1]


def test_choices_that_the_columns_cannot_show():
    X, truth = table(gap=0)
    assert "equal in number" in examine(X, truth, per_class(truth, 25, 25))[1]
    assert "cannot confirm" in examine(X, truth, per_class(truth, 4, 56))[1]
    assert "whose order goes with the class" in examine(X, np.sort(truth)[::-1], ROWS < 240)[1]


def test_near_copies_are_found_out():
    X, truth = table()
    X[40:80], truth[40:80] = X[:40] + 0.01, truth[:40]
    assert "near copies" in examine(X, truth, ROWS < 80)[1]


def test_suggested_rows_are_never_scored():
    X, truth = table()
    hard = (abs(X[:, 0] - 1.6) < 0.8) & (ROWS >= 150)
    sample, words = examine(X, truth, (ROWS < 150) | hard, suggested=hard)
    assert (sample.rows.tolist(), words) == ([*range(150)], "")


def test_confirming_the_easy_rows_leaves_blank_ones_that_the_labels_cannot_vouch_for():
    X, truth = table()
    easy = (abs(X[:, 0] - 1.6) > 1) & (ROWS >= 100)
    assert "random sample" in examine(X, truth, (ROWS < 100) | easy, suggested=easy)[1]


@pytest.mark.parametrize(("answered", "counts"), [(50, True), (40, True), (39, False)])
def test_an_audit_counts_once_it_is_nearly_done(answered, counts):
    X, truth = table()
    given, audit = (X[:, 1] > 1.5) & (ROWS >= 50), ROWS < 50
    sample, words = examine(X, truth, given | (answered > ROWS), audit=audit)
    if counts:
        assert (sample.rows.tolist(), words) == ([*range(answered)], "")
        assert sample.tally.unanswered == 50 - answered
    else:
        assert "while 11 of its rows are unlabeled" in words


def test_rows_that_only_claim_to_be_an_audit():
    X, truth = table()
    audit = X[:, 1] > 1
    assert "audit rows are unlike" in examine(X, truth, audit, audit=audit)[1]


def test_bad_marks():
    with pytest.raises(ValueError, match="True or False for all 3 rows"):
        Marks.of(3, [0, 1, 2], None)
    with pytest.raises(ValueError, match="both"):
        Marks.of(1, [True], [True])


def copies(X, truth, labeled):
    return surplus_copies(X, np.where(labeled, truth, -1), labeled)


def test_rows_entered_twice_count_once():
    X, truth = table()
    X[:, 2] = np.nan
    X[40:80], truth[40:80] = X[:40], truth[:40]
    assert np.flatnonzero(copies(X, truth, ROWS < 80)).tolist() == [*range(40, 80)]


def test_twins_stay_where_blank_rows_have_them_too():
    X, truth = table()
    assert not copies(X.round(), truth, ROWS < 100).any()


def test_a_common_row_keeps_its_share_when_all_are_entered_twice():
    X, truth = table()
    X[ROWS % 4 == 0], truth[ROWS % 4 == 0] = 0, 0
    X[60:120], truth[60:120] = X[:60], truth[:60]
    kept = (ROWS < 120) & ~copies(X, truth, ROWS < 120)
    assert (kept.sum(), (kept & (ROWS % 4 == 0)).sum()) == (60, 15)


def test_many_corrected_rows_do_not_hide_the_drift_of_a_few_blank_ones():
    X, truth = table()
    X[-25:, 2] += 3
    sample, _ = examine(X, truth, ROWS < N - 25, suggested=(ROWS >= 60) & (ROWS < N - 25))
    assert sample.reasons
