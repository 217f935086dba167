"""Real processes, really killed."""

import errno
import os
import resource
import signal
from unittest.mock import Mock

import pandas as pd
import psutil
import pytest

from stsemi.experiment.workers import process as launch
from stsemi.files import temporary_folder

pytestmark = pytest.mark.real_workers

HANG = "time.sleep(600)"
HOLD_THE_GIL = "sum(range(10**11))"


def unbroken(lab):
    assert lab.run("--out", "unbroken").exit_code == 0
    return lab.files("unbroken")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_goes_on(lab, how):
    lab.puppet({3: HANG})
    process = lab.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    lab.wait_until(lambda: len(lab.fitting_pids()) == 3 and lab.stored() == 5)
    process.send_signal(how)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in errors
    lab.wait_until(lambda: lab.has_ended(lab.fitting_pids()[-1]))
    assert "5 stored, 1 to compute" in lab.run().stderr
    assert lab.files() == unbroken(lab)


def start_stuck(lab, order):
    """Start a run with a temporary folder of its own, and wait until it is in its first fit."""
    (temporary := lab.folder / "tmp").mkdir()
    lab.puppet(
        {1: f"import subprocess; subprocess.Popen(['sleep', '600']); open('go', 'w'); {order}"}
    )
    driver = lab.start(env=os.environ | {"TMPDIR": str(temporary)})
    lab.wait_until((lab.folder / "go").exists)
    return driver, psutil.Process(driver.pid).children(recursive=True), temporary


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_all_ends_with_the_driver_even_inside_a_c_call(lab, how):
    driver, others, temporary = start_stuck(lab, HOLD_THE_GIL)
    driver.send_signal(how)
    lab.wait_until(lambda: all(lab.has_ended(process.pid) for process in others))
    assert not list(temporary.iterdir())


def test_the_next_run_removes_the_folder_of_a_killed_run_but_not_of_a_live_one(lab, monkeypatch):
    driver, others, temporary = start_stuck(lab, HANG)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    with temporary_folder():
        pass
    driver.send_signal(signal.SIGSTOP)
    for process in [*others, driver]:  # as a batch system does
        process.kill()
    driver.wait()
    assert len(list(temporary.iterdir())) == 1
    assert lab.run().exit_code == 0
    assert not list(temporary.iterdir())


def test_as_on_windows(monkeypatch):
    monkeypatch.setattr("subprocess.CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr("subprocess.Popen", popen := Mock())
    dead = launch.start_worker()
    assert popen.call_args.kwargs["creationflags"] == 512
    dead.stdin.flush.side_effect = OSError(errno.EINVAL, "Invalid argument")
    launch.send(dead, b"task")
    dead.stdin.flush.assert_called_once()


def test_a_killed_worker_is_replaced(lab):
    lab.puppet({2: "os.kill(os.getpid(), 9)"})
    assert lab.run().exit_code == 0
    assert len(set(lab.fitting_pids())) == 2
    assert lab.files() == unbroken(lab)


@pytest.mark.parametrize(
    ("orders", "timeout", "message"),
    [
        ({2: "raise ValueError('boom')"}, None, "ValueError: boom (puppet.py, line"),
        ({2: "os._exit(7)", 3: "os._exit(7)"}, None, "died twice (status 7)"),
        ({2: "bytearray(2**60)"}, None, "ran out of memory: use fewer --jobs"),
        ({2: HANG}, 3, "timeout of 3 s"),
    ],
)
def test_a_fit_fails_alone_and_is_retried(lab, orders, timeout, message):
    lab.puppet(orders, timeout=timeout)
    result = lab.run()
    assert result.exit_code == 1
    assert result.stderr.count(message) == 1
    assert "puppet with knn on iris, repeat 1, fold 2" in result.stderr
    summary = pd.read_csv("results/c/summary.csv", index_col="algorithm")
    assert summary.mar.isna().to_dict() == {"puppet": True, "st-dp": False}
    retry = lab.run()
    assert (retry.exit_code, "5 stored, 1 to compute" in retry.stderr) == (0, True)


def test_every_fit_may_fail(lab):
    lab.config(algorithms=[{"use": "sklearn.naive_bayes:GaussianNB"}])
    assert lab.run().exit_code == 1
    assert pd.read_csv("results/c/summary.csv").mar.isna().all()


def test_a_full_disk_loses_nothing(lab):
    lab.puppet(repeats=20)
    limit = (24_000, 24_000)
    process = lab.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    _, errors = process.communicate()
    assert process.returncode == 1
    assert "make room" in errors
    assert "Traceback" not in errors
    assert 0 < lab.stored() < 120
    assert lab.run().exit_code == 0
    assert lab.files() == unbroken(lab)


def test_two_runs_share_a_folder(lab):
    wait = "while len((HERE / 'fits.log').read_text().split()) < 2: time.sleep(0.01)"
    lab.puppet({1: wait}, repeats=3)
    runs = [lab.start(), lab.start()]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    assert lab.files() == unbroken(lab)
