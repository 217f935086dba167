"""Computing a plan's fits: reuse the stored ones, run the others, and show the progress."""

import random
import re
import shutil
import sys
import time
import uuid
from bdb import BdbQuit
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from joblib import cpu_count, parallel_config
from rich.cells import set_cell_size
from threadpoolctl import threadpool_limits

from stsemi.errors import InputError
from stsemi.experiment.evaluate import PreparedFold
from stsemi.experiment.methods import MethodSpec
from stsemi.experiment.plan import Fit, Plan
from stsemi.experiment.store import Store
from stsemi.experiment.task import Event, FitRequest, FitResult, Outcome, Status, Task
from stsemi.experiment.user_code import is_debugger_quit
from stsemi.experiment.workers.file_deps import FileTracker, unchanged_files_check
from stsemi.experiment.workers.memory import check_memory
from stsemi.experiment.workers.pool import run_in_pool
from stsemi.experiment.workers.process import Process
from stsemi.experiment.workers.worker import run_task

_LINE_SECONDS, _BAR_SECONDS = 10, 0.2
_BAR_WIDTH = 20
_MAX_MESSAGES = 20
_FIT_NOTE = "Raised while fitting "


class Executor(NamedTuple):
    """Where the fits run: in a worker pool, on a Dask cluster or in the calling process."""

    jobs: int
    #: Yields the tasks' events in batches. Closing the generator ends the work.
    run: Callable[[list[Task]], Generator[list[Event]]]


@contextmanager
def open_executor(
    plan: Plan, jobs: int | None, scheduler: str | None, first_worker: Process | None
) -> Iterator[Executor]:
    """The executor for a run. `first_worker` is a process that was started early for the pool."""
    if scheduler is None:
        jobs = jobs or cpu_count()
        yield Executor(jobs, partial(run_in_pool, plan, jobs=jobs, first_worker=first_worker))
    else:
        try:
            from stsemi.experiment.workers.dask import connected, run_on_cluster
        except ModuleNotFoundError:
            raise InputError('`scheduler` needs Dask: pip install "dask[distributed]"') from None
        with connected(scheduler) as client:
            threads = max(1, sum(client.nthreads().values()))
            yield Executor(threads, partial(run_on_cluster, plan, client=client))


def run_in_process(plan: Plan, tasks: list[Task]) -> Generator[list[Event]]:
    """Run the tasks in the calling process, with the same results as in a worker.

    There is no timeout, and no protection against a fit that crashes the interpreter.
    """

    def load_method(fit: FitRequest) -> MethodSpec:
        # Not from the pickle: unpickling a class here would replace its methods with copies.
        return plan.fits_by_key[fit.key].method

    tracker = FileTracker(plan.snapshot)
    with _worker_conditions(plan):
        for task in tasks:
            load_data = partial(plan.data.__getitem__, task.fold.data)
            for outcome in run_task(task, load_data, load_method, tracker):
                yield [outcome]


@contextmanager
def _worker_conditions(plan: Plan) -> Iterator[None]:
    """Within the block, a fit in this process gives the same result as in a worker."""
    with ExitStack() as stack:
        stack.enter_context(plan.snapshot.temporarily())
        plan.snapshot.install()
        # One thread for linear algebra, and no further processes for `n_jobs`.
        stack.enter_context(threadpool_limits(1))
        stack.enter_context(parallel_config("threading"))
        # Each fit seeds the global generators, which belong to the caller.
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        yield


@contextmanager
def _noting_fit(fit: Fit) -> Iterator[None]:
    """Add the fit's name to an exception. It is not wrapped, so a debugger opens its own frame."""
    note = f"{_FIT_NOTE}{fit}."
    try:
        yield
    except (Exception, SystemExit) as error:
        if is_debugger_quit(error):
            raise BdbQuit from None
        if isinstance(error, SystemExit):  # which would end the program without a traceback
            failure = RuntimeError("the method called sys.exit")
            failure.add_note(note)
            raise failure from error
        error.add_note(note)
        raise


def is_fit_failure(error: Exception) -> bool:
    """Whether a fit raised this error in `Runner.debug`."""
    return any(note.startswith(_FIT_NOTE) for note in getattr(error, "__notes__", ()))


