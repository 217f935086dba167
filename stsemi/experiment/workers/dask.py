"""Running tasks on a Dask cluster. Each Dask worker manages a `WorkerPool` of its own."""

import asyncio
import logging
import pickle
import sysconfig
import uuid
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any

from distributed import (
    Client,
    Reschedule,
    Scheduler,
    SchedulerPlugin,
    Worker,
    WorkerPlugin,
    get_worker,
)

from stsemi.errors import InputError
from stsemi.experiment.cache_key import VERSIONS, package_fingerprint
from stsemi.experiment.plan import EVALUATION, Plan
from stsemi.experiment.task import Event, Outcome, Status, Task
from stsemi.experiment.workers.pool import PoolInputs, WorkerPool, collect_events

_CONNECT_SECONDS = 5


def _installation() -> tuple[dict[str, str], list[str]]:
    # Classes are sent as bytecode, which differs between versions of Python.
    versions = VERSIONS | {"python": sysconfig.get_python_version()}
    return versions, [package_fingerprint(EVALUATION), package_fingerprint("stsemi")]


class _PoolPlugin(WorkerPlugin):
    """The data and the user's code. Dask sends them once to each worker, late ones included."""

    def __init__(self, plan: Plan, tasks: list[Task]):
        self._inputs = PoolInputs.of(plan, tasks)
        self.expected = _installation()

    def setup(self, worker: Worker) -> None:
        self.found = _installation()
        self.pool = WorkerPool(self._inputs)

    def teardown(self, worker: Worker) -> None:
        self.pool.close()


class _Cleanup(SchedulerPlugin):
    """Ends a run's processes on every worker when its client disconnects or is killed."""

    def __init__(self, run: str, client: str):
        self._run, self._client = run, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            self._removal = asyncio.create_task(self._remove(scheduler))

    async def _remove(self, scheduler: Scheduler) -> None:
        await scheduler.unregister_worker_plugin(None, self._run)
        scheduler.remove_plugin(self._run)


def _run(name: str, task: Task) -> list[Event]:
    worker, outcomes = get_worker(), []
    plugin: Any = worker.plugins[name]
    if plugin.found != plugin.expected:
        raise InputError(
            f"the worker at {worker.address} has different code ({plugin.found[0]}) than this "
            f"machine ({plugin.expected[0]}); install the same stsemi and libraries on both"
        )

    def emit(event: Event) -> None:
        if isinstance(event, Outcome):
            outcomes.append(event)
        if isinstance(event, Outcome) or event.text:
            worker.log_event(name, {"event": pickle.dumps(event)})

    plugin.pool.run(task, emit)
    if len(outcomes) < len(task.fits):
        raise Reschedule  # this worker is shutting down
    # Logged events let the client store each fit at once, but only the result is sure to arrive.
    return list(outcomes)


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    # Dask would log a traceback for a lost connection, which the run reports itself.
    log = logging.getLogger("distributed.client")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with client:
            yield client
    finally:
        log.setLevel(level)


def run_on_cluster(plan: Plan, tasks: list[Task], client: Client) -> Generator[list[Event]]:
    """Run the tasks on the cluster, unless `client` closes first. An outcome may come twice."""
    name = f"stsemi-{uuid.uuid4().hex}"
    inbox: SimpleQueue[Any] = SimpleQueue()
    if not client.nthreads():
        yield [Status("", "waiting for a Dask worker to join")]
    try:
        client.subscribe_topic(name, lambda logged: inbox.put(pickle.loads(logged[1]["event"])))
        client.register_plugin(_Cleanup(name, client.id), name=name)
        client.register_plugin(_PoolPlugin(plan, tasks), name=name)
        futures = [client.submit(_run, name, task, pure=False) for task in tasks]
        for future in futures:
            future.add_done_callback(inbox.put)
        yield from collect_events(inbox, len(futures))
        with suppress(OSError):  # a worker has just been lost, and its pool with it
            client.unregister_worker_plugin(name)
            client.unregister_scheduler_plugin(name)
    except InputError:
        raise
    except Exception as error:
        cause = "lost the scheduler" if isinstance(error, CancelledError) else repr(error)
        raise OSError(
            f"the cluster failed: {cause}. The fits stored so far are safe, and the same run "
            "resumes from them, with or without `scheduler`."
        ) from error
