import json
from itertools import combinations
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from stsemi.report.extra_tables import gain_tables
from stsemi.report.friedman.analysis import KEYS, Options, Ranking, Scores, analyse
from stsemi.report.friedman.diagram import diagram, save_diagrams
from stsemi.report.friedman.output import conclusion, sections, to_json
from stsemi.report.render import render

THREE = ["supervised", "st-fcm", "st-dp"]


def ranked(values, names="abcde", **options):
    index = pd.MultiIndex.from_product([range(len(values)), [1], [1]], names=KEYS)
    table = pd.DataFrame(values, index, list(names)[: values.shape[1]])
    return Ranking(Scores("file", "", "score", table, [], False), Options(**options))


def steady_and_erratic():
    """a always beats b by a hair; c is far above or far below both, and ranks last."""
    steps = np.arange(1.0, 21)
    return np.column_stack([steps / 100, 0 * steps, np.where(steps > 14, steps, -steps)])


def test_sweep_points_and_classifiers_are_tested_apart(experiment):
    results = experiment(
        datasets="abcd", classifiers=["knn", "svm"], algorithms=[*THREE, "label-spreading"],
        noise={"sweep": [0.0, 0.2]}, repeats=2,
    )  # fmt: skip
    tests = analyse(results).tests
    assert [test.n_blocks for test in tests] == [4] * 4
    assert tests[-1].title == "trial: svm, noise 0.2"
    assert sections(tests[-1])[0].heading == "trial: SVM, noise 0.2"
    rows = results.folds.query("classifier != 'knn' and noise == 0.2")
    means = rows.pivot_table("accuracy", "dataset", "algorithm").to_numpy()
    assert tests[-1].corrected.chi2 == pytest.approx(stats.friedmanchisquare(*means.T).statistic)


def test_folds_take_each_data_set_apart_and_the_first_repeat(experiment):
    results = experiment(algorithms=THREE, blocks="folds", folds=5, repeats=3)
    first, second = analyse(results).tests
    rows = results.folds.query("dataset == 'b' and repeat == 1")
    scores = rows.pivot_table("accuracy", "fold", "algorithm").to_numpy()
    assert (first.title, second.n_blocks) == ("trial: a, knn", 5)
    assert second.corrected.p_value == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert second.pairs[0].corrected_t.difference.df == 14
    text = render(sections(second), "text")
    assert "Wu's test" in text
    assert "Nadeau–Bengio corrected t-tests over 15 folds" in text
    assert "Mean ranks in the first repeat" in text
    assert "15 folds" in diagram(second).get_supxlabel()


def test_all_labels_is_ranked_only_on_request(experiment):
    results = experiment(algorithms=[*THREE, "all-labels"])
    assert set(analyse(results).tests[0].mean_ranks) == set(THREE)
    for options in (Options(include_all_labels=True), Options(control="all-labels")):
        assert "all-labels" in analyse(results, options).tests[0].mean_ranks


@pytest.mark.parametrize(
    ("blocks", "block", "left"), [("datasets", "b", 2), ("folds", "fold 2", 3)]
)
def test_a_failed_fit_is_refused_by_name_or_its_block_dropped(experiment, blocks, block, left):
    def score(fit):
        failed = (fit["dataset"], fit["algorithm"], fit["fold"]) == ("b", "st-dp", 2)
        return None if failed else 70 + fit["fold"]

    results = experiment(datasets="bac", score=score, blocks=blocks, folds=4)
    (refusal,) = analyse(results).refused
    assert f"'st-dp' on '{block}'" in refusal
    test = analyse(results, Options(drop_incomplete=True)).tests[0]
    assert (test.n_blocks, test.blocks.dropped) == (left, [block])


def test_lower_is_better_turns_the_decision():
    assert ranked(steady_and_erratic()[:, :2]).pairs[0].better == "a"
    turned = ranked(steady_and_erratic()[:, :2], lower_is_better=True)
    assert "b is better than a" in conclusion(turned)


def test_no_pair_differs_unless_friedmans_test_rejects():
    values = steady_and_erratic()
    values[:, 2] = np.where(np.arange(20) % 2, 1, -1)
    test = ranked(values, alpha=0.001)
    assert min(pair.p_holm for pair in test.pairs) < 0.001 < test.omnibus_p
    assert test.groups() == [["a", "c", "b"]]
    assert "no significant difference" in conclusion(test)
    assert "Friedman's test is not significant" in render(sections(test), "markdown")
    assert "(Friedman," in diagram(test).get_supxlabel()


def test_rank_tests_come_with_a_control_and_decide_nothing():
    values = steady_and_erratic()
    assert ranked(values).rank_tests() == ranked(values[:, :2], control="a").rank_tests() == {}
    test = ranked(values, control="c")
    plain, p_holm, _ = test.rank_tests()["a"]
    assert plain.z == pytest.approx((2.4 - 1.3) / np.sqrt(3 * 4 / (6 * 20)))
    assert p_holm == pytest.approx(4 * stats.norm.sf(plain.z))
    assert p_holm < 0.05
    assert "better" not in conclusion(test)
    assert "For reference" in render(sections(test), "text")


