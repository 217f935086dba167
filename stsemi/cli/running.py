"""The steps of `stsemi run`, and what it tells the user on the way."""

from collections import defaultdict
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import click
from joblib import cpu_count

from stsemi.cli.progress import RunProgress
from stsemi.errors import InputError
from stsemi.experiment.dispatch import run_locally
from stsemi.experiment.folder import claim_folder, note_sources
from stsemi.experiment.launch import Process
from stsemi.experiment.outputs import fit_times, write_results
from stsemi.experiment.plan import Plan, Slot
from stsemi.experiment.run import Run
from stsemi.experiment.store import Store
from stsemi.results import figure_paths, read_results, write_tables_and_figures

_MOST_MESSAGES = 20


def run_plan(
    plan: Plan,
    sources: list[Path],
    folder: Path,
    force: bool,
    jobs: int | None,
    fresh: bool,
    scheduler: str | None,
    first_worker: Process | None,
) -> bool:
    """Compute what is missing, write the files and print the tables. True if no fit failed."""
    claim = partial(claim_folder, folder, plan, sources, figure_paths, force)
    with ExitStack() as stack:
        jobs = jobs or cpu_count()
        dispatch = partial(run_locally, plan, jobs=jobs, first=first_worker)
        if scheduler is not None:
            try:
                from stsemi.experiment.cluster import connect, run_on_cluster
            except ModuleNotFoundError:
                raise InputError(
                    '--scheduler needs Dask: pip install "dask[distributed]"'
                ) from None
            client = stack.enter_context(connect(scheduler))
            jobs = max(1, sum(client.nthreads().values()))
            dispatch = partial(run_on_cluster, plan, client=client)

        claim()
        store = stack.enter_context(closing(Store(folder)))
        keys = {slot.fit.key for slot in plan.slots}
        if fresh:
            store.forget(keys)
        run = Run(plan, store.records(keys))
        counts = f"{len(run.records)} stored, {len(keys) - len(run.records)} to compute"
        click.echo(f"{plan.config.name}: {len(keys)} fits, {counts}", err=True)
        if tasks := plan.tasks(run.records, jobs):
            with RunProgress(plan, tasks) as progress:
                run.collect(dispatch(tasks), store, progress.show)

        store.save_times(fit_times(plan, run.records))
        with store.exclusive():  # so that two runs cannot mix their files
            for figure in claim():  # again, as the folder may have changed during the fits
                figure.unlink(missing_ok=True)
            results = write_results(folder, plan, run.records, run.errors)
            write_tables_and_figures(results)
            note_sources(folder, sources)

    click.echo(read_results(folder).table())
    _tell_once("Warning", plan, run.warnings)
    _tell_once("Failed", plan, {key: (error,) for key, error in run.errors.items()})
    retry = f" {len(run.errors)} fits failed; the next run retries them." if run.errors else ""
    click.echo(f"Results are in {folder}.{retry}", err=True)
    return not run.errors


def _tell_once(kind: str, plan: Plan, messages: dict[str, tuple[str, ...]]) -> None:
    """Show each distinct message once, with the first fit that gave it."""
    slots_of: dict[str, list[Slot]] = defaultdict(list)
    for slot in plan.slots:
        for message in messages.get(slot.fit.key, ()):
            slots_of[message].append(slot)
    for message, (first, *others) in list(slots_of.items())[:_MOST_MESSAGES]:
        more = f" (and {len(others)} more)" if others else ""
        click.echo(f"{kind}: {first}{more}: {message}", err=True)
    if len(slots_of) > _MOST_MESSAGES:
        click.echo(f"{kind}: {len(slots_of) - _MOST_MESSAGES} further messages", err=True)
