"""Worker processes on one machine, each of which can be timed out or lost without the others."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import joblib
import psutil

from stsemi.data.dataset import Dataset
from stsemi.experiment.sources import Snapshot
from stsemi.experiment.task import Event, Outcome, Task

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
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
}
_PROGRAM = """
from stsemi.imports import importing
with importing():
    from stsemi.experiment.worker import serve
serve()
"""


def kill_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


class _Worker:
    def __init__(self, folder: Path):
        self.timed_out = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C is for the driver, which then ends the workers
        )

    def work(self, task: Task, timeout: float | None, emit: Callable[[Event], None]) -> int:
        """Emit the task's events. Return how many fits were finished: all, unless it died."""
        assert self._process.stdin
        assert self._process.stdout
        finished, clock = 0, None
        with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
            pickle.dump(task, self._process.stdin)
            self._process.stdin.flush()
            while finished < len(task.fits):
                event = pickle.load(self._process.stdout)
                if isinstance(event, Outcome):
                    if clock:
                        clock.cancel()
                    if self.timed_out:
                        break
                    finished, clock = finished + 1, None
                elif timeout and not clock:
                    clock = threading.Timer(timeout, self._time_out)
                    clock.start()
                emit(event)
        if clock:
            clock.cancel()
        return finished

    def _time_out(self) -> None:
        self.timed_out = True
        self.kill()

    def kill(self) -> int:
        """End the worker and whatever it started, and return its exit status."""
        if self._process.poll() is None:
            kill_descendants(self._process.pid)
            self._process.kill()
        return self._process.wait()


class Crew:
    """Starts workers as they are needed. `run` may be called from several threads at once."""

    def __init__(self, data: dict[str, Dataset], snapshot: Snapshot, timeout: float | None):
        self._data, self._timeout = data, timeout
        self._folder = Path(tempfile.mkdtemp(prefix="stsemi-"))
        joblib.dump(snapshot, self._folder / "snapshot")
        self._lock = threading.Lock()
        self._workers: set[_Worker] = set()
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._shared: set[str] = set()
        self._closed = False

    def run(self, task: Task, emit: Callable[[Event], None]) -> None:
        """Emit an `Outcome` for each fit, until closed. One whose worker dies is tried again."""
        waiting, tried = task.fits, set()
        while waiting and (worker := self._hire(task.fold.data)):
            waiting = waiting[worker.work(Task(task.fold, waiting), self._timeout, emit) :]
            if not waiting:
                self._idle.put(worker)
                return
            status, key = worker.kill(), waiting[0].key
            with self._lock:
                self._workers.discard(worker)
                if self._closed:
                    return
            if worker.timed_out:
                error = f"it passed the timeout of {self._timeout:g} s"
            elif key in tried:
                error = f"its worker died twice (status {status}), from a crash or lack of memory"
            else:
                tried.add(key)
                continue
            emit(Outcome(key, error=error))
            waiting = waiting[1:]

    def _hire(self, checksum: str) -> _Worker | None:
        with self._lock:
            if self._closed:
                return None
            if checksum not in self._shared:
                joblib.dump(self._data[checksum], self._folder / checksum)
                self._shared.add(checksum)
            with suppress(Empty):
                return self._idle.get_nowait()
            worker = _Worker(self._folder)
            self._workers.add(worker)
            return worker

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.kill()
        shutil.rmtree(self._folder, ignore_errors=True)
