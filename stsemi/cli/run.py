"""`stsemi run`."""

from functools import partial
from pathlib import Path

import click

from stsemi.cli.options import force_option, in_options
from stsemi.imports import importing


@click.command("run")
@click.argument("config")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the results.  [default: results/NAME]",
)
@click.option("--jobs", type=click.IntRange(1), help="Worker processes.  [default: all cores]")
@click.option("--repeats", type=click.IntRange(1), help="Override the config's repeats.")
@click.option("--fresh", is_flag=True, help="Compute this config's stored fits again.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--check", is_flag=True, help="Show what was read, and fit nothing.")
@force_option
def command(
    config: str,
    out: Path | None,
    jobs: int | None,
    repeats: int | None,
    fresh: bool,
    scheduler: str | None,
    check: bool,
    force: bool,
) -> None:
    """Run an experiment and print its tables.

    CONFIG is a YAML file, or the name of a shipped config. Each fit is stored as it finishes, so
    the same command goes on after an interruption.

    \b
    Example:
      stsemi run table3
      stsemi run mine.yaml --repeats 5 --out results/mine
    """
    from stsemi.experiment.workers.process import end_worker, start_worker

    first_worker = None
    if not check and scheduler is None:
        first_worker = start_worker()  # its imports then run beside ours
        click.get_current_context().call_on_close(partial(end_worker, first_worker))
    with importing():
        from stsemi.api import run_plan
        from stsemi.cli.describe import describe_plan
        from stsemi.experiment.load_config import load_config
        from stsemi.experiment.plan import make_plan
        from stsemi.results import read_results

    plan = make_plan(load_config(config, repeats))
    for note in plan.notes:
        click.echo(f"Note: {note}", err=True)
    if check:
        click.echo(describe_plan(plan))
        return
    folder = out or Path("results", plan.config.name + (f"-r{repeats}" if repeats else ""))
    done = run_plan(
        plan,
        folder,
        jobs=jobs,
        fresh=fresh,
        scheduler=scheduler,
        force=force,
        first_worker=first_worker,
    )
    click.echo(read_results(folder).table())
    for kind, lines in {"Warning": done.warning_lines(), "Failed": done.failures()}.items():
        for line in lines:
            click.echo(in_options(f"{kind}: {line}"), err=True)
    retry = f" {len(done.errors)} fits failed; the next run retries them." if done.errors else ""
    click.echo(f"Results are in {folder}.{retry}", err=True)
    if done.errors:
        raise SystemExit(1)
