"""Runs that are killed, crash or fail. `lab.start` always uses real worker processes."""

import os
import resource
import signal

import pandas as pd
import psutil
import pytest

from stsemi.experiment.workers.process import end_worker, send, start_worker
from stsemi.files import temporary_folder

HANG = "time.sleep(600)"
HOLD_THE_GIL = "sum(range(10**11))"


def unbroken(lab):
    assert lab.run_in_process("--out", "unbroken").exit_code == 0
    return lab.files("unbroken")


def start_stuck(lab, code):
    """Start a run with its own temporary folder, and wait until its last fit runs `code`."""
    (temporary := lab.folder / "tmp").mkdir()
    start_child = "import subprocess; subprocess.Popen(['sleep', '600'])"
    lab.puppet({3: f"{start_child}; open('go', 'w'); {code}"})
    driver = lab.start(
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    lab.wait_until(lambda: (lab.folder / "go").exists() and lab.stored() == 5)
    return driver, psutil.Process(driver.pid).children(recursive=True), temporary


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_even_inside_a_c_call_and_resumes(lab, how):
    driver, others, temporary = start_stuck(lab, HOLD_THE_GIL)
    assert lab.fitting_pids()[-1] in [process.pid for process in others]
    driver.send_signal(how)
    _, errors = driver.communicate(timeout=60)
    assert driver.returncode == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in errors
    lab.wait_until(lambda: all(lab.has_ended(process.pid) for process in others))
    assert not list(temporary.iterdir())
    assert "5 stored, 1 to compute" in lab.run().stderr
    assert lab.files() == unbroken(lab)


def test_the_next_run_removes_the_folder_of_a_killed_run_but_not_of_a_live_one(lab, monkeypatch):
    driver, others, temporary = start_stuck(lab, HANG)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    with temporary_folder():
        pass
    assert len(list(temporary.iterdir())) == 1
    driver.send_signal(signal.SIGSTOP)
    for process in [*others, driver]:  # as a batch system does
        process.kill()
    driver.wait()
    assert len(list(temporary.iterdir())) == 1
    assert lab.run().exit_code == 0
    assert not list(temporary.iterdir())


def test_a_worker_is_out_of_reach_of_ctrl_c_and_writing_to_a_dead_one_is_no_error():
    worker = start_worker()
    group = os.getpgid(worker.pid)
    end_worker(worker)
    assert group == worker.pid
    send(worker, b"task")
    with pytest.raises(BrokenPipeError):
        worker.stdin.close()


@pytest.mark.real_workers
def test_a_killed_worker_is_replaced(lab):
    lab.puppet({2: "os.kill(os.getpid(), 9)"})
    assert lab.run().exit_code == 0
    assert len(set(lab.fitting_pids())) == 2
    assert lab.files() == unbroken(lab)


@pytest.mark.parametrize(
    ("orders", "timeout", "message"),
    [
        ({2: "raise ValueError('boom')"}, None, "ValueError: boom (puppet.py, line"),
        pytest.param(
            {2: "os._exit(7)", 3: "os._exit(7)"},
            None,
            "died twice (status 7)",
            marks=pytest.mark.real_workers,
        ),
        ({2: "bytearray(2**60)"}, None, "ran out of memory: use fewer --jobs"),
        pytest.param({2: HANG}, 2, "timeout of 2 s", marks=pytest.mark.real_workers),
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
    retry = lab.run_in_process()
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
