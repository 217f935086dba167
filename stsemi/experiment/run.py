"""Computing what the store lacks."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import NamedTuple

from joblib import cpu_count

from stsemi.errors import InputError
from stsemi.experiment._workers.crew import run_locally
from stsemi.experiment._workers.launch import Process
from stsemi.experiment._workers.reads import matcher
from stsemi.experiment.plan import Plan, Slot
from stsemi.experiment.progress import RunProgress, say
from stsemi.experiment.store import Store
from stsemi.experiment.task import Event, Outcome, Status, Task

_MOST_MESSAGES = 20


class Workers(NamedTuple):
    jobs: int
    #: Yields the tasks' events in batches. Closing the generator ends the work.
    do: Callable[[list[Task]], Generator[list[Event]]]


@contextmanager
def hiring(
    plan: Plan, jobs: int | None, scheduler: str | None, first: Process | None
) -> Iterator[Workers]:
    """Processes on this machine, of which `first` may have been started early, or a cluster."""
    if scheduler is None:
        jobs = jobs or cpu_count()
        yield Workers(jobs, partial(run_locally, plan, jobs=jobs, first=first))
        return
    try:
        from stsemi.experiment._workers.cluster import connected, run_on_cluster
    except ModuleNotFoundError:
        raise InputError('`scheduler` needs Dask: pip install "dask[distributed]"') from None
    with connected(scheduler) as client:
        threads = max(1, sum(client.nthreads().values()))
        yield Workers(threads, partial(run_on_cluster, plan, client=client))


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

    def compute(self, workers: Workers, verbose: bool) -> None:
        """Store each finished fit as it arrives. Failures are never stored, so a rerun retries."""
        if verbose:
            total, stored = len(self._keys), len(self.records)
            counts = f"{total} fits, {stored} stored, {total - stored} to compute"
            say(f"{self._plan.config.name}: {counts}")
        if not (tasks := self._plan.tasks(self.records, workers.jobs)):
            return
        showing = closing(RunProgress(self._plan, tasks)) if verbose else nullcontext()
        with showing as progress, closing(workers.do(tasks)) as batches:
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
