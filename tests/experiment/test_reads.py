"""A stored fit is reused only while the local files that its method read are the same."""

import os
import py_compile
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

pytestmark = pytest.mark.real_workers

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


def test_a_changed_file_reruns_its_readers_and_no_others(lab):
    set_up(lab, READERS | {"writer": ("", WRITER)})
    compiled = lab.folder / "lib/lazy.py"
    py_compile.compile(compiled)
    written = compiled.stat().st_mtime_ns
    assert lab.run().exit_code == 0
    assert answers() == dict.fromkeys([*READERS, "writer"], 0)
    lab.write("unrelated.py", "")
    assert " 0 to compute" in lab.run().stderr

    lab.write("cached.txt", "1")
    assert " 4 to compute" in lab.run().stderr
    assert {name for name, answer in answers().items() if answer} == {"cached", "cached_too"}

    for name, text in AFTER.items():
        lab.write(name, text)
    os.utime(compiled, ns=(written, written))  # Python would take the .pyc for current
    assert ", 8 stored" in lab.run().stderr
    assert answers() == dict.fromkeys(READERS, 1) | {"writer": 0}


def test_files_that_are_read_in_less_plain_ways(lab):
    readers = {
        "parquet": ("import pandas", "ANSWER = pandas.read_parquet(HERE / 's.parquet').a[0]"),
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
    (lab.folder / "link").symlink_to("far/in")
    for answer in (0, 1):
        pd.DataFrame({"a": [answer]}).to_parquet("s.parquet")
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
    assert " 2 to compute" in lab.start().communicate()[1]
    assert {name for name, answer in answers().items() if answer} == {"at_import"}


def test_a_file_edited_during_the_run_is_not_trusted(lab):
    edit = "ANSWER = open('cwd.txt').read(); os.system('echo 1 > cwd.txt')"
    set_up(lab, {"edited": ("", edit)})
    lab.run()
    lab.write("cwd.txt", "0")
    assert " 1 to compute" in lab.run().stderr
