"""Computing what the store lacks."""

import random
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from operator import getitem
from typing import NamedTuple

import numpy as np
from joblib import cpu_count, parallel_config
from threadpoolctl import threadpool_limits

from stsemi.errors import InputError
from stsemi.experiment._workers.launch import Process
from stsemi.experiment._workers.pool import run_in_pool
from stsemi.experiment._workers.reads import FileTracker, matcher
from stsemi.experiment._workers.worker import run_task
from stsemi.experiment.plan import Plan, Slot
from stsemi.experiment.progress import RunProgress, say
from stsemi.experiment.store import Store
from stsemi.experiment.task import Event, Outcome, Status, Task

_MOST_MESSAGES = 20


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
            from stsemi.experiment._workers.cluster import connected, run_on_cluster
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
    methods = {slot.fit.key: slot.named.method for slot in plan.slots}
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
            load_data = partial(getitem, plan.data, task.fold.data)
            for outcome in run_task(task, load_data, lambda fit: methods[fit.key], tracker):
                yield [outcome]


class Run:
    """How far a plan has got: its records, errors and warnings, each by the key of a fit."""

    def __init__(self, plan: Plan, store: Store, fresh: bool):
        self._plan, self._store = plan, store
        self._keys = {slot.fit.key for slot in plan.slots}
        if fresh:
            store.forget(self._keys)
        # A stored fit is set aside if its method has read a file that is different now.
        matches = matcher(plan.snapshot.root)
        self.records = {
            key: record
            for key, record in store.records(self._keys).items()
            if matches(record.reads) and (record.rounds is not None or not plan.config.trace)
        }
        self.errors: dict[str, str] = {}
        self._warnings: dict[str, tuple[str, ...]] = {}

    def compute(self, executor: Executor, verbose: bool) -> None:
        """Store each finished fit as it arrives. Failures are never stored, so a rerun retries."""
        if verbose:
            total, stored = len(self._keys), len(self.records)
            counts = f"{total} fits, {stored} stored, {total - stored} to compute"
            say(f"{self._plan.config.name}: {counts}")
        if not (tasks := self._plan.tasks(self.records, executor.jobs)):
            return
        showing = closing(RunProgress(self._plan, tasks)) if verbose else nullcontext()
        with showing as progress, closing(executor.run(tasks)) as batches:
            for events in batches:
                news: list[Event] = [event for event in events if isinstance(event, Status)]
                news += self._keep(events)
                if progress:
                    for event in news:
                        progress.show(event)

    def _keep(self, events: list[Event]) -> list[Outcome]:
        """Store and return the outcomes that are new."""
        outcomes = {event.key: event for event in events if isinstance(event, Outcome)}
        new = [o for k, o in outcomes.items() if k not in self.records and k not in self.errors]
        if finished := {o.key: o.record for o in new if o.record is not None}:
            self._store.save(finished)
        self.records |= finished
        self.errors |= {o.key: o.error for o in new if o.record is None}
        self._warnings |= {o.key: o.warnings for o in new if o.warnings}
        return new

    def warning_lines(self) -> list[str]:
        return self._once_each(self._warnings)

    def failures(self) -> list[str]:
        return self._once_each({key: (error,) for key, error in self.errors.items()})

    def _once_each(self, messages: dict[str, tuple[str, ...]]) -> list[str]:
        """A line for each distinct message, with the first fit that gave it."""
        slots_of: dict[str, list[Slot]] = defaultdict(list)
        for slot in self._plan.slots:
            for message in messages.get(slot.fit.key, ()):
                slots_of[message].append(slot)
        lines = [
            f"{first}{f' (and {len(others)} more)' if others else ''}: {message}"
            for message, (first, *others) in slots_of.items()
        ]
        if len(lines) > _MOST_MESSAGES:
            lines[_MOST_MESSAGES:] = [f"{len(lines) - _MOST_MESSAGES} further messages"]
        return lines
