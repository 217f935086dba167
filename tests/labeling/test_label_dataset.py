import json
from copy import deepcopy

import numpy as np
import pytest

from stsemi.data.dataset import Dataset
from stsemi.data.read.added_columns import Origin
from stsemi.labeling.pipeline import label_dataset
from stsemi.labeling.report import Settings, is_misspelling
from stsemi.labeling.summary import summarize

ROWS = np.arange(1200)
_rng = np.random.default_rng(0)
TRUTH = (_rng.random(1200) < 0.12).astype(int)
X = _rng.normal(size=(1200, 3)) + np.outer(TRUTH, [1.7, 0, 0])
BY_CLASS = np.isin(ROWS, [np.flatnonzero(code == TRUTH)[:40] for code in (0, 1)])


def label(given, origins=None, X=X, truth=TRUTH, classes=("no", "yes"), **settings):
    data = Dataset(X, np.where(given, truth, -1), classes, ("a", "b", "c"), np.zeros(3, bool))
    done = label_dataset(data, Settings(**settings), origins)
    assert json.loads(json.dumps(done.report, allow_nan=False)) == done.report
    return done


def accuracy(done):
    return (done.predicted == TRUTH)[done.predicted >= 0].mean()


def holds(figure, truth):
    return figure["low"] <= truth <= figure["high"]


@pytest.fixture(scope="module")
def plain():
    return label(ROWS < 300, sampling="random")


def test_random_labels_give_figures_that_hold(plain):
    yes, filled = plain.report["classes"]["yes"], plain.predicted >= 0
    assert holds(plain.report["estimate"], accuracy(plain))
    assert (yes["given"], yes["predicted"]) == (TRUTH[:300].sum(), (plain.predicted == 1).sum())
    assert holds(yes["share"], TRUTH.mean())
    assert not holds(yes["share"], (plain.guess == 1).mean() - 0.02)
    assert holds(yes["precision"], TRUTH[plain.predicted == 1].mean())
    assert holds(yes["recall"], plain.predicted[filled & (TRUTH == 1)].mean())
    assert (plain.report["withheld"], plain.report["doubtful"]) == (None, [])


@pytest.mark.parametrize(
    ("high", "shown", "is_missed"),
    [(0.45, "0% (0 to 45)", True), (0.5, "0% (0 to 50)", False), (0.7, " 0% to 70%", False)],
)
def test_the_summary_claims_no_more_than_the_recall_interval(plain, high, shown, is_missed):
    report = deepcopy(plain.report)
    report["classes"]["yes"]["recall"] = {"value": 0.0, "low": 0.0, "high": high}
    assert shown in summarize(report)
    assert ("Most rows of 'yes' are missed" in summarize(report)) == is_missed


def test_after_suggestions_the_summary_asks_for_an_audit(plain):
    origins = label(ROWS < 300, suggest=30, sampling="random").origins
    given = (ROWS < 300) | (origins == Origin.SUGGESTED)
    done = label(given, origins, sampling="random")
    assert (plain.report["lags_suggestions"], plain.report["audit"]["needed"]) == (False, 0)
    assert (done.report["lags_suggestions"], done.report["audit"]["needed"]) == (True, 50)
    assert "To measure the accuracy now, draw an audit of 50" in summarize(done.report)

    origins = label(given, origins, audit=50).origins
    done = label(given | (origins == Origin.AUDIT), origins)
    assert (done.report["lags_suggestions"], done.report["audit"]["needed"]) == (False, 0)
    assert "If the audit was drawn before the 30 suggested" in summarize(done.report)


def test_an_audit_is_pooled_with_labels_that_are_stated_to_be_random():
    origins = np.where((ROWS >= 300) & (ROWS < 350), Origin.AUDIT, Origin.GIVEN)
    report = label(ROWS < 350, origins, sampling="random").report
    assert report["basis"] == {"kind": "pooled", "rows": 350, "borrowed": 0}
    assert "based on 350 given labels and audit rows" in summarize(report)


