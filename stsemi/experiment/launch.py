"""Starting and ending a worker process. This imports little, so that one can start early."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil

Process = subprocess.Popen[bytes]

# One thread each: workers would otherwise fight over the cores, and a sum's last digit could
# depend on --jobs.
_THREAD_LIMITS = ["OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA"]
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    # Threads for a method's n_jobs: another process could not import the user's file.
    "JOBLIB_MULTIPROCESSING": "0",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    # glibc would hand each refit's memory back to the system, only to fault it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}
_PROGRAM = """
from stsemi.imports import importing
with importing():
    from stsemi.experiment.worker import serve
serve()
"""


def start_worker() -> Process:
    """A process that imports what a fit needs, and then waits to be told its folder."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,  # Ctrl-C is for the driver, which then ends the workers
    )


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
