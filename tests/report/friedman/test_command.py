import json
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from stsemi.cli import main
from stsemi.files import PUBLISHED

GARCIA = Path(__file__).parents[4] / "shared/files/stats/garcia2010.csv"
WIDE = "dataset,a,b,c\nx,0.9,0.8,0.7\ny,0.5,0.6,0.4\nz,0.75,0.25,0.25\n"
RANKS = {"a": 4 / 3, "b": 5.5 / 3, "c": 8.5 / 3}
CELLS = [
    (row[0], method, score)
    for row in (line.split(",") for line in WIDE.split()[1:])
    for method, score in zip("abc", row[1:], strict=True)
]


def friedman(*arguments):
    return CliRunner().invoke(main, ["friedman", *map(str, arguments)], catch_exceptions=False)


def records(*arguments):
    outcome = friedman(*arguments, "--format", "json")
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout, parse_constant=pytest.fail)


def long(header, row):
    return "\n".join([header, *(row.format(*cell) for cell in CELLS)])


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "scores.csv").write_bytes(text.encode())
        return tmp_path / "scores.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "\ufeffOur results\r\n\r\n"
        + WIDE.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        WIDE.replace("dataset", "") + "Average,0.72,0.55,0.45\nW/T/L,,1/0/2,0/0/3\n",
        "a,b,c\n0.9,0.8,0.7\n0.5,0.6,0.4\n0.75,0.25,0.25",
        ",Data set,a,b,c,Mean\n0,x,90%,80%,70%,80%\n1,y,50%,60%,40%,50%\n2,z,75%,25%,25%,41.7%",
        "name,a,b,c\nx,9 ± 1*,8 ± 1,7+-2\ny,5 (2),6 (1),4 (3)\nz,7.5,2.5,2.5",
        "Method,x,y,z,Avg. rank\na,.9,.5,.75,1.3\nb,.8,.6,.25,1.8\nc,.7,.4,.25,2.8",
        WIDE.replace("\n", ",remark\n"),
        long("dataset,method,score", "{0} 1,{1},{2}").replace(" ", "\N{NO-BREAK SPACE}", 1),
        long("classifier_name,dataset_name,f1", "{1},{0},{2}"),
        long("corpus,algorithm,seconds,accuracy", "{0},{1},3,{2}"),
        long("dataset,system,auc", "{0},{1},{2}"),
        long("task_id,model,seed,value", "{0},{1},1,{2}\n{0},{1},2,0.5"),
    ],
)
def test_one_table_saved_in_many_ways(saved, text):
    (record,) = records(saved(text))
    assert record["n_blocks"] == 3
    assert record["mean_ranks"] == pytest.approx(RANKS)


