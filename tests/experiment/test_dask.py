"""A real scheduler and real workers, all on loopback."""

import json
import socket
import subprocess
import sys

import psutil
import pytest

pytest.importorskip("distributed")


@pytest.fixture
def start_cluster(lab, tmp_path_factory):
    """Starts a cluster, in a folder that has none of the lab's files, and returns its address."""
    elsewhere = tmp_path_factory.mktemp("cluster")
    contact = elsewhere / "scheduler.json"

    def start(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", contact]
        lab.processes.append(subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL))

    def start_all(n_workers):
        start("scheduler", "--port", "0")
        for _ in range(n_workers):
            start("worker", "--nthreads", "1", "--no-nanny")
        lab.wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        return json.loads(contact.read_text())["address"]

    return start_all


def test_same_bytes_as_a_local_run_though_a_worker_is_killed_and_after_verification(
    lab, start_cluster
):
    cluster = start_cluster(n_workers=2)
    lab.puppet({2: "time.sleep(600)"}, repeats=2)
    driver = lab.start("--scheduler", cluster)
    lab.wait_until(lambda: len(lab.fitting_pids()) >= 2)
    # The workers have their own copy of the method by now.
    source = (lab.folder / "puppet.py").rename("hidden")
    stuck = lab.fitting_pids()[1]
    psutil.Process(stuck).parent().kill()
    _, errors = driver.communicate(timeout=120)
    assert driver.returncode == 0, errors
    lab.wait_until(lambda: all(map(lab.has_ended, lab.fitting_pids())))

    source.rename("puppet.py")
    lab.run("--out", "local")
    assert lab.files() == lab.files("local")

    # Stored fits are verified on the cluster too. The next fit is the check, and it differs.
    lab.write(f"order-{len(lab.fitting_pids()) + 1}", "y[:] = y[::-1].copy()")
    files = lab.files()
    result = lab.run("--scheduler", cluster)
    assert "computed again: puppet with knn" in result.stderr
    assert "6 stored, 6 to compute" in result.stderr
    assert (result.exit_code, lab.files()) == (0, files)


def test_no_process_outlives_a_killed_driver_or_scheduler(lab, start_cluster):
    cluster = start_cluster(n_workers=1)
    scheduler = lab.processes[0]
    lab.puppet(dict.fromkeys(range(1, 9), "time.sleep(600)"))
    for kill_scheduler in (False, True):
        started = len(lab.fitting_pids())
        driver = lab.start("--scheduler", cluster)
        lab.wait_until(lambda started=started: len(lab.fitting_pids()) > started)
        (scheduler if kill_scheduler else driver).kill()
        _, errors = driver.communicate(timeout=60)
        lab.wait_until(lambda: all(map(lab.has_ended, lab.fitting_pids())))
    assert driver.returncode == 1
    assert "lost the scheduler" in errors
    assert "Traceback" not in errors


def test_an_unreachable_scheduler_is_named(lab, monkeypatch):
    monkeypatch.setattr("stsemi.experiment.workers.dask._CONNECT_SECONDS", 0.2)
    lab.config()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = lab.run("--scheduler", address)
    assert result.exit_code == 2
    assert f"cannot reach a Dask scheduler at {address}" in result.stderr
