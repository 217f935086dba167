"""The worker process: reads tasks from its standard input and reports on its standard output.

It sends a `Status` as each fit starts and now and then while it lasts, and then an `Outcome`.
"""

import logging
import os
import pickle
import sys
import threading
import time
import traceback
import warnings
from bdb import BdbQuit
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import BinaryIO

import joblib

from stsemi.data.dataset import Dataset
from stsemi.experiment.evaluate import MethodError, PreparedFold
from stsemi.experiment.methods import MethodSpec
from stsemi.experiment.task import Event, FitRequest, Outcome, Status, Task
from stsemi.experiment.user_code import describe_error, is_debugger_quit, portable_traceback
from stsemi.experiment.workers.file_deps import FileTracker
from stsemi.experiment.workers.memory import TooLargeError, check_memory
from stsemi.experiment.workers.process import kill_descendants

_STATUS_SECONDS = 2
_NO_PROMPT = "it reached a breakpoint in a worker process. To get a prompt, run with `debug=True`."


class _Reporter(logging.Handler):
    """Sends events, and turns the estimators' log into an occasional `Status`."""

    def __init__(self, channel: BinaryIO):
        super().__init__()
        self._channel = channel
        self._send_lock = threading.Lock()
        self._key, self._last_sent = "", 0.0

    def send(self, event: Event) -> None:
        with (
            self._send_lock,
            suppress(OSError),
        ):  # the main process has died, and the watchdog ends this one
            self._key, self._last_sent = event.key, time.monotonic()
            pickle.dump(event, self._channel)
            self._channel.flush()

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() - self._last_sent > _STATUS_SECONDS:
            self.send(Status(self._key, record.getMessage()))


def run_task(
    task: Task,
    load_data: Callable[[], Dataset],
    load_method: Callable[[FitRequest], MethodSpec],
    tracker: FileTracker,
    on_start: Callable[[Status], None] = lambda status: None,
) -> Iterator[Outcome]:
    """Evaluate the task's fits in this process, one after the other."""
    prepared = cache(lambda: PreparedFold(load_data(), task.fold))

    def attempt(fit: FitRequest) -> Outcome:
        method = None
        try:
            check_memory(fit.memory)
            method = load_method(fit)
            prepared().rows(method)  # before the timeout starts to count
            on_start(Status(fit.key, ""))
            return Outcome(fit.key, prepared().evaluate(method, task.trace))
        except (MethodError, TooLargeError) as error:
            return Outcome(fit.key, error=str(error))
        except (Exception, SystemExit) as error:
            if is_debugger_quit(error):
                return Outcome(fit.key, error=_NO_PROMPT)
            message = _error_message(error, method)
            return Outcome(fit.key, error=message, traceback=portable_traceback(error))

    for fit in task.fits:
        tracking = tracker.tracking(fit.user_code)
        with warnings.catch_warnings(record=True) as caught, tracking as reads:
            outcome = attempt(fit)
        if outcome.result:
            outcome = outcome._replace(result=replace(outcome.result, reads=reads))
        messages = {f"{w.category.__name__}: {w.message}".partition("\n")[0] for w in caught}
        yield outcome._replace(warnings=tuple(sorted(messages)))


def _unpickle_method(fit: FitRequest) -> MethodSpec:
    return pickle.loads(fit.pickled_method)


def _error_message(error: BaseException, method: MethodSpec | None) -> str:
    if isinstance(error, MemoryError):
        cause = describe_error(error)
        return f"it ran out of memory: use fewer `jobs`, rows or columns ('drop'). {cause}"
    base = method.classifier if method else None
    frames = traceback.extract_tb(error.__traceback__)
    # Some libraries do not fail at the missing attribute, but inside their own predict_proba.
    needs_proba = "predict_proba" in str(error) or any(f.name == "predict_proba" for f in frames)
    if needs_proba and base and not hasattr(base.build(0), "predict_proba"):
        return (
            f"the method needs probabilities, and {base.load().__name__} has no predict_proba. "
            "Use a classifier that has it, such as knn or cart."
        )
    return describe_error(error)


def _quit_at_breakpoint(*args: object, **kwargs: object) -> None:
    """A worker has no keyboard, so pdb would only print its prompt and then quit."""
    raise BdbQuit


def serve() -> None:
    """Work until killed. The first message is the folder of the data and the user's code."""
    # A method's own prints and reads must not interfere with the two pipes.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = _quit_at_breakpoint
    try:
        folder = pickle.load(incoming)
        snapshot = joblib.load(folder / "snapshot")
    except (EOFError, FileNotFoundError):  # the main process died before it had work
        return
    snapshot.install()
    tracker = FileTracker(snapshot, ignored=[folder])

    reporter = _Reporter(outgoing)
    log = logging.getLogger("stsemi")
    log.addHandler(reporter)
    log.setLevel(logging.INFO)
    log.propagate = False
    with suppress(EOFError, pickle.UnpicklingError):  # the main process has died
        while True:
            task = pickle.load(incoming)
            # Memory-mapped, so that all workers share one copy of a large data set.
            load_data = partial(joblib.load, folder / task.fold.data, mmap_mode="r")
            for outcome in run_task(task, load_data, _unpickle_method, tracker, reporter.send):
                reporter.send(outcome)
    kill_descendants(os.getpid())
    os._exit(1)
