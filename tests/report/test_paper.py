"""The table against a control, fit times, the trace, tuning, and all as files for a paper."""

import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import stsemi
from stsemi.cli import main
from stsemi.errors import InputError
from stsemi.experiment.result_files import CELL
from stsemi.report.extra_tables import tuning_tables
from stsemi.report.score_tables import score_tables, time_tables
from stsemi.report.trace import filter_tables
from stsemi.report.wording import View
from stsemi.results import Results

MINE = View(control="mine")


def rivals(fit):
    """Steadily 2 below mine, or 3 above it on one data set; `noisy` is ahead only by chance."""
    weak = 3 if fit["dataset"] == "h" else -2
    gap = {"mine": 0, "weak": weak + fit["fold"] / 100, "noisy": 9 * (fit["fold"] - 2) + 1}
    return 70 + gap.get(fit["algorithm"], 20)


def test_the_main_table_counts_from_the_controls_side(experiment):
    algorithms = ["weak", "noisy", "mine", "all-labels"]
    (table,) = score_tables(
        experiment(datasets="abcdefgh", algorithms=algorithms, score=rivals), MINE
    )
    assert table.rows[0] == ["a", "•68.02 ± 0.01", "71.00 ± 9.00", "70.00 ± 0.00", "90.00 ± 0.00"]
    assert table.rows[7][1] == "◦73.02 ± 0.01"
    assert table.rows[8:] == [
        ["Mean", "68.64", "◦71.00", "70.00", "90.00"],
        ["Mean rank", "2.75", "1.12", "2.12", ""],
        ["Win/tie/loss", "7/0/1", "0/0/8", "", ""],
        ["Holm p", "0.2344", "0.0156", "", ""],  # 60 of 256 signings, and twice 2 of 256
    ]
    assert {(0, 2), (7, 1), (9, 2)} <= table.best
    assert "on which mine is better than, equal to and worse than" in " ".join(table.notes)


def test_two_metrics_stand_side_by_side_and_a_failed_method_is_not_ranked(experiment):
    def score(fit):
        return None if (fit["dataset"], fit["algorithm"]) == ("b", "noisy") else rivals(fit)

    results = experiment(algorithms=["weak", "noisy", "mine"], score=score)
    results.folds["kappa"] = 100 - results.folds.kappa
    (table,) = score_tables(results, View(["accuracy", "kappa"], "mine"))
    assert table.groups == ["", *["Accuracy (%)"] * 3, *["Cohen's kappa (%)"] * 3]
    assert table.rows[2] == ["Mean", "68.02", "failed", "70.00", "31.98", "failed", "30.00"]
    assert table.rows[4] == ["Win/tie/loss", "2/0/0", "", "", "0/0/2", "", ""]
    assert {(2, 3), (2, 4)} <= table.best


def test_draws_get_their_own_sd_test_and_words(experiment):
    results = experiment(
        datasets="a", algorithms=["other", "mine"], protocol="transductive", folds=1, repeats=6
    )
    other, mine = (
        results.folds.accuracy[results.folds.algorithm == name] for name in ("other", "mine")
    )
    (table,) = score_tables(results, MINE)
    assert table.rows[0][2] == f"{mine.mean():.2f} ± {mine.std():.2f}"
    [test] = Results(results).tests(control="mine")
    assert test.pairs.p_value[0] == pytest.approx(stats.ttest_rel(mine, other).pvalue)
    words = Results(results).table(control="mine") + Results(results).table("scores") + repr(test)
    assert "6 draws" in words
    assert "fold" not in words


def test_times_are_a_table_by_data_set_and_the_lowest_ranks_first(experiment):
    results = experiment(algorithms=["supervised", "st-dp"])
    cells = results.folds[CELL].drop_duplicates()
    results = replace(results, times=cells.assign(seconds=[0.001, 2.0, 0.003, 1.0]))
    (table,) = time_tables(results, View())
    assert table.rows == [
        ["a", "1.0", "2,000.0"],
        ["b", "3.0", "1,000.0"],
        ["Mean", "2.0", "1,500.0"],
    ]
    assert table.best == {(0, 1), (1, 1), (2, 1)}
    [test] = Results(results).tests(metric="time")
    assert test.ranks.mean_rank.to_dict() == {"supervised": 1, "st-dp": 2}
    with pytest.raises(InputError, match="none for each fold"):
        Results(results).tests(metric="time", blocks="folds")


def test_a_method_without_the_metric_is_not_ranked(experiment):
    results = experiment(algorithms=["supervised", "st-dp", "st-de"])
    results.folds.loc[results.folds.algorithm == "supervised", "pseudo_labeled"] = np.nan
    [test] = Results(results).tests(metric="pseudo_labeled")
    assert test.to_dict()["not_ranked"] == ["supervised"]


