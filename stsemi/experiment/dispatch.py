"""Handing tasks to this machine's cores, and gathering events from wherever tasks run."""

import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

from stsemi.experiment.crew import Crew
from stsemi.experiment.launch import Process
from stsemi.experiment.memory import memory_needs
from stsemi.experiment.plan import Plan
from stsemi.experiment.task import Event, Task

#: A batch is one transaction in the store, which can cost as much as a small fit.
_LONGEST_BATCH_SECONDS = 0.25
#: The last batch delays the end of a run by at most this share.
_DELAY = 0.01


def gather(inbox: SimpleQueue[Any], n_tasks: int) -> Iterator[list[Event]]:
    """Yield whatever has arrived: events, and each task's future, which may hold more events."""
    started = time.monotonic()
    while n_tasks:
        arrived = [inbox.get()]
        time.sleep(min(_LONGEST_BATCH_SECONDS, _DELAY * (time.monotonic() - started)))
        arrived += [inbox.get() for _ in range(inbox.qsize())]
        events = [item for item in arrived if isinstance(item, Event)]
        futures = [item for item in arrived if not isinstance(item, Event)]
        yield events
        for future in futures:
            yield future.result() or []
        n_tasks -= len(futures)


def run_locally(
    plan: Plan, tasks: list[Task], jobs: int, first: Process | None
) -> Generator[list[Event]]:
    """Do the tasks on `jobs` worker processes. Closing the generator ends them at once."""
    inbox: SimpleQueue[Event | Future] = SimpleQueue()
    crew = Crew(
        plan.data, plan.snapshot, plan.config.timeout, memory_needs(plan.data, tasks), first
    )
    threads = ThreadPoolExecutor(jobs)
    try:
        for task in tasks:
            threads.submit(crew.run, task, inbox.put).add_done_callback(inbox.put)
        yield from gather(inbox, len(tasks))
    finally:
        crew.close()
        threads.shutdown(cancel_futures=True)
