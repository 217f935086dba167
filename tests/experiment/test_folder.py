"""What the commands may replace, as a user meets it."""

import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from stsemi import __version__
from stsemi.api import figure_paths
from stsemi.cli import main
from stsemi.experiment.load_config import load_config
from stsemi.experiment.plan import make_plan
from stsemi.experiment.result_folder import ResultFolder
from stsemi.files import checksum

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/released/4b72e8f"
CONFIG = "{{{}datasets: [{}], classifiers: knn, algorithms: [supervised, st-dp], folds: 3}}"
ROWS = "x,class\n" + "".join(f"{n % 7}.5,{'ab'[n % 2]}\n" for n in range(30))


def stsemi(line, status=0):
    jobs = ["--jobs", "1"] if line.startswith("run") else []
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


def as_in_a_clone(folder="."):
    """Without hidden files or the store, and with the line ends that git gives on Windows."""
    for path in list(filter(Path.is_file, Path(folder).rglob("*"))):
        if path.name.startswith((".", "store")):
            path.unlink()
        elif path.suffix not in (".pdf", ".png"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def append(path, text="mine\n"):
    with Path(path).open("a") as file:
        file.write(text)


@pytest.mark.parametrize(
    ("first", "second", "name", "data"),
    [("a.yaml", "b.yaml", "name: exp, ", "glass"), ("a/exp.yaml", "b/exp.yaml", "", "iris")],
)
def test_another_configs_folder_is_refused(lab, first, second, name, data):
    lab.write(first, CONFIG.format(name, "iris"))
    lab.write(second, CONFIG.format(f"{name}seed: 1, ", data))
    stsemi(f"run {first}")
    as_in_a_clone()
    message = refused(f"run {second}")
    assert all(
        part in message for part in ("another config (exp, on iris)", "name:", "--out", "--force")
    )
    stsemi(f"run {second} --force")
    assert "another config" in refused(f"run {first}")


def test_a_copy_of_a_config_beside_other_data_is_another_config(lab):
    for folder in "ab":
        lab.write(f"{folder}/exp.yaml", CONFIG.format("", "{path: d.csv}"))
        lab.write(f"{folder}/d.csv", ROWS.replace("5", str(ord(folder))))
    stsemi("run a/exp.yaml")
    refused("run b/exp.yaml")


def test_a_config_in_a_folder_above_is_another_config(lab):
    lab.write("sub/exp.yaml", CONFIG.format("", "iris"))
    lab.write("exp.yaml", CONFIG.format("", "glass"))
    stsemi("run sub/exp.yaml --out sub/out")
    refused("run exp.yaml --out sub/out")


def test_a_failed_fit_and_a_parameter_record_no_folder(lab):
    code = """
        from stsemi import Supervised

        class Reader(Supervised):
            def __init__(self, estimator=None, weights=None):
                self.estimator, self.weights = estimator, weights

            def fit(self, X, y):
                open(self.weights + ".absent")
    """
    lab.write("my files/m.py", code)
    path = str(lab.folder / "my files/m.py")
    lab.config(algorithms=[{"use": f"{path}:Reader", "params": {"weights": path}}])
    stsemi("run c.yaml", 1)
    assert "'m.py.absent'" in Path("results/c/manifest.json").read_text()
    written = b"".join(path.read_bytes() for path in Path("results/c").iterdir())
    assert b"my files" not in written
    assert lab.folder.name.encode() not in written


def test_another_projects_results_are_refused(lab):
    lab.config()
    stsemi("run c.yaml")
    shutil.copytree("results", "other/results", ignore=shutil.ignore_patterns(".*"))
    lab.write("other/c.yaml", CONFIG.format("", "glass"))
    refused("run other/c.yaml --out other/results/c")


def test_a_moved_config_needs_no_flag_unless_results_would_be_lost(lab):
    for folder, rows in {".": ROWS, "other": ROWS.replace("5", "7"), "moved": ROWS}.items():
        lab.write(f"{folder}/m.yaml", CONFIG.format("", "iris, {path: d.csv}"))
        lab.write(f"{folder}/d.csv", rows)
    stsemi("run m.yaml")
    assert "another config (m, on iris, d)" in refused("run other/m.yaml")
    lab.write("moved/m.yaml", CONFIG.format("", "{path: d.csv}"))
    refused("run moved/m.yaml")
    lab.write("moved/m.yaml", CONFIG.format("repeats: 2, ", "iris, glass, {path: d.csv}"))
    stsemi("run moved/m.yaml")


def test_a_clone_needs_no_flag_but_keeps_its_edits(lab):
    lab.write("d.csv", ROWS)
    lab.config(datasets=[{"path": "d.csv"}], labeled_ratio={"sweep": [0.3, 0.5]}, trace=True)
    stsemi("run c.yaml")
    before = lab.files()
    as_in_a_clone()
    stsemi("run c.yaml")
    assert lab.files() == before
    as_in_a_clone()
    for name in ("table.tex", "sweep-knn.png", "manifest.json"):
        path = Path("results/c", name)
        path.write_bytes(before[name].replace(b"knn", b"mine") + b" ")
        refused("run c.yaml")
        path.write_bytes(before[name])
    lab.config(datasets=[{"path": "d.csv"}], seed=1)
    append("d.csv", "9.5,a\n")
    stsemi("run c.yaml")
    assert before.keys() - lab.files().keys() == {"rounds.csv", "sweep-knn.pdf", "sweep-knn.png"}


def test_a_heat_map_is_removed_with_its_sweep(lab):
    lab.config(algorithms=["st-dp"], labeled_ratio={"sweep": [0.3, 0.5]}, noise={"sweep": [0, 0.1]})
    stsemi("run c.yaml")
    assert "heat-knn-st-dp.pdf" in lab.files()
    lab.config()
    stsemi("run c.yaml")
    assert [name for name in lab.files() if name.endswith((".pdf", ".png"))] == []


@pytest.mark.parametrize("renames", [1, 3])
def test_a_run_that_stopped_between_two_files_needs_no_flag(lab, monkeypatch, renames):
    def replace_some(scratch, path):
        if path.parent.name == "c" and next(left, None) is None:
            raise OSError("stopped")
        os.replace(scratch, path)  # noqa: PTH105

    left = iter(range(renames))
    lab.config()
    stsemi("run c.yaml")
    lab.config(seed=1)
    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", replace_some)
        stsemi("run c.yaml", 1)
    as_in_a_clone()
    stsemi("run c.yaml")
    stsemi("run c.yaml --out whole")
    assert lab.files() == lab.files("whole")


def test_a_smaller_config_of_the_same_name_leaves_the_committed_results(lab):
    shutil.copytree(ROOT / "results/table3", "results/table3")
    as_in_a_clone()
    lab.write("table3.yaml", "{datasets: gauss50, classifiers: knn, algorithms: st-dp, folds: 2}")
    assert "another config (table3, on gauss50)" in refused("run table3.yaml")
    ResultFolder(
        Path("results/table3"), make_plan(load_config("table3")), figure_paths, False
    ).claim()


def test_the_committed_results_have_their_manifests_checksums():
    for path in ROOT.glob("results/*/manifest.json"):
        outputs = json.loads(path.read_bytes())["checksums"]["outputs"]
        tables = [name for name in outputs if not name.startswith("sweep")]
        assert len(tables) >= 5
        assert all(checksum(path.with_name(name)) == outputs[name] for name in tables), path
    # Otherwise `make table3` would change a committed file.
    manifest = json.loads((ROOT / "results/table3/manifest.json").read_bytes())
    assert manifest["checksums"]["inputs"][0]["sha256"] == checksum(ROOT / "configs/table3.yaml")
    assert manifest["versions"]["stsemi"] == __version__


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
        report("lab.csv"): "label",
        report("results/m/summary.csv"): "run",
        report("sp/d.data.csv"): "splits",
        "splits b/m.yaml --out sp": "splits for another file",
        label("b"): "label for another file",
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


@pytest.mark.parametrize("release", ["4b72e8f", "deaf0f6"])
def test_an_older_folder_needs_no_flag_and_loses_no_edit(lab, release):
    shutil.copytree(RELEASED.with_name(release) / "small", "results/small")
    shutil.copy(RELEASED.with_name(release) / "small.yaml", ".")
    as_in_a_clone()
    lab.write("b.yaml", CONFIG.format("name: small, ", "iris"))
    assert "another config (small, on " in refused("run b.yaml")
    append("results/small/table.tex")
    edited = Path("results/small/table.tex").read_bytes()
    assert "table.tex.bak" in stsemi("run small.yaml")
    assert Path("results/small/table.tex.bak").read_bytes() == edited


def test_an_older_folders_hidden_files_still_count(lab):
    shutil.copytree(RELEASED.with_name("deaf0f6"), ".", dirs_exist_ok=True)
    lab.write("small.yaml", CONFIG.format("", "iris"))
    original = Path("small/table.md").read_bytes()
    append("small/table.md")
    assert "table.md exists" in refused("run small.yaml --out small")
    Path("small/table.md").write_bytes(original)
    assert ".bak" not in stsemi("run small.yaml --out small")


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


def test_moved_or_edited_data_is_never_replaced(lab):
    lab.write("data.csv", ROWS)
    lab.config(datasets=[{"path": "data.csv"}])
    stsemi("run c.yaml")
    shutil.copytree("results/c", "far/away")
    shutil.copy("data.csv", "far/renamed.md")
    as_in_a_clone("far")
    append("data.csv", "9.5,a\n")
    report = "report far/away --format markdown --force --out {}".format
    for name in ("data.csv", "far/renamed.md"):
        assert "never overwritten" in refused(report(name))
    lab.write("other.csv", "mine")
    stsemi(report("other.csv"))

    # A folder from before the checksums cannot tell which CSV file is its data.
    manifest = json.loads(Path("far/away/manifest.json").read_bytes())
    del manifest["checksums"]
    lab.write("far/away/manifest.json", json.dumps(manifest))
    Path("data.csv").rename("moved.csv")
    assert "never overwritten" in refused(report("moved.csv"))


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_the_outputs_of_private_data_are_private(lab):
    lab.write("data.csv", ROWS + "1.5,\n")
    Path("data.csv").chmod(0o600)
    lab.config(datasets=[{"path": "data.csv"}])
    stsemi("run c.yaml --out o/results")
    stsemi("report o/results --part scores --out o/report.html")
    stsemi("splits c.yaml --out o/splits")
    stsemi("label data.csv --target class --algorithm st-dp --out o/labeled.csv")
    files = list(filter(Path.is_file, Path("o").rglob("*")))
    assert len(files) > 12
    assert [path for path in files if path.stat().st_mode & 0o077] == []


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
    shutil.copytree(ROOT / "results/table3", "table3")
    lab.write(last_file, "mine")
    assert "--force" in refused(line)
    stsemi(f"{line} --force")
    assert Path(last_file).read_bytes() != b"mine"
    stsemi(line)


def test_a_manifest_names_no_folder_in_nested_parameters_or_errors(lab):
    lab.write(
        "m.py",
        """
        from stsemi import Supervised

        class Failing(Supervised):
            def __init__(self, estimator=None, files=None):
                self.estimator, self.files = estimator, files

            def fit(self, X, y):
                more = f"file://{__file__} a|{__file__} ->{__file__}"
                raise ValueError(f"see:{__file__}, [{__file__}] or https://example.org/a/b {more}")
        """,
    )
    files = {"log": str(lab.folder / "new.log"), "in": [str(lab.folder / "m.py")], "re": "/a+/b"}
    files[str(lab.folder / "key.txt")] = 1
    lab.config(algorithms=["st-dp", {"use": "m.py:Failing", "params": {"files": files}}])
    lab.run()
    manifest = json.loads(lab.files()["manifest.json"])
    recorded = manifest["config"]["algorithms"][1]["params"]["files"]
    assert recorded == {"log": "new.log", "in": ["m.py"], "re": "/a+/b", "key.txt": 1}
    assert lab.folder.name not in json.dumps(manifest)
    assert "see:m.py, [m.py] or https://example.org/a/b" in manifest["failed"][0]["error"]
