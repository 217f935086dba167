"""A pool of worker processes on one machine. One can time out or die without harming the others."""

import pickle
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import joblib

from stsemi.data.dataset import Dataset
from stsemi.experiment.plan import Plan
from stsemi.experiment.task import Event, Outcome, Status, Task
from stsemi.experiment.user_code import Snapshot
from stsemi.experiment.workers.memory import jobs_that_fit
from stsemi.experiment.workers.process import (
    Process,
    end_worker,
    send,
    start_watchdog,
    start_worker,
)
from stsemi.files import temporary_folder

#: A batch is one transaction in the store, which can cost as much as a small fit.
_MAX_BATCH_SECONDS = 0.25
#: Waiting for a batch delays the end of a run by at most this fraction of its duration.
_MAX_DELAY = 0.01


class PoolInputs(NamedTuple):
    """What a worker pool needs in order to run some tasks."""

    data: dict[str, Dataset]
    snapshot: Snapshot
    timeout: float | None
    memory_needs: set[int]

    @classmethod
    def of(cls, plan: Plan, tasks: list[Task]) -> "PoolInputs":
        data = {task.fold.data: plan.data[task.fold.data] for task in tasks}
        needs = {fit.memory.size for task in tasks for fit in task.fits}
        return cls(data, plan.snapshot, plan.config.timeout, needs)


class WorkerPool:
    """Starts workers as they are needed. `run` may be called from several threads at once."""

    def __init__(self, inputs: PoolInputs, first_worker: Process | None = None):
        self._data, self._timeout = inputs.data, inputs.timeout
        # A process that was started early serves one pool, which ends it.
        self._first = first_worker if first_worker and first_worker.poll() is None else None
        self._max_jobs = jobs_that_fit(inputs.memory_needs)
        self._free_slots = threading.Semaphore(self._max_jobs)
        self._has_waited = False
        self._cleanup = ExitStack()
        self._folder = self._cleanup.enter_context(temporary_folder())
        self._watchdog = start_watchdog(self._folder)
        joblib.dump(inputs.snapshot, self._folder / "snapshot")
        self._lock = threading.Lock()
        self._workers: set[Process] = set()
        self._idle: SimpleQueue[Process] = SimpleQueue()
        self._saved_data: set[str] = set()
        self._closed = False

    def run(self, task: Task, emit: Callable[[Event], None]) -> None:
        """Emit an `Outcome` for each fit, until closed. A fit whose worker dies is retried once."""
        if not self._free_slots.acquire(blocking=False):
            if not self._has_waited:
                self._has_waited = True
                emit(Status("", f"there is memory for only {self._max_jobs} of the jobs at a time"))
            self._free_slots.acquire()
        try:
            self._run(task, emit)
        finally:
            self._free_slots.release()

    def _run(self, task: Task, emit: Callable[[Event], None]) -> None:
        pending, retried = task.fits, set()
        while pending and (worker := self._acquire_worker(task.fold.data)):
            n_finished, timed_out = self._run_on(worker, task._replace(fits=pending), emit)
            if not (pending := pending[n_finished:]):
                self._idle.put(worker)
                return
            status, key = end_worker(worker), pending[0].key
            with self._lock:
                self._workers.discard(worker)
                if self._closed:
                    return
            if timed_out:
                error = f"it exceeded the timeout of {self._timeout:g} s"
            elif key in retried:
                error = f"its worker died twice (status {status}), from a crash or lack of memory"
            else:
                retried.add(key)
                continue
            emit(Outcome(key, error=error))
            pending = pending[1:]

    def _run_on(
        self, worker: Process, task: Task, emit: Callable[[Event], None]
    ) -> tuple[int, bool]:
        """Emit the worker's events. Return how many fits it finished, and if it then timed out."""
        assert worker.stdout
        n_finished, timer, timed_out = 0, None, threading.Event()

        def time_out() -> None:
            timed_out.set()
            end_worker(worker)

        send(worker, pickle.dumps(task))
        with suppress(EOFError, pickle.UnpicklingError):  # the worker has died
            while n_finished < len(task.fits):
                event = pickle.load(worker.stdout)
                if isinstance(event, Outcome):
                    if timer:
                        timer.cancel()
                    if timed_out.is_set():
                        break
                    n_finished, timer = n_finished + 1, None
                elif self._timeout and not timer:  # the first status marks the start of a fit
                    timer = threading.Timer(self._timeout, time_out)
                    timer.start()
                emit(event)
        if timer:
            timer.cancel()
        return n_finished, timed_out.is_set()

    def _acquire_worker(self, key: str) -> Process | None:
        """An idle or new worker that can load the data with this key. None once closed."""
        with self._lock:
            if self._closed:
                return None
            if key not in self._saved_data:
                joblib.dump(self._data[key], self._folder / key)
                self._saved_data.add(key)
            with suppress(Empty):
                return self._idle.get_nowait()
            worker, self._first = self._first or start_worker(), None
            send(self._watchdog, b"%d\n" % worker.pid)
            send(worker, pickle.dumps(self._folder))
            self._workers.add(worker)
            return worker

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                end_worker(worker)
        self._cleanup.close()
        end_worker(self._watchdog)


def collect_events(inbox: SimpleQueue[Any], n_tasks: int) -> Iterator[list[Event]]:
    """Yield batches of events. The inbox also gets each task's future, which may hold more."""
    started = time.monotonic()
    while n_tasks:
        arrived = [inbox.get()]
        time.sleep(min(_MAX_BATCH_SECONDS, _MAX_DELAY * (time.monotonic() - started)))
        arrived += [inbox.get() for _ in range(inbox.qsize())]
        events = [item for item in arrived if isinstance(item, Event)]
        futures = [item for item in arrived if not isinstance(item, Event)]
        yield events
        for future in futures:
            yield future.result() or []
        n_tasks -= len(futures)


def run_in_pool(
    plan: Plan, tasks: list[Task], jobs: int, first_worker: Process | None
) -> Generator[list[Event]]:
    """Run the tasks on `jobs` worker processes. Closing the generator ends them at once."""
    inbox: SimpleQueue[Event | Future] = SimpleQueue()
    pool = WorkerPool(PoolInputs.of(plan, tasks), first_worker)
    threads = ThreadPoolExecutor(jobs)
    try:
        for task in tasks:
            threads.submit(pool.run, task, inbox.put).add_done_callback(inbox.put)
        yield from collect_events(inbox, len(tasks))
    finally:
        pool.close()
        threads.shutdown(cancel_futures=True)
