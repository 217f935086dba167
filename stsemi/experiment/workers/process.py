"""Starting and ending worker processes. It imports little, so that a worker can start early.

A watchdog process ends the workers and removes their temporary folder, however the run is stopped.
If it is killed too, the next run on that machine removes the folder.
"""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

Process = subprocess.Popen[bytes]

# One thread each: workers would otherwise compete for the cores, and a sum's last digit could
# depend on the number of jobs.
_THREAD_LIMITS = ["OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA"]
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    # A method's n_jobs uses threads, since another process could not import the user's file.
    "JOBLIB_MULTIPROCESSING": "0",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    # Otherwise glibc returns memory to the system after each refit, and must request it again.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}
_WORKER = """
from stsemi.imports import importing
with importing():
    from stsemi.experiment.workers.worker import serve
serve()
"""
_WATCHDOG = "from stsemi.experiment.workers.process import watch; watch()"


def start_worker() -> Process:
    """A process that imports what a fit needs, and then waits for the path of its folder."""
    return _start(_WORKER)


def start_watchdog(folder: Path) -> Process:
    """A process that reads the workers' ids, one per line, and cleans up if its parent dies."""
    return _start(_WATCHDOG, str(folder))


def watch() -> None:
    # A worker cannot do this itself: no thread of it runs while a C call holds the GIL.
    workers = []
    for line in sys.stdin:
        with suppress(psutil.NoSuchProcess):
            workers.append(psutil.Process(int(line)))
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            if worker.is_running():  # and its id has not passed to another process
                kill_descendants(worker.pid)
                worker.kill()
    shutil.rmtree(sys.argv[1], ignore_errors=True)


def _start(program: str, *arguments: str) -> Process:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
        # Ctrl-C must reach only the main process, which ends the workers. Windows uses the flag.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def send(process: Process, message: bytes) -> None:
    """Write to a process that may have died, ignoring EPIPE (on Windows, EINVAL)."""
    assert process.stdin
    with suppress(OSError):
        process.stdin.write(message)
        process.stdin.flush()


def end_worker(process: Process) -> int:
    """End the worker and whatever it started, and return its exit status."""
    if process.poll() is None:
        kill_descendants(process.pid)
        process.kill()
    return process.wait()


def kill_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
