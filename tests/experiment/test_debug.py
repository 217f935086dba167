"""`--debug`, and the tracebacks that a run without it keeps."""

import subprocess
import sys
import traceback

import pytest
from sklearn.exceptions import FitFailedWarning

import stsemi
from stsemi.experiment.store import read_fit_times

METHOD = """
    from stsemi import STDP

    class Mine(STDP):
        def admit(self, state, batch):
            {}
            return batch
"""


def write_method(lab, statement, **keys):
    lab.write("mine.py", METHOD.format(statement))
    lab.config(algorithms=["supervised", {"name": "mine", "use": "mine.py:Mine"}], **keys)


@pytest.mark.parametrize(
    "kind", [IndexError, FileNotFoundError, EOFError, MemoryError, stsemi.InputError]
)
def test_the_first_failure_is_raised_from_the_users_frame(lab, kind):
    name = "__import__('stsemi').InputError" if kind is stsemi.InputError else kind.__name__
    write_method(lab, f"raise {name}('no luck')")
    search_path = list(sys.path)
    for run in (lambda: lab.run("--debug"), lambda: stsemi.run("c.yaml", debug=True)):
        with pytest.raises(kind, match="no luck") as caught:
            run()
        *_, (frame, line) = traceback.walk_tb(caught.value.__traceback__)
        assert (frame.f_code.co_filename, line) == (str(lab.folder / "mine.py"), 6)
        assert "batch" in frame.f_locals
        assert "mine with knn on iris, repeat 1, fold 1" in caught.value.__notes__[0]
    assert sys.path == search_path


def test_a_method_that_exits_is_a_failure(lab):
    write_method(lab, "raise SystemExit(0)")
    with pytest.raises(RuntimeError, match=r"sys\.exit"):
        lab.run("--debug")


def test_bad_input_still_gets_one_line(lab):
    lab.config()
    result = lab.run("--debug", "--scheduler", "unused")
    assert result.exit_code == 2
    assert "--debug runs the fits in this process, so it cannot use --scheduler" in result.stderr


@pytest.mark.real_workers
def test_the_files_are_those_of_workers_and_no_timeout_applies(lab):
    random_half = "batch = batch.keep(__import__('numpy').random.rand(len(batch.y)) < 0.5)"
    write_method(lab, random_half)
    assert lab.run("--out", "workers").exit_code == 0
    write_method(lab, random_half, timeout=1e-6)
    assert lab.run("--debug").exit_code == 0
    for name in ("folds.csv", "summary.csv", "pseudo_labels.csv"):
        assert lab.files()[name] == lab.files("workers")[name]
    assert lab.stored() == 0


def test_a_change_at_the_prompt_does_not_reach_the_store(lab, monkeypatch):
    write_method(lab, "breakpoint()")
    monkeypatch.setattr(sys, "breakpointhook", lambda: None)
    lab.run()
    before = lab.files()

    monkeypatch.setattr(sys, "breakpointhook", lambda: sys._getframe(1).f_locals["batch"].y.fill(0))
    assert "6 fits, 3 to compute" in lab.run("--debug").stderr
    assert "6 fits, 6 to compute" in lab.run("--debug", "--fresh").stderr
    assert lab.files()["folds.csv"] != before["folds.csv"]
    assert read_fit_times(lab.folder / "results/c") is None

    monkeypatch.setattr(sys, "breakpointhook", lambda: None)
    assert "6 stored, 0 to compute" in lab.run().stderr
    assert lab.files() == before


def test_the_fits_that_failed_come_first(lab, capsys):
    write_method(lab, "assert len(state.y) < 110", datasets=["iris", "glass"])
    lab.run()
    capsys.readouterr()
    with pytest.raises(AssertionError):
        stsemi.run("c.yaml", out="results/c", debug=True)
    assert capsys.readouterr().err.splitlines()[1:] == [
        "Fitting mine with knn on glass, repeat 1, fold 1"
    ]


def test_the_prompt_works_and_quitting_stops_cleanly(lab):
    write_method(lab, "breakpoint()")
    process = lab.start("--debug", stdin=subprocess.PIPE)
    output, errors = process.communicate("p state.X.shape\nq\ny\n", timeout=90)
    assert "(Pdb) (100, 4)" in output
    assert errors.endswith("Stopped from the debugger. No results were written.\n")
    assert process.returncode == 1


@pytest.mark.real_workers
def test_a_breakpoint_in_a_worker_names_the_option(lab, capfd):
    write_method(lab, "breakpoint()")
    assert "To get a prompt, run with --debug." in lab.run().stderr
    assert "(Pdb)" not in capfd.readouterr().err


def test_each_distinct_traceback_is_kept_without_folders(lab):
    write_method(lab, "open(f'{__file__}.{state.X.sum()}') if len(state.y) < 110 else 1 / 0")
    lab.write("mine.py", (lab.folder / "mine.py").read_text().replace("1 / 0", "(\n1 / 0)"))
    lab.config(datasets=["iris", "glass"], algorithms=[{"name": "mine", "use": "mine.py:Mine"}])
    errors = lab.run().stderr
    assert "tracebacks.txt. To stop at the first failure and debug it, run with --debug." in errors
    text = lab.files()["tracebacks.txt"].decode()
    assert text.count("Traceback") == 2
    assert "mine with knn on glass, repeat 1, fold 1 (and 2 more):" in text
    assert 'File "mine.py", line 6, in admit' in text
    assert 'File "stsemi/experiment/evaluate.py"' in text
    assert not any(str(lab.folder).encode() in content for content in lab.files().values())

    lab.write("mine.py", METHOD.format("pass"))
    assert lab.run().exit_code == 0
    assert "tracebacks.txt" not in lab.files()


def test_without_a_folder_the_warning_has_the_traceback(lab):
    write_method(lab, "1 / 0")
    with pytest.warns(FitFailedWarning, match=r"(?s)line 6, in admit.*`debug=True`"):
        stsemi.run("c.yaml")
