"""A stored fit of a user's method is reused only if its files and its predictions are the same."""

import os
import py_compile
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import stsemi
from stsemi.experiment import runner

METHOD = """
import importlib, importlib.util, json, os, pathlib, runpy, subprocess, sys, tempfile
HERE = pathlib.Path(__file__).parent
{at_import}
class M:
    def fit(self, X, y):
        {in_fit}
        self.answer = int(ANSWER)
    def predict(self, X):
        return [self.answer] * len(X)
"""
LAZY = "sys.path.insert(0, str(HERE / 'lib')); from lazy import ANSWER"
CACHED = "import settings; ANSWER = settings.load()"
#: Each method's code at import and in fit. All answer 0 with BEFORE, and 1 with AFTER.
READERS = {
    "lazy": ("", LAZY),
    "lazy_too": ("", LAZY),
    "cached": ("", CACHED),
    "cached_too": ("", CACHED),
    "at_import": ("ANSWER = json.load(open(HERE / 'at_import.json'))", "pass"),
    "located": (
        "spec = importlib.util.spec_from_file_location('h', HERE / 'located.py')\n"
        "h = importlib.util.module_from_spec(spec); spec.loader.exec_module(h); ANSWER = h.ANSWER",
        "pass",
    ),
    "static": ("from named import ANSWER", "pass"),
    "by_name": ("", "ANSWER = importlib.import_module('nam' + 'ed').ANSWER"),
    "from_cwd": ("", "ANSWER = open('cwd.txt').read()"),
    "if_there": ("", "ANSWER = (HERE / 'flag').exists()"),
    "try_open": (
        "try: ANSWER = open(HERE / 'late.txt').read()\nexcept OSError: ANSWER = 0",
        "pass",
    ),
    "try_import": (
        "try: ANSWER = importlib.import_module('la' + 'te').ANSWER\nexcept ImportError: ANSWER = 0",
        "pass",
    ),
    "listing": ("", "ANSWER = len(list(HERE.glob('rules/*.txt'))) - 1"),
    "script": ("", "ANSWER = subprocess.check_output(['sh', HERE / 'script.sh'])"),
}
WRITER = """
        with open(HERE / 'log', 'a') as log: log.write('x')
        open(HERE / 'log').read()
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(['sh', '-c', 'echo 0 > out'], cwd=folder)
            ANSWER = open(os.path.join(folder, 'out')).read()
"""


def files(answer):
    modules = dict.fromkeys(["lib/lazy.py", "located.py", "named.py"], f"ANSWER = {answer}")
    plain = dict.fromkeys(["cached.txt", "at_import.json", "cwd.txt"], str(answer))
    return modules | plain | {"script.sh": f"echo {answer}", f"rules/{answer}.txt": ""}


BEFORE = files(0)
AFTER = files(1) | {"flag": "", "late.txt": "1", "late.py": "ANSWER = 1"}
SETTINGS = """
    import functools, pathlib
    load = functools.cache((pathlib.Path(__file__).parent / "cached.txt").read_text)
"""


def set_up(lab, methods):
    for name, (at_import, in_fit) in methods.items():
        lab.write(f"m_{name}.py", METHOD.format(at_import=at_import, in_fit=in_fit))
    for name, text in (BEFORE | {"settings.py": SETTINGS}).items():
        lab.write(name, text)
    own = [{"name": name, "use": f"m_{name}.py:M"} for name in methods]
    lab.config(datasets=["haberman"], algorithms=["supervised", *own], folds=2)


def answers():
    """Haberman's first class is the larger."""
    mar = pd.read_csv("results/c/summary.csv", index_col="algorithm").mar.drop("supervised")
    assert mar.notna().all()
    return (mar < 50).astype(int).to_dict()


@pytest.mark.real_workers
def test_a_changed_file_reruns_its_readers_and_no_others(lab):
    set_up(lab, READERS | {"writer": ("", WRITER)})
    compiled = lab.folder / "lib/lazy.py"
    py_compile.compile(compiled)
    written = compiled.stat().st_mtime_ns
    assert lab.run().exit_code == 0
    assert answers() == dict.fromkeys([*READERS, "writer"], 0)
    lab.write("unrelated.py", "")
    assert " 0 to compute" in lab.run_in_process().stderr

    lab.write("cached.txt", "1")
    assert " 4 to compute" in lab.run_in_process().stderr
    assert {name for name, answer in answers().items() if answer} == {"cached", "cached_too"}

    for name, text in AFTER.items():
        lab.write(name, text)
    os.utime(compiled, ns=(written, written))  # Python would take the .pyc for current
    assert ", 8 stored" in lab.run_in_process().stderr
    assert answers() == dict.fromkeys(READERS, 1) | {"writer": 0}


