"""Running a plan: verifying its stored fits, and computing the missing ones.

A run's progress on stderr: a bar in a terminal or a notebook, plain lines elsewhere.
"""

import random
import shutil
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext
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
from stsemi.experiment.plan import Plan, Slot
from stsemi.experiment.store import Store
from stsemi.experiment.task import Event, FitResult, Outcome, Status, Task
from stsemi.experiment.workers.file_deps import FileTracker, unchanged_files_check
from stsemi.experiment.workers.pool import run_in_pool
from stsemi.experiment.workers.process import Process
from stsemi.experiment.workers.worker import run_task

_LINE_SECONDS, _BAR_SECONDS = 10, 0.2
_BAR_WIDTH = 20


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


class RunProgress:
    """Counts fits. The time left weighs each by its data's size, as the large ones run first."""

    def __init__(self, plan: Plan, tasks: list[Task]):
        self._slots = {slot.fit.key: slot for slot in plan.fits}
        self._weights = {f.key: plan.data[t.fold.data].X.size ** 0.5 for t in tasks for f in t.fits}
        self._total, self._weight_done, self._done = sum(self._weights.values()), 0.0, 0
        self._started = self._last_shown = time.monotonic()
        # A notebook is no terminal, but heeds a carriage return too, and so needs no widget.
        self._has_bar = sys.stderr.isatty() or "ipykernel" in sys.modules
        if self._has_bar:
            self._draw("")

    def close(self) -> None:
        self._redraw("")
        say("\r" * self._has_bar + f"{self._count()} in {time.monotonic() - self._started:.1f} s")

    def show(self, event: Event) -> None:
        detail, slot = "", self._slots.get(event.key)
        if not isinstance(event, Status):
            self._done += 1
            self._weight_done += self._weights[event.key]
        elif event.text:
            detail = f"; {slot}: {event.text}" if slot else f"; {event.text}"
        else:
            return
        pause = _BAR_SECONDS if self._has_bar else _LINE_SECONDS
        if slot is None or time.monotonic() - self._last_shown > pause:
            self._draw(detail)

    def _draw(self, detail: str) -> None:
        self._last_shown, share = time.monotonic(), self._weight_done / self._total
        text = self._count()
        if share:
            seconds = (self._last_shown - self._started) * (1 / share - 1)
            text += f", about {timedelta(seconds=round(seconds))} left"
        if self._has_bar:
            self._redraw(f"{'━' * round(share * _BAR_WIDTH):·<{_BAR_WIDTH}} {text}{detail}")
        else:
            say(text + detail)

    def _redraw(self, line: str) -> None:
        if self._has_bar:
            say("\r" + set_cell_size(line, shutil.get_terminal_size().columns - 1), end="")

    def _count(self) -> str:
        return f"{self._done}/{len(self._weights)} fits"


_MOST_MESSAGES = 20
_OUTDATED = (
    "Note: the predictions or input files differ from those of an earlier run, so all fits of "
    "these methods are computed again: {names}. Either something that they read has changed, or "
    "they draw random numbers without a seed; use a `random_state` parameter for those."
)
_NOT_VERIFIED = "verification failed, so the method's fits on this data set are computed again: "


class Executor(NamedTuple):
    """Where the fits run: in a worker pool, on a Dask cluster or in the calling process."""

    jobs: int
    #: Yields the tasks' events in batches. Closing the generator ends the work.
    run: Callable[[list[Task]], Generator[list[Event]]]


@contextmanager
def open_executor(
    plan: Plan,
    jobs: int | None,
    scheduler: str | None,
    first_worker: Process | None = None,
    in_process: bool = False,
) -> Iterator[Executor]:
    """The executor for a run. `first_worker` is a process that was started early for the pool."""
    if in_process:
        yield Executor(1, partial(run_in_process, plan))
    elif scheduler is None:
        jobs = jobs or cpu_count()
        yield Executor(jobs, partial(run_in_pool, plan, jobs=jobs, first=first_worker))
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
    # The live objects, since unpickling a class here would replace its methods with copies.
    methods = {slot.fit.key: slot.named.method for slot in plan.fits}
    tracker = FileTracker(plan.snapshot)
    with ExitStack() as stack:
        stack.enter_context(plan.snapshot.temporarily())
        plan.snapshot.install()
        # As in a worker: one thread for linear algebra, and no further processes for `n_jobs`.
        stack.enter_context(threadpool_limits(1))
        stack.enter_context(parallel_config("threading"))
        # Each fit seeds the global generators, which belong to the caller.
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        for task in tasks:
            load_data = partial(plan.data.__getitem__, task.fold.data)
            for outcome in run_task(task, load_data, lambda fit: methods[fit.key], tracker):
                yield [outcome]