def test_balanced_finds_the_rare_class(plain):
    def mean_recall(done):
        return np.mean([(done.guess == c)[300:][TRUTH[300:] == c].mean() for c in (0, 1)])

    done = label(ROWS < 300, balanced=True, sampling="random")
    assert mean_recall(done) > mean_recall(plain) + 0.08
    assert holds(done.report["balanced_accuracy"], mean_recall(done))
    assert holds(done.report["estimate"], accuracy(done))
    said_yes = done.predicted == 1
    assert done.confidence[said_yes].mean() == pytest.approx(TRUTH[said_yes].mean(), abs=0.08)


def test_with_a_minimum_the_estimate_is_of_the_filled_rows(plain):
    done = label(ROWS < 300, min_confidence=0.9, sampling="random")
    assert holds(done.report["estimate"], accuracy(done))
    assert done.report["estimate"]["low"] > plain.report["estimate"]["accuracy"]
    assert label(ROWS < 300, min_confidence=1).report["withheld"] == "No row was filled."


@pytest.mark.parametrize("algorithm", ["auto", "supervised"])
def test_labels_chosen_by_class_and_then_an_audit_give_figures_that_hold(algorithm):
    first = label(BY_CLASS, audit=80, algorithm=algorithm)
    audit = first.origins == Origin.AUDIT
    assert holds(first.report["estimate"], accuracy(first))
    assert holds(first.report["classes"]["yes"]["share"], TRUTH.mean())
    assert first.report["audit"]["waiting"] == np.flatnonzero(audit).tolist()
    assert (audit.sum(), (audit & BY_CLASS).any(), first.predicted[audit].max()) == (80, False, -1)

    second = label(BY_CLASS | audit, first.origins, algorithm=algorithm)
    assert second.report["basis"] == {"kind": "audit", "rows": 80, "borrowed": 0}
    assert holds(second.report["estimate"], accuracy(second))
    assert holds(second.report["classes"]["yes"]["share"], TRUTH.mean())
    if algorithm == "auto":
        confidence = second.confidence[second.predicted >= 0]
        assert confidence.mean() == pytest.approx(accuracy(second), abs=0.05)


def test_audits_add_up_and_suggestions_stay_out_of_them():
    given, origins = BY_CLASS, None
    for _ in range(2):
        origins = label(given, origins, audit=20, suggest=10).origins
        given = given | (origins != Origin.GIVEN)
    assert np.bincount(origins).tolist() == [1140, 40, 20]
    assert label(given, origins).report["basis"] == {"kind": "audit", "rows": 40, "borrowed": 0}


def test_an_unlabeled_audit_row_stays_marked_and_a_suggested_one_does_not():
    origins = np.select([ROWS == 500, ROWS == 501], [Origin.AUDIT, Origin.SUGGESTED])
    done = label(ROWS < 60, origins)
    assert np.flatnonzero(done.origins).tolist() == done.report["audit"]["waiting"] == [500]
    assert (done.predicted[500], done.predicted[501] >= 0) == (-1, True)


def test_a_class_that_occurs_only_in_the_audit():
    truth = np.where(ROWS >= 900, 2, TRUTH)
    rows = X + np.outer(truth == 2, [0, 6, 0])
    first = label(ROWS < 100, X=rows, truth=truth, audit=40)
    assert first.report["counts"]["unreached"] == pytest.approx(300, abs=15)
    assert first.confidence[900:].mean() < 0.51
    given = (ROWS < 100) | (first.origins == Origin.AUDIT)
    second = label(given, first.origins, rows, truth, ("no", "yes", "new"))
    assert (second.guess[900:] == 2).mean() > 0.95
    assert holds(second.report["classes"]["new"]["share"], 0.25)
    assert second.report["counts"]["unreached"] < 10