def test_files_that_are_read_in_less_plain_ways(lab, monkeypatch):
    readers = {
        "parquet": ("import pandas", "ANSWER = pandas.read_parquet(HERE / 's.parquet').a[0]"),
        "arrow": (
            "import pyarrow.parquet as pq",
            "ANSWER = pq.read_table('s.parquet')[0][0].as_py()",
        ),
        "parts": ("import pandas", "ANSWER = pandas.read_parquet('parts').a[0]"),
        "environment": ("", "ANSWER = os.environ['ANSWER']"),
        "uri": (
            "import sqlite3; URI = (HERE / 'my db').as_uri() + '?mode=ro'",
            "(ANSWER,) = sqlite3.connect(URI, uri=True).execute('PRAGMA user_version').fetchone()",
        ),
        "appendable": ("", "file = open(HERE / 'a.txt', 'a+'); file.seek(0); ANSWER = file.read()"),
        "shell": ("", "ANSWER = subprocess.check_output('cat <\"b c.txt\"|cat', shell=True)"),
        "system": ("", "ANSWER = os.system('date +%N >time.log; grep -q 0 d.txt') != 0"),
        "link": ("", "ANSWER = (HERE / 'link/../up.txt').read_text()"),
        "resource": (
            "import importlib.resources, pk",
            "ANSWER = importlib.resources.files('pk').joinpath('v.txt').read_text()",
        ),
        "get_data": ("import pkgutil, pk", "ANSWER = pkgutil.get_data('pk', 'v.txt')"),
    }
    set_up(lab, readers)
    lab.write("pk/__init__.py", "")
    lab.write("far/in/kept", "")
    (lab.folder / "parts").mkdir()
    (lab.folder / "link").symlink_to("far/in")
    for answer in (0, 1):
        pd.DataFrame({"a": [answer]}).to_parquet("s.parquet")
        shutil.copy("s.parquet", "parts")
        monkeypatch.setenv("ANSWER", str(answer))
        with closing(sqlite3.connect("my db")) as db:
            db.execute(f"PRAGMA user_version = {answer}")
        for name in ("a.txt", "b c.txt", "d.txt", "far/up.txt", "pk/v.txt"):
            lab.write(name, str(answer))
        assert lab.run().exit_code == 0
        assert answers() == dict.fromkeys(readers, answer)
    assert " 0 to compute" in lab.run().stderr


def test_a_copied_project_keeps_its_fits_and_follows_its_own_files(
    lab, tmp_path_factory, monkeypatch
):
    set_up(lab, READERS)
    lab.run()
    copy = shutil.copytree(lab.folder, tmp_path_factory.mktemp("other") / "deeper/project")
    monkeypatch.chdir(copy)
    (copy / "at_import.json").write_text("1")
    assert " 2 to compute" in lab.run().stderr
    assert {name for name, answer in answers().items() if answer} == {"at_import"}


def test_a_file_edited_during_the_run_is_not_trusted(lab):
    edit = "ANSWER = open('cwd.txt').read(); os.system('echo 1 > cwd.txt')"
    set_up(lab, {"edited": ("", edit)})
    lab.run()
    lab.write("cwd.txt", "0")
    assert " 1 to compute" in lab.run().stderr


def test_a_file_outside_the_project_counts_but_its_path_is_not_stored(
    lab, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path_factory.getbasetemp()))
    outside = tmp_path_factory.mktemp("private") / "weights.txt"
    outside.write_text("first")
    set_up(lab, {"outside": ("", f"open({str(outside)!r}).read(); ANSWER = 0")})
    lab.run()
    assert b"weights" not in (lab.folder / "results/c/store.sqlite").read_bytes()
    assert " 0 to compute" in lab.run().stderr
    outside.write_text("second")
    assert " 2 to compute" in lab.run().stderr


STEERED = """
    import os, numpy as np
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Steered(ClassifierMixin, BaseEstimator):
        '''Predicts the class that an environment variable names, and logs each fit.'''

        def __init__(self, variable="ANSWER", unused=0):
            self.variable, self.unused = variable, unused

        def fit(self, X, y):
            with open("fits.log", "a") as log:
                print(os.getpid(), file=log)
            self.classes_ = np.unique(y[y != -1])
            self.answer_ = int(os.environ[self.variable]) if X.shape[1] == 3 else 0
            return self

        def predict(self, X):
            return np.full(len(X), self.answer_)

    class Unseeded(Steered):
        def predict(self, X):
            return np.random.default_rng().integers(2, size=len(X))

    class GloballySeeded(Steered):
        def predict(self, X):
            return np.random.randint(2, size=len(X))
"""
OUTDATED = "differ from those of an earlier run"


