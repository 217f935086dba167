import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from stsemi.algorithms.auto import MAX_CLASSES
from stsemi.algorithms.trust.selection_bias import SAMPLINGS
from stsemi.cli import main
from stsemi.data.catalog import load_dataset
from stsemi.labeling import pipeline
from stsemi.labeling.pipeline import label_dataset

EXAMPLE = Path(__file__).parents[2] / "examples/tumours.csv"
TRUTH = np.repeat(["-1", "pos"], 40)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """Two well separated classes in a sorted file, with every fourth label given."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"{n:03}" for n in range(80)],
            "x": (rng.normal(size=80) + np.repeat([0, 7], 40)).round(2).astype(str),
            "kind": np.where(np.arange(80) % 4 == 0, TRUTH, ""),
            "site": rng.choice(["north", "south", ""], 80),
            "z": rng.choice(["1.50", "2", ""], 80),
        }
    )
    table.to_csv("in.csv", index=False)
    return table


def label(*arguments, file="in.csv"):
    return CliRunner().invoke(
        main, ["label", str(file), "--target", "kind", "--out", "out.csv", *arguments]
    )


def written():
    table = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    table = table.rename(columns=lambda name: name.rpartition("_")[2])
    return table.assign(confidence=pd.to_numeric(table.confidence))


@pytest.mark.parametrize(
    "choice", [[], ["--algorithm", "st-dp", "--classifier", "svm"], ["--algorithm", "tri-training"]]
)
def test_blank_labels_are_filled(table, choice):
    result, out = label(*choice), written()
    given = table.kind != ""
    assert result.exit_code == 0
    assert out[["id", "x", "site", "z"]].equals(table.drop(columns="kind"))
    assert out.kind[given].equals(table.kind[given])
    assert out.source.tolist() == np.where(given, "given", "predicted").tolist()
    assert (out.confidence[given] == 1).all()
    assert out.confidence.between(0, 1).all()
    assert (out.kind == TRUTH).mean() > 0.85
    assert "left out 'id'" in result.stderr
    for part in [
        "Filled 60 of 60",
        "95% interval",
        "labeled rows only",
        "majority class",
        "recall",
    ]:
        assert part in result.stdout


def test_the_example_is_labeled_as_well_as_it_says():
    assert label("--target", "diagnosis", file=EXAMPLE).exit_code == 0
    out = written()
    right = (out.diagnosis == "malignant") == load_dataset("wdbc").y
    predicted = out.source == "predicted"
    assert right[~predicted].all()
    assert right[predicted].mean() > 0.88
    assert out.confidence[predicted].mean() == pytest.approx(right[predicted].mean(), abs=0.05)


def test_an_id_cannot_give_the_class_away(table):
    table.loc[[0, 4, 8], "kind"] = ""
    table.assign(x=np.random.default_rng(1).normal(size=80)).to_csv("in.csv", index=False)
    assert "not clearly better" in label("--sampling", "random").stdout
    assert written().query("source == 'predicted'").confidence.mean() < 0.75


@pytest.mark.parametrize("algorithm", ["auto", "st-dp"])
def test_a_row_far_from_every_label_has_low_confidence(table, algorithm):
    table.loc[1, "x"] = "5000"
    table.to_csv("in.csv", index=False)
    label("--algorithm", algorithm)
    assert written().kind[1] in TRUTH
    assert written().confidence[1] < 0.6


def test_rows_with_low_confidence_stay_blank():
    label()
    everything = written()
    minimum = everything.confidence[everything.source == "predicted"].quantile(0.5, "lower")
    result, out = label("--force", "--min-confidence", str(minimum)), written()
    doubtful = everything.confidence < minimum
    assert f"Left {doubtful.sum()} rows blank" in result.stdout
    assert (out[doubtful][["kind", "source"]] == "").all(axis=None)
    assert out[~doubtful].equals(everything[~doubtful])


@pytest.mark.parametrize("algorithm", ["auto", "self-training"])
def test_one_label_per_class_works_but_gives_no_estimate(table, algorithm):
    table.assign(kind=["a", *[""] * 78, "b"]).to_csv("in.csv", index=False)
    assert "Too few labels to estimate" in label("--algorithm", algorithm).stdout
    assert set(written().kind) == {"a", "b"}
    assert written().confidence.between(0, 1).all()


def test_suggestions_name_lines_with_blank_labels(table):
    Path("in.csv").write_text("A title\n\n" + table.to_csv(index=False))
    listed = (
        label("--suggest", "5")
        .stdout.partition("labeling next:")[2]
        .split("\n\n")[0]
        .splitlines()[3:]
    )
    rows = {int(line.split()[0]) - 4: line.split()[1] for line in listed}
    assert len(rows) == 5
    assert all(table.id[row] == name and not table.kind[row] for row, name in rows.items())


def test_printed_rows_are_the_spreadsheets(table):
    table.assign(site="two\nlines").to_csv("in.csv", index=False)
    report = json.loads(label("--suggest", "3", "--audit", "4", "--format", "json").stdout)
    rows = {source: (part.index + 2).tolist() for source, part in written().groupby("source")}
    assert sorted(entry["row"] for entry in report["suggested"]) == rows["suggested"]
    assert report["audit"]["waiting"] == rows["audit"]
    assert (report["counts"]["filled"], report["withheld"]) == (53, None)


def test_the_printed_commands_lead_to_an_estimate(table):
    table = table.assign(kind=np.where(table.site == "north", "", TRUTH))
    table.to_csv("my file.csv", index=False)
    summary = label("--drop", "z", "--seed", "3", file="my file.csv").stdout
    assert "No accuracy can be stated.\nThe labeled rows are not representative" in summary
    assert "--sampling" not in summary
    draw, again = (shlex.split(line)[1:] for line in summary.splitlines() if "stsemi" in line)
    assert {"--drop", "z", "--seed", "3"} < set(draw) & set(again)

    assert CliRunner().invoke(main, draw).exit_code == 0
    out = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    out.assign(kind=out.kind.mask(out.kind_source == "audit", TRUTH)).to_csv("out.csv", index=False)
    assert "not created by stsemi" in CliRunner().invoke(main, draw).stderr
    assert (
        f"based on {(table.kind == '').sum() // 2} audit rows"
        in CliRunner().invoke(main, again).stdout
    )


def paste(command):
    result = CliRunner().invoke(main, shlex.split(command)[1:])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_weak_model_gives_no_estimate_and_two_next_steps(table):
    table.assign(x=np.random.default_rng(1).normal(size=80)).to_csv("in.csv", index=False)
    summary = label("--drop", "z").stdout
    assert "No accuracy can be stated.\nThe accuracy depends on how common each class" in summary
    at_random, draw, _ = (line.strip() for line in summary.splitlines() if "stsemi" in line)
    assert "You stated that the given labels are a random sample" in paste(at_random)
    assert "Rows marked 'audit' that need a label: 30" in paste(draw)


def test_the_summary_does_not_call_labels_random_by_itself():
    summary = label().stdout
    assert "95% interval" in summary
    assert "random" not in summary


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_the_next_command_keeps_the_options_that_it_needs(table, suffix):
    table = table.assign(kind=table.kind.replace("", "-9"), site=table.site.replace("north", "né"))
    text = table.to_csv(index=False, sep=";").replace(".", ",")
    Path("-my file.csv").write_text(f"A title\n{text}", "cp1252")
    options = "--sampling random --encoding cp1252 --separator ';' --decimal , --header 2"
    options += " --unlabeled -9 --drop 5 --seed 3 --format json --target kind --audit 12"
    first = json.loads(paste(f"stsemi label './-my file.csv' --out='-my out.{suffix}' {options}"))
    second = json.loads(paste(first["commands"]["again"]))
    assert second["settings"] == first["settings"] | {"audit": 0}
    for key in ("columns", "classes", "estimate"):
        assert second[key] == first[key]
    assert len(second["audit"]["waiting"]) == 12


def test_too_many_classes_are_refused_before_the_fit():
    kinds = [f"k{n // 3}" if n % 3 else "" for n in range(3 * MAX_CLASSES + 3)]
    x = np.random.default_rng(0).normal(size=len(kinds))
    pd.DataFrame({"x": x, "kind": kinds}).to_csv("in.csv", index=False)
    result = label()
    assert (result.exit_code, f"{MAX_CLASSES + 1} classes" in result.stderr) == (2, True)


def test_a_sample_of_unlabeled_rows_is_stated(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_UNLABELED", 25)
    assert "sample of 25 unlabeled rows" in label("--algorithm", "st-dp").stdout
    assert (written().kind != "").all()


@pytest.mark.parametrize(
    ("kinds", "arguments", "message"),
    [
        ("", [], "has no labels"),
        (["a", ""] * 40, [], "only one class"),
        (TRUTH, [], "nothing to fill in"),
        (None, ["--target", "knd"], "--target: unknown column 'knd'; did you mean 'kind'"),
        (None, ["--algorithm", "all-labels"], "needs the labels that are missing"),
        (None, ["--algorithm", "stdp"], "did you mean 'st-dp'"),
        (None, ["--classifier", "svm"], "auto takes no classifier"),
        (None, ["--separator", "ab"], "--separator: must be one character"),
        (None, ["--suggest", "1001"], "at most 1,000"),
        (None, ["--audit", "60"], "less than the 60 rows"),
        (None, ["--balanced", "--algorithm", "st-dp"], "leave out --algorithm"),
        (None, ["--header", "0"], "--header"),
        (None, ["--min-confidence", "nan"], "from 0 to 1"),
        (None, ["--out", "out.arff"], "as the input does, or in .csv"),
        (None, ["--out", "in.csv/out.csv"], "not a folder"),
        (None, ["--out", "in.csv", "--force"], "never overwritten"),
        (None, ["--out", "new/../in.csv", "--force"], "never overwritten"),
        (None, ["--out", ".", "--force"], "regular file"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(table, kinds, arguments, message):
    if kinds is not None:
        table.assign(kind=kinds).to_csv("in.csv", index=False)
    before = Path("in.csv").read_bytes()
    result = label(*arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"in.csv": before}


def test_help_lists_only_options_that_work():
    assert "--features" not in label("--help").stdout
    assert "--features" in CliRunner().invoke(main, ["list", "--help"]).stdout
    assert f"--sampling [{'|'.join(SAMPLINGS)}]" in label("--help").stdout


def test_an_output_is_replaced_only_by_force():
    Path("out.csv").write_text("mine")
    assert "--force" in label().stderr
    assert Path("out.csv").read_text() == "mine"
    assert label("--force").exit_code == 0


def test_labels_can_be_added_to_an_output():
    label()
    earlier = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    earlier.loc[[1, 2, 3], "kind"] = "pos"
    earlier.loc[[1, 2], "kind_source"] = "", "Given"
    earlier.to_csv("edited.csv", index=False)
    result, out = label("--force", file="edited.csv"), written()
    assert "Filled 57 of 57" in result.stdout
    assert out.shape == earlier.shape
    assert out.kind[1:4].tolist() == ["pos", "pos", "pos"]
    assert out.source[1:4].tolist() == ["given", "given", "given"]


def test_a_column_of_the_users_is_not_written_over(table):
    table.assign(kind_source="lab", kind_confidence=1).to_csv("in.csv", index=False)
    assert "rename them" in label().stderr


def test_an_input_that_changes_meanwhile_is_not_mixed_with_old_predictions(table, monkeypatch):
    def predict_and_edit(*arguments):
        table[1:].to_csv("in.csv", index=False)
        return label_dataset(*arguments)

    monkeypatch.setattr(pipeline, "label_dataset", predict_and_edit)
    assert "changed while" in label().stderr
    assert not Path("out.csv").exists()
