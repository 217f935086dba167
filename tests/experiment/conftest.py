import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing

import psutil
import pytest
import yaml
from click.testing import CliRunner

from stsemi.cli import main

BASE = {"datasets": ["iris"], "classifiers": ["knn"], "algorithms": ["st-dp"], "folds": 3}
# A method that a test controls through files in its folder. It imports no library, to load fast.
PUPPET = """
    import os, pathlib, time

    HERE = pathlib.Path(__file__).parent

    class Puppet:
        def __init__(self, estimator=None):
            self.estimator = estimator

        def predict(self, X):
            return self.estimator.predict(X)

        def fit(self, X, y):
            with open(HERE / "fits.log", "a") as log:
                print(os.getpid(), file=log)
            number = len((HERE / "fits.log").read_text().split())
            if (order := HERE / f"order-{number}").exists():
                exec(order.read_text())
            rows = (y != -1).nonzero()[0].repeat(2)  # enough for 3-NN even with two labels
            self.estimator.fit(X[rows], y[rows])
"""


class Lab:
    """A folder with a config, in which `stsemi` runs."""

    def __init__(self, folder, in_process):
        self.folder, self._in_process = folder, in_process
        self.processes = []

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text))

    def config(self, **keys):
        self.write("c.yaml", yaml.safe_dump(BASE | keys, sort_keys=False))

    def puppet(self, orders=None, **keys):
        """Configure the puppet. `orders` maps the number of a fit to code that it runs first."""
        self.write("puppet.py", PUPPET)
        for number, code in (orders or {}).items():
            self.write(f"order-{number}", code)
        self.config(algorithms=["st-dp", {"name": "puppet", "use": "puppet.py:Puppet"}], **keys)

    def fitting_pids(self):
        log = self.folder / "fits.log"
        return [int(pid) for pid in log.read_text().split()] if log.exists() else []

    def run(self, *options, config="c.yaml"):
        """Run the command in this process, which saves the time of the imports."""
        arguments = ["run", config, "--jobs", "1", *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    def run_in_process(self, *options):
        """Run without workers, for those steps of a `real_workers` test that need none."""
        with self._in_process():
            return self.run(*options)

    def start(self, *options, **keywords):
        command = [sys.executable, "-m", "stsemi", "run", "c.yaml", "--jobs", "1", *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.processes.append(subprocess.Popen(command, **pipes, **keywords))
        return self.processes[-1]

    def files(self, out="results/c"):
        paths = (self.folder / out).glob("[!.]*")
        return {path.name: path.read_bytes() for path in paths if "sqlite" not in path.name}

    def stored(self):
        with closing(sqlite3.connect(self.folder / "results/c/store.sqlite")) as db:
            return db.execute("SELECT count(*) FROM fits").fetchone()[0]

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    @staticmethod
    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True


@pytest.fixture
def no_figures(monkeypatch):
    """Skip a sweep's figures, which take longer than its fits."""
    monkeypatch.setattr("stsemi.report.score_figures.write_sweep_figures", lambda files: None)


@pytest.fixture
def lab(tmp_path, monkeypatch, in_process):
    monkeypatch.chdir(tmp_path)
    lab = Lab(tmp_path, in_process)
    yield lab
    for process in lab.processes:
        process.kill()
        process.communicate()