class Runner:
    """Collects a result or an error for each fit of a plan, by the fit's key."""

    def __init__(self, plan: Plan, store: Store, executor: Executor, verbose: bool):
        self._plan, self._store, self._executor, self._verbose = plan, store, executor, verbose
        self._fits, self._run_id = plan.fits_by_key, uuid.uuid4().hex
        self.results: dict[str, FitResult] = {}
        self.errors: dict[str, str] = {}
        self._warnings: dict[str, tuple[str, ...]] = {}
        self._tracebacks: dict[str, str] = {}

    def load_stored(self) -> None:
        """Reuse the stored results, unless they lack a trace or read a file that has changed."""
        files_are_unchanged = unchanged_files_check(self._plan.snapshot.root)
        self.results = {
            key: result
            for key, result in self._store.load(self._fits).items()
            if files_are_unchanged(result.reads)
            and (result.rounds is not None or not self._plan.config.trace)
        }

    def verify_stored(self) -> None:
        """Recompute a sample of the stored fits of users' methods, and discard outdated ones.

        Such a method may depend on things that no key or file checksum covers, such as an
        environment variable. The store changes only after the last check, so an interrupted
        verification is simply repeated by the next run.
        """
        if not (groups := self._verification_groups()):
            return
        self._say(
            f"{self._plan.config.name}: verifying your methods with {len(groups)} of the fits"
        )
        failed, changed_code = {}, set()
        for key, result, error, *_ in chain.from_iterable(self._execute(groups.keys())):
            if result is None:
                failed[key] = [error]
            elif _differ(self.results[key], result):
                changed_code.add(self._user_code(key))
        # A check can pass by chance, so one difference counts for all fits of the same code.
        outdated = [key for key in self._fits if self._user_code(key) in changed_code]
        self._store.delete(outdated)
        # A failure may be temporary, so its group is not reused now but stays in the store.
        for key in chain(outdated, *(groups[key] for key in failed)):
            self.results.pop(key, None)
        self._save({key: result for key, result in self.results.items() if self._user_code(key)})

        if names := dict.fromkeys(str(self._fits[key].method) for key in outdated):
            self._say(
                "Note: the predictions or input files differ from those of an earlier run, so all "
                f"fits of these methods are computed again: {', '.join(names)}. Either something "
                "that they read has changed, or they draw random numbers without a seed; use a "
                "`random_state` parameter for those."
            )
        for line in self._summarize(failed):
            self._say(f"Note: verification failed, so the stored fits are not reused: {line}")

    def compute_missing(self) -> None:
        """Store each result as it arrives. A failure is not stored, so a rerun retries it."""
        missing = self._fits.keys() - self.results.keys()
        counts = f"{len(self._fits)} fits, {len(self.results)} stored, {len(missing)} to compute"
        self._say(f"{self._plan.config.name}: {counts}")
        # Closing ends the workers at once if the store cannot be written.
        with closing(self._execute(missing)) as batches:
            for outcomes in batches:
                self._save({o.key: o.result for o in outcomes if o.result is not None})
                self.errors |= {o.key: o.error for o in outcomes if o.result is None}
                self._warnings |= {o.key: o.warnings for o in outcomes if o.warnings}
                self._tracebacks |= {o.key: o.traceback for o in outcomes if o.traceback}

    def debug(self) -> None:
        """Compute the missing fits and all fits of users' methods here, and raise the first error.

        No result is stored, since any variable may have been changed at a debugger's prompt.
        """
        plan, missing = self._plan, self._fits.keys() - self.results.keys()
        repeated = {key for key in self.results if self._user_code(key)}
        self._say(
            f"{plan.config.name}: {len(self._fits)} fits, {len(missing | repeated)} to compute in "
            "this process. They will not be stored."
        )
        # To reach a fault soon: first the missing fits, which include those that failed, and
        # small data sets before large ones.
        tasks = [
            task
            for keys in (missing, repeated)
            for task in sorted(plan.tasks(keys, 1), key=lambda t: plan.data[t.fold.data].X.size)
        ]
        with _worker_conditions(plan):
            for task in tasks:
                prepared = PreparedFold(plan.data[task.fold.data], task.fold)
                for fit in (self._fits[request.key] for request in task.fits):
                    self._say(f"Fitting {fit}")
                    with _noting_fit(fit):
                        check_memory(fit.memory)
                        self.results[fit.key] = prepared.evaluate(fit.method, task.trace)

    def warning_lines(self) -> list[str]:
        return self._summarize(self._warnings)

    def error_lines(self) -> list[str]:
        return self._summarize({key: [error] for key, error in self.errors.items()})

    def tracebacks(self) -> str:
        """The first traceback for each distinct call stack. The messages often differ by fold."""
        fits_by_stack = defaultdict(list)
        for fit in self._plan.fits:
            if text := self._tracebacks.get(fit.key):
                fits_by_stack[tuple(re.findall(r'File ".+", line \d+', text))].append(fit)
        return "\n".join(
            f"{_name_first(fits)}:\n{self._tracebacks[fits[0].key]}"
            for fits in fits_by_stack.values()
        )

    def _summarize(self, messages: Mapping[str, Iterable[str]]) -> list[str]:
        """A line for each distinct message, which names the first fit that gave it."""
        fits_by_message = defaultdict(list)
        for fit in self._plan.fits:
            for message in messages.get(fit.key, ()):
                fits_by_message[message].append(fit)
        lines = [f"{_name_first(fits)}: {message}" for message, fits in fits_by_message.items()]
        if len(lines) > _MAX_MESSAGES:
            lines[_MAX_MESSAGES:] = [f"{len(lines) - _MAX_MESSAGES} further messages"]
        return lines

    def _execute(self, keys: Iterable[str]) -> Generator[list[Outcome]]:
        """Run these fits, and yield each outcome once, in batches."""
        if not (pending := set(keys)):
            return
        tasks = self._plan.tasks(pending, self._executor.jobs)
        progress = _Progress({key: self._fits[key] for key in pending}, self._say)
        with closing(progress), closing(self._executor.run(tasks)) as batches:
            for events in batches:
                new = {e.key: e for e in events if isinstance(e, Outcome) and e.key in pending}
                pending.difference_update(new)
                yield list(new.values())
                statuses: list[Event] = [e for e in events if isinstance(e, Status)]
                for event in [*statuses, *new.values()]:
                    progress.update(event)

    def _save(self, results: dict[str, FitResult]) -> None:
        results = {
            key: replace(result, verified_by=self._run_id) if self._user_code(key) else result
            for key, result in results.items()
        }
        if results:
            self._store.save(results)
        self.results |= results

    def _verification_groups(self) -> dict[str, list[str]]:
        """The stored fits of users' methods in groups, each by the key of the fit to recompute.

        A group has one method with one set of parameters, and one data set. Its fits were also
        last verified by the same run: one that was left out of that run's plan may be outdated
        although the others are not.
        """
        groups = defaultdict(list)
        for key, fit in self._fits.items():
            if fit.method.user_code and (result := self.results.get(key)):
                groups[fit.method.fingerprint, fit.source.entry.name, result.verified_by].append(
                    key
                )
        # The fit with the most unlabeled rows has the most predictions to compare.
        return {
            max(keys, key=lambda key: self.results[key].n_unlabeled): keys
            for keys in groups.values()
        }

    def _user_code(self, key: str) -> tuple[str, ...]:
        return self._fits[key].method.user_code

    def _say(self, text: str, end: str = "\n") -> None:
        if self._verbose:
            print(text, end=end, file=sys.stderr, flush=True)


