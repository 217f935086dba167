"""The worker process: reads tasks from its standard input and reports on its standard output.

It sends a `Status` as each fit starts and now and then while it lasts, and then an `Outcome`.
"""

import logging
import os
import pickle
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import BinaryIO

import joblib

from stsemi.data.dataset import Dataset
from stsemi.experiment.evaluate import MethodError, PreparedFold
from stsemi.experiment.methods import MethodSpec
from stsemi.experiment.task import Event, Fit, Outcome, Status, Task
from stsemi.experiment.user_code import explain
from stsemi.experiment.workers.file_deps import FileTracker
from stsemi.experiment.workers.memory import TooLargeError, check_memory
from stsemi.experiment.workers.process import kill_descendants

_STATUS_SECONDS = 2


class _Reporter(logging.Handler):
    """Sends events, and turns the estimators' log into an occasional `Status`."""

    def __init__(self, channel: BinaryIO):
        super().__init__()
        self._channel = channel
        self._sending = threading.Lock()
        self._key, self._last_sent = "", 0.0

    def send(self, event: Event) -> None:
        with self._sending, suppress(OSError):  # the driver has died, and the guard ends us
            self._key, self._last_sent = event.key, time.monotonic()
            pickle.dump(event, self._channel)
            self._channel.flush()

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() - self._last_sent > _STATUS_SECONDS:
            self.send(Status(self._key, record.getMessage()))


def run_task(
    task: Task,
    load_data: Callable[[], Dataset],
    load_method: Callable[[Fit], MethodSpec],
    tracker: FileTracker,
    on_start: Callable[[Status], None] = lambda status: None,
) -> Iterator[Outcome]:
    """Evaluate the task's fits in this process, one after the other."""
    prepared = cache(lambda: PreparedFold(load_data(), task.fold))

    def attempt(fit: Fit) -> Outcome:
        method = None
        try:
            check_memory(fit.need)
            method = load_method(fit)
            prepared().rows(method)  # before the timeout starts to count
            on_start(Status(fit.key, ""))
            return Outcome(fit.key, prepared().evaluate(method, fit.trace))
        except (Exception, SystemExit) as error:
            return Outcome(fit.key, error=_explain(error, method))

    for fit in task.fits:
        tracking = tracker.tracking(fit.method.user_code)
        with warnings.catch_warnings(record=True) as caught, tracking as reads:
            outcome = attempt(fit)
        if outcome.record:
            outcome = outcome._replace(record=replace(outcome.record, reads=reads))
        messages = {f"{w.category.__name__}: {w.message}".partition("\n")[0] for w in caught}
        yield outcome._replace(warnings=tuple(sorted(messages)))


def _unpickle_method(fit: Fit) -> MethodSpec:
    return pickle.loads(fit.method.pickled)


def _explain(error: BaseException, method: MethodSpec | None) -> str:
    if isinstance(error, MethodError | TooLargeError):
        return str(error)
    if isinstance(error, MemoryError):
        cause = explain(error)
        return f"it ran out of memory: use fewer `jobs`, rows or columns ('drop'). {cause}"
    base = method.classifier if method else None
    frames = traceback.extract_tb(error.__traceback__)
    # Some libraries fail later, in a stand-in for the missing probabilities.
    asked = "predict_proba" in str(error) or any(f.name == "predict_proba" for f in frames)
    if asked and base and not hasattr(base.build(0), "predict_proba"):
        return (
            f"the method needs probabilities, and {base.load().__name__} has no predict_proba. "
            "Use a classifier that has, such as knn or cart."
        )
    return explain(error)


def serve() -> None:
    """Work until killed. The first message is the folder of the data and the user's code."""
    # A method's own prints and reads must not touch the two channels.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        folder = pickle.load(incoming)
        snapshot = joblib.load(folder / "snapshot")
    except (EOFError, FileNotFoundError):  # the driver died before it had work
        return
    snapshot.install()
    tracker = FileTracker(snapshot, ignored=[folder])

    reporter = _Reporter(outgoing)
    log = logging.getLogger("stsemi")
    log.addHandler(reporter)
    log.setLevel(logging.INFO)
    log.propagate = False
    with suppress(EOFError, pickle.UnpicklingError):  # the driver has died
        while True:
            task = pickle.load(incoming)
            # Memory-mapped, so that all workers share one copy of a large data set.
            load_data = partial(joblib.load, folder / task.fold.data, mmap_mode="r")
            for outcome in run_task(task, load_data, _unpickle_method, tracker, reporter.send):
                reporter.send(outcome)
    kill_descendants(os.getpid())
    os._exit(1)