def test_pseudo_labeling_more_is_not_called_better(experiment):
    results = experiment(datasets="abcdefg", score=lambda fit: 70 + (fit["algorithm"] == "st-dp"))
    results.folds["pseudo_labeled"] = results.folds["accuracy"]
    (test,) = analyse(results, Options(metric="pseudo_labeled")).tests
    assert "ST-DP ranks ahead of Supervised" in conclusion(test)
    assert "better" not in render(sections(test), "text")
    assert gain_tables(results, "pseudo_labeled") == []


@pytest.mark.parametrize("alpha", [0, 5, float("nan")])
def test_alpha_is_a_probability(alpha):
    with pytest.raises(ValueError, match="between 0 and 1"):
        Options(alpha=alpha)


@pytest.mark.parametrize("scores", [[5.0, 4, 3, 2, 1], [1.0] * 5])
def test_too_few_data_sets_for_any_pair_is_said(scores):
    test = ranked(np.tile(scores, (8, 1)))
    assert "8 data sets are too few" in conclusion(test)
    assert "with a control, fewer pairs" in conclusion(test)
    assert "cannot separate" in diagram(test).get_supxlabel()


def marks(figure, gid):
    return [line for axes in figure.axes for line in axes.lines if line.get_gid() == gid]


def test_bars_join_exactly_the_pairs_without_a_difference():
    test = ranked(steady_and_erratic())
    assert list(test.mean_ranks) == ["a", "b", "c"]
    figure = diagram(test)
    joined = {
        frozenset("abc"[row] for row in pair)
        for bar in marks(figure, "members")
        for pair in combinations(bar.get_ydata(), 2)
    }
    assert joined == {frozenset((p.first, p.second)) for p in test.pairs if p.better is None}
    assert joined == {frozenset("ac"), frozenset("bc")}
    assert sum(line.get_linestyle() == ":" for line in figure.axes[1].lines) == 1


@pytest.mark.parametrize(("control", "hollow"), [("c", "ab"), ("a", "c")])
def test_hollow_dots_do_not_differ_from_the_control(control, hollow):
    dots = marks(diagram(ranked(steady_and_erratic(), control=control)), "rank")
    assert [dot.get_markerfacecolor() == "white" for dot in dots] == [n in hollow for n in "abc"]


@pytest.mark.parametrize("control", [None, "b"])
@pytest.mark.parametrize("k", [3, 24])
def test_each_method_has_a_row_with_a_dot_at_its_mean_rank(k, control):
    scores = np.random.default_rng(0).normal(size=(20, k))
    test = ranked(scores, ascii_lowercase, control=control)
    figure = diagram(test)
    names = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    shown = {names[dot.get_ydata()[0]]: dot.get_xdata()[0] for dot in marks(figure, "rank")}
    expected = stats.rankdata(-scores, axis=1).mean(axis=0)
    assert shown == pytest.approx(dict(zip(ascii_lowercase, expected, strict=False)))


def test_the_classic_diagram_joins_equal_ranks_and_keeps_its_ruler_clear():
    figure = diagram(ranked(np.tile([3.0, 2, 2, 1], (20, 1))), classic=True)
    [(start, end)] = [bar.get_xdata() for bar in marks(figure, "bar")]
    assert 2.4 < start < 2.5 < end < 2.6
    figure.draw_without_rendering()
    title, ruler = figure.texts[0], figure.axes[0].texts[0]
    assert ruler.get_text().startswith("CD")
    assert ruler.get_window_extent().y1 < title.get_window_extent().y0


@pytest.mark.parametrize(
    ("control", "expected"),
    [
        (None, ": a is better than all others; 36 more pairs differ, as the table of pairs shows."),
        ("a", ": a is better than all others."),
        ("b", ": a is better than b; b is better than all others except a."),
        ("d", ": a, b and c are better than d; d is better than e, f, g, h, i and j."),
        ("j", ": all others are better than j."),
    ],
)
def test_the_conclusion_on_many_methods_is_short(control, expected):
    test = ranked(np.tile(-np.arange(10.0), (30, 1)), ascii_lowercase, control=control)
    assert conclusion(test).endswith(expected)


def test_diagrams_keep_awkward_names_and_equal_titles_apart(awkward_names, tmp_path):
    test = ranked(np.ones((2, 3)), awkward_names)
    names = [Path(path).name for path in save_diagrams([test, test], tmp_path)]
    assert names == ["cd-file.pdf", "cd-file.png", "cd-file-2.pdf", "cd-file-2.png"]


@settings(max_examples=20)
@given(arrays(float, st.tuples(st.integers(2, 5), st.integers(2, 4)), elements=st.integers(0, 2)))
def test_json_is_strict_whatever_the_ties(values):
    (record,) = json.loads(to_json([ranked(values)]), parse_constant=pytest.fail)
    k = values.shape[1]
    assert sum(record["mean_ranks"].values()) == pytest.approx(k * (k + 1) / 2)
    assert 0 < record["p_value"] <= 1