@pytest.mark.parametrize("algorithm", ["auto", "supervised"])
def test_rows_entered_twice_change_nothing(algorithm):
    rows = np.r_[:60, :600]
    twice = label(rows < 60, X=X[rows], truth=TRUTH[rows], algorithm=algorithm)
    assert (twice.report["counts"]["copies"], twice.report["basis"]["rows"]) == (60, 60)
    assert holds(twice.report["estimate"], (twice.guess == TRUTH[rows])[120:].mean())


def test_mistakes_and_typos_are_listed():
    truth, rows = TRUTH.copy(), X + np.outer(TRUTH, [5, 0, 0])
    wrong, typo, other = np.flatnonzero(TRUTH == 0)[:3]
    truth[[wrong, typo, other]] = 1, 2, 3
    done = label(ROWS < 200, X=rows, truth=truth, classes=("kind 1", "sick", "Knid 1", "kind 2"))
    assert done.report["doubtful"] == [
        {"row": typo, "label": "Knid 1", "likely": "kind 1", "typo": True},
        {"row": wrong, "label": "sick", "likely": "kind 1", "typo": False},
    ]


@pytest.mark.parametrize(
    ("name", "other", "expected"),
    [
        ("malignnat", "malignant", True),
        ("loww", "low", True),
        ("benin", "benign", True),
        ("Home > Kitchen > Tabels", "Home > Kitchen > Tables", True),
        ("fast-food", "Fast Food", True),
        ("Home > Electronics > Cables", "Home > Electronics > Cases", False),
        ("card_payment_not_recognised", "card_payment_fee_charged", False),
        ("TransactionTypeDebit", "TransactionTypeCredit", False),
        ("CustomerSegmentA", "CustomerSegmentB", False),
        ("adenocarcinoma stage III", "adenocarcinoma stage II", False),
        ("product line 1024", "product line 1025", False),
        ("blood group B+", "blood group B-", False),
        ("female", "male", False),
        ("电子产品手机", "电子产品相机", False),
    ],
)
def test_a_typo_is_one_edit_however_much_text_is_shared(name, other, expected):
    assert is_misspelling(name, other) == is_misspelling(other, name) == expected


def test_the_report_has_all_suspect_labels_and_the_summary_five():
    truth, wrong = TRUTH.copy(), np.flatnonzero(TRUTH == 0)[:8]
    truth[wrong] = 1
    report = label(ROWS < 600, X=X + np.outer(TRUTH, [5, 0, 0]), truth=truth).report
    assert len(report["doubtful"]) > 5
    assert {entry["row"] for entry in report["doubtful"]} <= set(wrong)
    assert summarize(report).count("Check row") == 5


def test_long_class_names_stay_distinct_in_the_summary():
    classes = tuple(f"Products > Home and garden > Furniture > {end}" for end in ("Beds", "Desks"))
    summary = summarize(label(ROWS < 60, classes=classes).report)
    assert "> Beds  " in summary
    assert "> Desks  " in summary


def test_many_classes_fit_one_screen():
    truth, classes = ROWS % 40, tuple(f"class {n}" for n in range(40))
    given = np.random.default_rng(0).random(1200) < 0.2
    done = label(given, X=X + truth[:, None] * 4, truth=truth, classes=classes, suggest=100)
    lines = summarize(done.report).splitlines()
    assert len(done.report["classes"]) == 40
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100


def test_the_summary_names_a_single_label_that_leaves_the_shares_uncertain():
    truth = np.where(ROWS == 0, 2, TRUTH)
    done = label(ROWS < 40, truth=truth, classes=("no", "yes", "yse"))
    assert done.report["withheld_code"] == "unknown_shares"
    assert "only one label can cause this: 'yse'" in summarize(done.report)


def test_without_an_estimate_recall_counts_the_rows_below_the_minimum_as_missed():
    report = label(ROWS < 60, X=X * [0, 1, 1], min_confidence=0.76).report
    assert (report["withheld_code"], report["counts"]["filled"]) == ("unknown_shares", 0)
    assert report["classes"]["no"]["recall"]["value"] == 0
