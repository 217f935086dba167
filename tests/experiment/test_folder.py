"""What the commands may replace, as a user meets it."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from stsemi.cli import main

RELEASED = Path(__file__).parents[1] / "released/4b72e8f"
CONFIG = "{{{}datasets: [{}], classifiers: knn, algorithms: [supervised, st-dp], folds: 3}}"
ROWS = "x,class\n" + "".join(f"{n % 7}.5,{'ab'[n % 2]}\n" for n in range(30))


def stsemi(line, status=0):
    jobs = ["--jobs", "1"] * line.startswith("run")
    result = CliRunner().invoke(main, [*line.split(), *jobs], catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result.stderr


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(line):
    before = contents()
    message = stsemi(line, 2)
    assert contents() == before
    return message


@pytest.mark.parametrize(
    ("first", "second", "name", "data"),
    [("a.yaml", "b.yaml", "name: exp, ", "glass"), ("a/exp.yaml", "b/exp.yaml", "", "iris")],
)
def test_another_configs_folder_is_refused(lab, first, second, name, data):
    lab.write(first, CONFIG.format(name, "iris"))
    lab.write(second, CONFIG.format(f"{name}seed: 1, ", data))
    stsemi(f"run {first}")
    message = refused(f"run {second}")
    assert all(part in message for part in (str(Path(first)), "name:", "--out", "--force"))
    stsemi(f"run {second} --force")
    assert str(Path(second)) in refused(f"run {first}")


def test_a_copy_of_a_config_beside_other_data_is_another_config(lab):
    for folder in "ab":
        lab.write(f"{folder}/exp.yaml", CONFIG.format("", "{path: d.csv}"))
        lab.write(f"{folder}/d.csv", ROWS.replace("5", str(ord(folder))))
    stsemi("run a/exp.yaml")
    refused("run b/exp.yaml")


@pytest.mark.parametrize("note", ["kept", "gone", "[1]", "1"])
def test_a_config_that_is_not_found_is_known_by_its_data(lab, note):
    def run(config, status):
        if note != "kept":
            lab.write("results/m/.read-by-stsemi", note)
        if note == "gone":
            Path("results/m/.read-by-stsemi").unlink()
        return (refused if status else stsemi)(f"run {config}")

    for folder, rows in {".": ROWS, "other": ROWS.replace("5", "7"), "moved": ROWS}.items():
        lab.write(f"{folder}/m.yaml", CONFIG.format("name: m, ", "iris, {path: d.csv}"))
        lab.write(f"{folder}/d.csv", rows)
    stsemi("run m.yaml")
    Path("m.yaml").rename("renamed.yaml")
    assert "another config (m, on iris, d)" in run("other/m.yaml", 2)
    lab.write("d.csv", ROWS.replace("5", "9"))
    run("renamed.yaml", 0)
    Path("renamed.yaml").unlink()
    Path("d.csv").replace("moved/d.csv")
    assert " 0 to compute" in run("moved/m.yaml", 0)


def test_a_command_replaces_only_its_own_output_from_the_same_source(lab):
    for folder in "ab":
        lab.write(f"{folder}/m.yaml", CONFIG.format("", "{path: d.csv}"))
        lab.write(f"{folder}/d.csv", ROWS.replace("5", str(ord(folder))) + "1.5,\n")
    shutil.copytree(RELEASED / "small", "small")
    label = "label {}/d.csv --target class --algorithm st-dp --out lab.csv".format
    for line in ("run a/m.yaml", *[label("a"), "splits a/m.yaml --out sp"] * 2):
        stsemi(line)
    report = "report small --format markdown --part scores --out {}".format
    for line, writer in {
        report("lab.csv"): "label a/d.csv",
        report("results/m/summary.csv"): "run",
        report("sp/d.data.csv"): "splits ../a/m.yaml",
        "splits b/m.yaml --out sp": "splits ../a/m.yaml",
        label("b"): "label a/d.csv",
    }.items():
        assert f"is the output of stsemi {writer};" in refused(line)
    stsemi(report("results/m/table.md --force"))
    assert "is the output of stsemi report;" in refused("run a/m.yaml")


def test_editing_renaming_and_moving_need_no_flag(lab, monkeypatch):
    lab.write("old/a.yaml", CONFIG.format("", "iris"))
    stsemi("run old/a.yaml --out old/out")
    monkeypatch.chdir(Path("old").rename(lab.folder / "new"))
    lab.write("new/a.yaml", CONFIG.format("name: other, ", "glass"))
    stsemi("run a.yaml --out out")
    Path("a.yaml").rename("b.yaml")
    assert "0 to compute" in stsemi("run b.yaml --out out")
    assert not any(lab.folder.name.encode() in text for text in contents().values())


def test_the_releases_folder_is_known_by_its_manifest(lab):
    shutil.copytree(RELEASED / "small", "results/small")
    shutil.copy(RELEASED / "small.yaml", ".")
    lab.write("b.yaml", CONFIG.format("name: small, ", "ecoli"))
    assert "another config (small, on " in refused("run b.yaml")
    stsemi("run small.yaml")


def test_an_edited_result_file_is_kept_but_a_checkout_of_other_results_is_not(lab):
    lab.config(seed=1)
    stsemi("run c.yaml --out committed")
    lab.config()
    stsemi("run c.yaml")
    for name in ("table.tex", "folds.csv"):
        with Path("results/c", name).open("a") as file:
            file.write("mine\n")
        assert name in refused("run c.yaml")
        stsemi("run c.yaml --force")
    for name in lab.files("committed"):
        shutil.copy(f"committed/{name}", "results/c")
    stsemi("run c.yaml")


@pytest.mark.parametrize("manifest", [{"name": "app"}, {"format_version": 1}, [], None])
def test_a_foreign_manifest_is_refused_beside_a_store(lab, manifest):
    lab.config()
    lab.write("results/c/manifest.json", json.dumps(manifest))
    shutil.copy(RELEASED / "small/store.sqlite", "results/c")
    assert "manifest.json exists" in refused("run c.yaml")


def test_a_run_checks_its_figures_and_inputs_before_it_fits(lab):
    lab.config(labeled_ratio={"sweep": [0.2, 1]})
    lab.write("results/c/sweep-knn.png", "mine")
    assert "sweep-knn.png" in refused("run c.yaml")
    lab.write("summary.csv", ROWS)
    lab.config(datasets=[{"path": "summary.csv"}])
    assert "the input summary.csv" in refused("run c.yaml --out . --force")


def test_a_report_never_replaces_what_the_experiment_read(lab):
    lab.write("data.csv", ROWS)
    lab.puppet(datasets=[{"path": "data.csv"}])
    stsemi("run c.yaml --out deep/out")
    for name in ("data.csv", "c.yaml", "puppet.py", "deep/out/store.sqlite", "deep/out/table.md"):
        assert "the input" in refused(f"report deep --force --out {name}")


@pytest.mark.parametrize(
    ("line", "last_file"),
    [
        ("splits c.yaml --out o", "o/iris.splits.csv"),
        ("plot map iris --out o", "o.png"),
        ("report small --part data --out o.html", "o-figures/data-maps-1.png"),
        ("report small --format markdown --out o.md", "o.md"),
        ("friedman s.csv --diagrams o", "o/cd-s.png"),
        ("verdicts table3 --out o", "o/table7.tex"),
    ],
)
def test_a_file_in_the_way_needs_force_and_own_output_does_not(lab, line, last_file):
    lab.config()
    lab.write("s.csv", "dataset,a,b\nx,1,2\ny,3,4\n")
    shutil.copytree(RELEASED / "small", "small")
    shutil.copytree(Path(__file__).parents[2] / "results/table3", "table3")
    lab.write(last_file, "mine")
    assert "--force" in refused(line)
    stsemi(f"{line} --force")
    assert Path(last_file).read_bytes() != b"mine"
    stsemi(line)