def _name_first(fits: list[Fit]) -> str:
    return f"{fits[0]} (and {len(fits) - 1} more)" if len(fits) > 1 else str(fits[0])


def _differ(stored: FitResult, recomputed: FitResult) -> bool:
    """Whether the predictions differ, or the content of a file that both fits opened."""
    common_files = stored.reads.keys() & recomputed.reads.keys()
    return stored.predictions != recomputed.predictions or any(
        stored.reads[name] != recomputed.reads[name] for name in common_files
    )


class _Progress:
    """A progress bar in a terminal or a notebook, and an occasional line of text elsewhere."""

    def __init__(self, fits: dict[str, Fit], say: Callable[..., None]):
        self._fits, self._say = fits, say
        # The large data sets run first, so the estimate of the time left weights fits by size.
        self._weights = {key: fit.source.dataset.X.size**0.5 for key, fit in fits.items()}
        self._total_weight, self._weight_done, self._n_done = sum(self._weights.values()), 0.0, 0
        self._started = self._last_shown = time.monotonic()
        # A notebook is not a terminal, but it understands a carriage return too.
        self._has_bar = sys.stderr.isatty() or "ipykernel" in sys.modules
        if self._has_bar:
            self._show("")

    def update(self, event: Event) -> None:
        detail, fit = "", self._fits.get(event.key)
        if isinstance(event, Outcome):
            self._n_done += 1
            self._weight_done += self._weights[event.key]
        elif event.text:
            detail = f"; {fit}: {event.text}" if fit else f"; {event.text}"
        else:
            return
        pause = _BAR_SECONDS if self._has_bar else _LINE_SECONDS
        if fit is None or time.monotonic() - self._last_shown > pause:
            self._show(detail)

    def close(self) -> None:
        if self._has_bar:
            self._overwrite_line("", end="\r")
        seconds = time.monotonic() - self._started
        self._say(f"{self._n_done}/{len(self._fits)} fits in {seconds:.1f} s")

    def _show(self, detail: str) -> None:
        self._last_shown, share = time.monotonic(), self._weight_done / self._total_weight
        text = f"{self._n_done}/{len(self._fits)} fits"
        if share:
            seconds = (self._last_shown - self._started) * (1 / share - 1)
            text += f", about {timedelta(seconds=round(seconds))} left"
        if self._has_bar:
            bar = "━" * round(share * _BAR_WIDTH)
            self._overwrite_line(f"{bar:·<{_BAR_WIDTH}} {text}{detail}")
        else:
            self._say(text + detail)

    def _overwrite_line(self, line: str, end: str = "") -> None:
        self._say("\r" + set_cell_size(line, shutil.get_terminal_size().columns - 1), end)