class Run:
    """The state of a plan's fits: their records, errors and warnings, each by the key of a fit."""

    def __init__(self, plan: Plan, store: Store, fresh: bool):
        self._plan, self._store, self._id = plan, store, uuid.uuid4().hex
        self._slots = {slot.fit.key: slot for slot in plan.fits}
        if fresh:
            store.forget(self._slots)
        files_are_unchanged = unchanged_files_check(plan.snapshot.root)
        self.records = {
            key: record
            for key, record in store.records(set(self._slots)).items()
            if files_are_unchanged(record.reads)
            and (record.rounds is not None or not plan.config.trace)
        }
        self.errors: dict[str, str] = {}
        self._warnings: dict[str, tuple[str, ...]] = {}

    def compute(self, executor: Executor, verbose: bool) -> None:
        """Verify the stored fits, then compute the missing ones and store each as it arrives.

        Failures are never stored, so the next run retries them.
        """
        self._verify(executor, verbose)
        if verbose:
            total, stored = len(self._slots), len(self.records)
            counts = f"{total} fits, {stored} stored, {total - stored} to compute"
            say(f"{self._plan.config.name}: {counts}")
        self._execute(self._slots.keys() - self.records.keys(), executor, verbose, self._save)

    def _execute(
        self,
        keys: set[str],
        executor: Executor,
        verbose: bool,
        receive: Callable[[list[Outcome]], None],
    ) -> None:
        """Compute these fits, and pass each outcome to `receive` once, in batches."""
        if not (tasks := self._plan.tasks(keys, executor.jobs)):
            return
        pending = set(keys)
        showing = closing(RunProgress(self._plan, tasks)) if verbose else nullcontext()
        with showing as progress, closing(executor.run(tasks)) as batches:
            for events in batches:
                new = {e.key: e for e in events if isinstance(e, Outcome) and e.key in pending}
                pending.difference_update(new)
                receive(list(new.values()))
                if progress:
                    statuses: list[Event] = [e for e in events if isinstance(e, Status)]
                    for event in [*statuses, *new.values()]:
                        progress.show(event)

    def _save(self, outcomes: list[Outcome]) -> None:
        self._save_records({o.key: o.record for o in outcomes if o.record is not None})
        self.errors |= {o.key: o.error for o in outcomes if o.record is None}
        self._warnings |= {o.key: o.warnings for o in outcomes if o.warnings}

    def _save_records(self, records: dict[str, FitResult]) -> None:
        records = {
            key: replace(record, verified_by=self._id) if self._user_code(key) else record
            for key, record in records.items()
        }
        if records:
            self._store.save(records)
        self.records |= records

    def _user_code(self, key: str) -> tuple[str, ...]:
        return self._slots[key].fit.method.user_code

    def _verify(self, executor: Executor, verbose: bool) -> None:
        """Spot-check the stored fits of users' methods, and discard those that are outdated.

        Such a method may depend on things that no key or file checksum covers, such as an
        environment variable. The store changes only after the last check, so an interrupted
        verification is simply repeated by the next run.
        """
        if not (groups := self._verification_groups()):
            return
        if verbose:
            say(f"{self._plan.config.name}: verifying your methods with {len(groups)} of the fits")
        outcomes: list[Outcome] = []
        self._execute(set(groups), executor, verbose, outcomes.extend)

        failed = {o.key: (_NOT_VERIFIED + o.error,) for o in outcomes if o.record is None}
        changed_code = {
            self._user_code(o.key)
            for o in outcomes
            if o.record and _differ(self.records[o.key], o.record)
        }
        # A check can pass by chance, so one difference counts for all fits of the same code.
        outdated = [key for key in self._slots if self._user_code(key) in changed_code]
        if outdated:
            self._store.forget(outdated)
        # A failure may be temporary, so its group is not reused now but stays in the store.
        for key in chain(outdated, *(groups[key] for key in failed)):
            self.records.pop(key, None)
        self._save_records({key: r for key, r in self.records.items() if self._user_code(key)})
        if verbose:
            if names := dict.fromkeys(self._slots[key].method_name for key in outdated):
                say(_OUTDATED.format(names=", ".join(names)))
            for line in self._once_each(failed):
                say(f"Note: {line}")

    def _verification_groups(self) -> dict[str, list[str]]:
        """The stored fits of users' methods in groups, each by the key of the fit to recompute.

        A group has one method with one set of parameters, and one data set. Its fits were also
        last verified by the same run: one that was left out of that run's plan may be outdated
        although the others are not.
        """
        groups = defaultdict(list)
        for key, slot in self._slots.items():
            if self._user_code(key) and (record := self.records.get(key)):
                method, dataset = slot.fit.method.fingerprint, slot.source.entry.name
                groups[method, dataset, record.verified_by].append(key)
        # The fit with the most unlabeled rows has the most predictions to compare.
        return {
            max(keys, key=lambda key: self.records[key].n_unlabeled): keys
            for keys in groups.values()
        }

    def warning_lines(self) -> list[str]:
        return self._once_each(self._warnings)

    def failures(self) -> list[str]:
        return self._once_each({key: (error,) for key, error in self.errors.items()})

    def _once_each(self, messages: Mapping[str, tuple[str, ...]]) -> list[str]:
        """A line for each distinct message, with the first fit that gave it."""
        slots_of: dict[str, list[Slot]] = defaultdict(list)
        for slot in self._plan.fits:
            for message in messages.get(slot.fit.key, ()):
                slots_of[message].append(slot)
        lines = [
            f"{first}{f' (and {len(others)} more)' if others else ''}: {message}"
            for message, (first, *others) in slots_of.items()
        ]
        if len(lines) > _MOST_MESSAGES:
            lines[_MOST_MESSAGES:] = [f"{len(lines) - _MOST_MESSAGES} further messages"]
        return lines


def _differ(stored: FitResult, recomputed: FitResult) -> bool:
    """Whether the predictions differ, or the content of a file that both fits opened."""
    common_files = stored.reads.keys() & recomputed.reads.keys()
    return stored.predictions != recomputed.predictions or any(
        stored.reads[name] != recomputed.reads[name] for name in common_files
    )