def test_the_header_may_have_several_lines(saved):
    path = saved(WIDE.replace("\n", "\nyear,2018,2020,2023\n", 1))
    (record,) = records(path, "--header", "1-2")
    assert record["n_blocks"] == 3
    assert record["mean_ranks"] == pytest.approx(RANKS)
    for wrong in ("no", "2-1"):
        assert "--header" in friedman(path, "--header", wrong).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WIDE.replace("0.6", ""), "'b' on 'y'"),
        (long("dataset,method,score", "{0},{1},{2}").replace("y,b,0.6\n", ""), "'b' on 'y'"),
        (WIDE.replace("0.6", "crash"), "line 3: 'crash' in 'b'"),
        (WIDE.replace("0.6", "inf"), "line 3: 'inf' in 'b'"),
        (WIDE.replace("0.6", "60%"), "one unit"),
        (WIDE.replace("y,", "x,"), "already has a score on line 2"),
        (WIDE.replace("y,", ","), "line 3: 'dataset' is empty"),
        (WIDE.replace(",c", ",a"), "two columns are called 'a'"),
        ("dataset;a;b\nx;1,250;900\ny;2,500;800", "--decimal"),
        ("number,a,b\n3,0.5,0.6\n31,0.7,0.2", "--dataset-column"),
        (long("left,right,score", "{0},{1},{2}"), "--method-column"),
        (long("dataset,method,f1,auc", "{0},{1},{2},1"), "--metric"),
        (long("dataset,method,k,score", "{0},{1},1,{2}\n{0},{1},2,{2}"), "differ in 'k'"),
        ("dataset,a,b\nx,1,2", "at least two"),
        ("dataset,seed,a,b\nx,1,1,2\nx,2,2,4", "call their column fold"),
        ("", "no data rows"),
        ("method,accuracy\na,1\nb,2", "no scores of methods on data sets"),
        ("dataset,a,b,c\nx,1,2,\ny,2,1,", "'c' has no scores"),
        ("dataset,a,b,c\nx,1,2,3\ny,2,1,oom\nz,2,1,oom", "line 3: 'oom' in 'c'"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(saved, text, cause):
    outcome = friedman(saved(text))
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert cause in outcome.stderr


def test_a_method_may_have_the_name_of_a_role(saved):
    (record,) = records(saved(WIDE.replace("a,b,c", "REP,Split,Mean")))
    assert list(record["mean_ranks"]) == ["REP", "Split", "Mean"]


def test_named_columns(saved):
    path = saved(long("p,q,k,e,t", "{0},{1},1,{2},9\n{0},{1},2,-{2},9"))
    named = ["--dataset-column", "p", "--method-column", "q", "--by", "k", "--ignore", "t"]
    first, second = records(path, *named, "--lower-is-better")
    assert (first["title"], first["mean_ranks"]["a"]) == ("scores: k 1", pytest.approx(8 / 3))
    assert second["mean_ranks"] == pytest.approx(RANKS)


def test_a_column_of_metrics_is_split_or_chosen_from(saved):
    path = saved(long("dataset,method,metric,value", "{0},{1},f1,{2}\n{0},{1},auc,1"))
    assert len(records(path)) == 2
    assert [record["p_value"] for record in records(path, "--metric", "auc")] == [1]


def test_a_wide_table_of_folds_is_tested_as_folds(saved):
    (record,) = records(saved(WIDE.replace("dataset", "Fold") + "Mean,0.72,0.55,0.45"))
    assert (record["blocks"], record["n_blocks"], record["title"]) == ("folds", 3, "scores")


@settings(max_examples=10)
@given(st.permutations(CELLS))
def test_the_order_of_rows_does_not_matter(cells):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        pd.DataFrame(cells, columns=["dataset", "method", "score"]).to_csv(path)
        assert records(path)[0]["mean_ranks"] == pytest.approx(RANKS)


def test_a_lone_folds_csv_gives_its_experiments_tests(experiment):
    swept = {"name": "st-dp", "params": {"percent": {"sweep": [1, 2.5]}}}
    results = experiment(
        datasets="abc", classifiers=["knn", "svm"], repeats=2,
        algorithms=["supervised", swept, "label-spreading", "all-labels"],
    )  # fmt: skip
    whole = records(results.folder)
    path, folds = results.folder.parent / "trial.csv", pd.read_csv(results.folder / "folds.csv")
    folds.sort_values(["dataset", "classifier", "algorithm"]).to_csv(path, index=False)  # as a run
    alone = records(path)
    assert len(whole) == 4
    for first, second in zip(whole, alone, strict=True):
        assert all(first[key] == second[key] for key in ("title", "mean_ranks", "chi2"))


def test_wus_published_folds():
    tests = records(PUBLISHED / "wu2018_folds.csv", "--blocks", "folds")
    p_values = {record["title"]: round(record["p_value"], 3) for record in tests}
    assert len(p_values) == 12
    assert p_values["wu2018_folds: banknote, cart"] == 0.044


@pytest.mark.parametrize("manifest", ["{", '{"format_version": 1}'])
def test_one_experiment_does_not_stop_the_others(experiment, tmp_path, manifest):
    experiment("alone", algorithms=["st-dp"])
    experiment("good")
    assert [record["title"] for record in records(tmp_path)] == ["good: knn"]
    (experiment("broken").folder / "manifest.json").write_text(manifest)
    outcome = friedman(tmp_path)
    assert outcome.exit_code == 2
    assert "good: KNN" in outcome.stdout
    assert "broken" in outcome.stderr
    verdicts = CliRunner().invoke(main, ["verdicts", str(tmp_path)], catch_exceptions=False)
    assert (verdicts.exit_code, "broken" in verdicts.stderr) == (2, True)


@pytest.mark.skipif(not GARCIA.is_file(), reason="the published score tables are not shipped")
def test_garcias_rank_tests_against_a_control():
    (record,) = records(GARCIA, "--control", "PDFC")
    adjusted = [test["p_holm"] for test in record["rank_tests"].values()]
    assert adjusted == pytest.approx([0.11469, 0.11469, 0.000171], rel=2e-3)


@pytest.mark.parametrize(("option", "typed"), [("--control", "st-dq"), ("--metric", "kapa")])
def test_a_mistyped_name_gets_the_nearest(experiment, option, typed):
    outcome = friedman(experiment().folder, option, typed)
    assert outcome.exit_code == 2
    assert "did you mean" in outcome.stderr


def test_the_uncorrected_statistic_and_the_diagram_are_on_offer(saved, tmp_path):
    path = saved(WIDE)
    assert "χ²(2) = 3.818 (tie-corrected)" in friedman(path).stdout
    outcome = friedman(path, "--no-tie-correction", "--diagrams", tmp_path / "figures")
    assert "χ²(2) = 3.500 (no tie correction)" in outcome.stdout
    assert (tmp_path / "figures/cd-scores.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_table_7_follows_wus_tables(experiment, format):
    algorithms = ["supervised", "tri-training", "st-fcm", "st-dp"]
    results = experiment("table3", datasets=["gauss50"], algorithms=algorithms, folds=10)
    assert "Table 7" in friedman(results.folder, "--format", format).stdout