@pytest.fixture
def steered(lab, monkeypatch, no_figures):
    """Runs a config with a method whose answer on Haberman no key or file checksum covers."""
    lab.write("m.py", STEERED)

    def run_with(answer, *options, **keys):
        monkeypatch.setenv("ANSWER", str(answer))
        lab.config(**{"datasets": ["haberman"], "algorithms": [{"use": "m.py:Steered"}]} | keys)
        return lab.run(*options)

    return run_with


def scores():
    return pd.read_csv("results/c/folds.csv").accuracy


def test_one_fit_is_verified_for_each_data_set_and_set_of_parameters(lab, steered):
    swept = {"use": "m.py:Steered", "params": {"unused": {"sweep": [1, 2]}}}
    keys = {"datasets": ["iris", "haberman"], "noise": {"sweep": [0, 0.1]}}
    keys["algorithms"] = ["supervised", swept]
    assert "verifying" not in steered(0, **keys).stderr
    files = lab.files()
    errors = steered(0, **keys).stderr
    assert "verifying your methods with 4 of the fits" in errors
    assert "36 stored, 0 to compute" in errors
    assert OUTDATED not in errors
    assert (len(lab.fitting_pids()), lab.files()) == (24 + 4, files)

    # Only the answers on Haberman change, but that also puts those on Iris in doubt.
    errors = steered(1, **keys).stderr
    assert f"{OUTDATED}, so all fits of these methods are computed again: Steered." in errors
    assert "12 stored, 24 to compute" in errors
    steered(1, "--out", "fresh", **keys)
    assert lab.files() == lab.files("fresh") != files


@pytest.mark.parametrize("params", [{}, {"unused": {"tune": [1, 2]}}])
def test_a_classifier_is_verified_too(steered, params):
    keys = {"classifiers": ["knn", {"use": "m.py:Steered", "params": params}]}
    keys["algorithms"] = ["supervised"]
    steered(0, **keys)
    assert "6 stored" in steered(0, **keys).stderr
    errors = steered(1, **keys).stderr
    assert "computed again: supervised with Steered." in errors
    assert "3 stored, 3 to compute" in errors
    assert (scores() < 50).sum() == 3


def test_an_object_is_verified_too(lab, monkeypatch):
    class Mine(stsemi.Supervised):
        def predict(self, X):
            return [int(os.getenv("ANSWER"))] * len(X)

    config = {"datasets": "haberman", "classifiers": "knn", "algorithms": Mine(), "folds": 2}
    for answer in (0, 1):
        monkeypatch.setenv("ANSWER", str(answer))
        assert (stsemi.run(config, out="out").summary.mar < 50).tolist() == [answer]


@pytest.mark.parametrize(("name", "stored"), [("Unseeded", 0), ("GloballySeeded", 3)])
def test_only_the_fits_of_a_seeded_method_are_reused(steered, name, stored):
    for _ in range(2):
        errors = steered(0, algorithms=[{"use": f"m.py:{name}"}]).stderr
    assert f"3 fits, {stored} stored" in errors
    assert ("without a seed" in errors) == (not stored)


@pytest.mark.parametrize("options", [[], ["--fresh"]])
def test_fits_that_a_smaller_plan_left_out_are_verified_later(steered, options):
    steered(0, repeats=2)
    steered(1, *options, repeats=1)
    assert OUTDATED in steered(1, repeats=2).stderr
    assert (scores() < 50).all()


def test_fits_of_several_runs_are_verified_separately_and_then_together(steered):
    steered(0, noise=0)
    steered(0, noise=0.1)
    for checks in (2, 1):
        errors = steered(0, noise={"sweep": [0, 0.1]}).stderr
        assert f"with {checks} of the fits" in errors
        assert "6 stored" in errors


def test_a_failed_verification_gives_no_old_score_and_loses_no_fit(steered):
    steered(0)
    result = steered("not a number")
    assert result.exit_code == 1
    assert "verification failed" in result.stderr
    assert scores().empty
    assert "3 stored, 0 to compute" in steered(0).stderr


@pytest.mark.parametrize("finished", [1, 3], ids=["while verifying", "while recomputing"])
def test_an_interruption_leaves_no_outdated_fit(steered, monkeypatch, finished):
    keys = {"datasets": ["haberman", "iris"]}
    steered(0, **keys)
    run_task, budget = runner.run_task, iter(range(finished))

    def interrupted(*arguments):
        if next(budget, None) is None:
            raise KeyboardInterrupt
        return run_task(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(runner, "run_task", interrupted)
        assert steered(1, **keys).exit_code == 130
    assert f"6 fits, {finished // 3} stored" in steered(1, **keys).stderr
    assert (scores() < 50).all()