def traced(results):
    """Fold 1 ends after one round, and the others after two."""
    columns = ["round", "proposed", "proposed_wrong", "admitted", "admitted_wrong", "labeled"]
    steps = [(0, 0, 0, 0, 0, 10), (1, 20, 6, 10, 2, 20), (2, 12, 3, 10, 3, 30)]
    rounds = pd.DataFrame(steps, columns=columns).assign(
        balance=[json.dumps({"x": 5, "y": rest}) for rest in (5, 15, 25)], accuracy=[60, 66, 75]
    )
    rounds[["withdrawn", "withdrawn_wrong"]] = 0
    rounds = results.folds[[*CELL, "repeat", "fold"]].merge(rounds, "cross")
    ran = "round == 0 or (algorithm != 'supervised' and (fold > 1 or round < 2))"
    return replace(results, rounds=rounds.query(ran))


def test_the_trace_says_what_a_filter_caught_and_cost(experiment):
    results = traced(experiment())
    assert filter_tables(results)[0].rows == [
        ["ST-DP", "1.7", "28.0", "8.0", "4.0 (50.0%)", "7.3 (36.7%)", "71.4%", "76.0%"]
    ]
    assert [row[:2] for row in filter_tables(results, True)[0].rows] == [
        ["a", "ST-DP"],
        ["b", "ST-DP"],
    ]
    figures = Results(results).trace_figures()
    curves = [axes.lines[0].get_ydata() for axes in figures["trace-knn"].axes]
    expected = [[60, 66, 72], [np.nan, 80, 230 / 3], [1, 2, 8 / 3], [50, 75, 725 / 9]]
    np.testing.assert_allclose(curves, expected)
    assert [axes.get_title() for axes in figures["trace-accuracy-knn"].axes] == ["a", "b"]


def test_a_label_that_is_taken_back_counts_like_one_that_is_refused(experiment):
    results = traced(experiment())
    results.rounds.loc[results.rounds["round"] == 1, ["withdrawn", "withdrawn_wrong"]] = [3, 2]
    [row] = filter_tables(results)[0].rows
    assert row[4:] == ["6.0 (75.0%)", "8.3 (41.7%)", "71.4%", "85.4%"]


def test_what_tuning_chose_is_counted(experiment):
    results = experiment(datasets="a", folds=4)
    chosen = [json.dumps({"classifier.n_neighbors": k}) for k in (1, 5, 5, 5)]
    results.folds["tuned"] = [""] * 4 + chosen
    assert tuning_tables(results)[0].rows == [
        ["ST-DP", "n neighbors of KNN", "a", "5 (75%), 1 (25%)"]
    ]


def test_a_traced_and_tuned_sweep_of_labels_per_class_is_reported_whole(tmp_path):
    tuned = {"name": "st-dp", "params": {"percent": {"tune": [1, 5]}}}
    config = {"datasets": ["iris"], "classifiers": ["knn"], "algorithms": ["supervised", tuned]}
    config |= {"protocol": "transductive", "repeats": 2, "labels_per_class": {"sweep": [3, 4]}}
    results = stsemi.run(config | {"name": "few", "trace": True}, jobs=1)
    seconds = results.times.query("algorithm == 'st-dp' and labels_per_class == 4").seconds.item()
    assert results.scores("time")["st-dp"]["iris", "knn", 4] == pytest.approx(1000 * seconds)
    assert "2 draws of labels, scored on the unlabeled rows" in results.table(format="markdown")
    files = {path.name for path in results.paper(tmp_path, parts=["tuning", "trace", "times"])}
    assert files >= {
        "few-tuning-knn.tex",
        "few-times-knn.tex",
        "few-filter-knn-labels_per_class-3.tex",
        "few-trace-knn-labels_per_class-4.pdf",
    }


def test_the_classic_diagram_has_its_critical_difference(experiment):
    results = Results(experiment(datasets="abcdefghijklmn", algorithms=["a", "b", "c", "d"]))
    for control, distance in {None: "1.25", "a": "1.17"}.items():  # by Demšar's Table 5
        figure = results.tests(control=control)[0].diagram(classic=True)
        assert figure.axes[0].texts[-1].get_text() == f"CD = {distance}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_one_command_gives_files_that_a_paper_inputs(experiment, tmp_path, awkward_names):
    mine = {"name": "mine", "display": "Mine-b", "latex": r"Mine$_\beta$"}
    experiment("runs/main", datasets="abcdef", algorithms=[*(f"rival-{n}" for n in range(9)), mine])
    experiment("runs/noise", algorithms=[awkward_names[1], mine], noise={"sweep": [0.0, 0.1]})
    out = tmp_path / "generated"
    options = ["--control", "mine", "--format", "paper", "--out", str(out)]
    parts = ["--part", "findings", "--part", "scores"]
    outcome = CliRunner().invoke(main, ["report", str(tmp_path / "runs"), *options, *parts])
    assert outcome.exit_code == 0, outcome.output
    table = (out / "main-scores-knn.tex").read_text()
    assert table.count(r"\toprule") == table.count(r"\begin{table*}") == 1
    assert r"{Mine$_\beta$}" in table
    inputs = "".join(rf"\input{{generated/{file.name}}}" for file in sorted(out.glob("*.tex")))
    labels = ["tab:main-scores-knn", "fig:main-cd-knn", "fig:noise-sweep-mean-knn"]
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\textwidth=505pt\sloppy"
        rf"\graphicspath{{{{generated/}}}}\begin{{document}}{inputs}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Overfull" not in log
    assert all(f"{{{label}}}" in (tmp_path / "paper.aux").read_text() for label in labels)
