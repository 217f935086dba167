"""`stsemi run`."""

from bdb import BdbQuit
from functools import partial
from pathlib import Path
from typing import Any

import click

from stsemi.cli.options import force_option, with_option_names
from stsemi.imports import importing


class DebuggedFitError(Exception):
    """Carries a fit's exception, as its cause, past the handlers that print only one line."""


@click.command("run")
@click.argument("config")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the results.  [default: results/NAME, or results/NAME-rN with --repeats N]",
)
@click.option("--jobs", type=click.IntRange(1), help="Worker processes.  [default: all cores]")
@click.option("--repeats", type=click.IntRange(1), help="Override the config's repeats.")
@click.option("--fresh", is_flag=True, help="Compute this config's stored fits again.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--check", is_flag=True, help="Show what was read and count the fits, but run none.")
@click.option(
    "--debug",
    is_flag=True,
    help="Fit in this process, where breakpoints work, and stop at the first failure with its "
    "traceback. No fit is stored.",
)
@force_option
def command(
    config: str, out: Path | None, repeats: int | None, check: bool, **options: Any
) -> None:
    """Run an experiment and print its tables.

    CONFIG is a YAML file, or the name of a shipped config. Each fit is stored as it finishes, so
    the same command resumes after an interruption.

    A config can name Python code, as a class under `use` or a function under `metrics`. That code
    runs with your permissions, also with --check.

    Tables go to stdout, and progress and notes to stderr. The exit status is 1 if a fit failed,
    and 130 after Ctrl-C.

    \b
    Example:
      stsemi run table3
      stsemi run mine.yaml --repeats 5 --out results/mine
      stsemi run mine.yaml --debug
    """
    from stsemi.experiment.workers.process import end_worker, start_worker

    first_worker = None
    if not (check or options["debug"]) and options["scheduler"] is None:
        first_worker = start_worker()  # so that it imports its libraries while we do
        click.get_current_context().call_on_close(partial(end_worker, first_worker))
    with importing():
        from stsemi.api import run_experiment, tracebacks_advice
        from stsemi.cli.describe import describe_plan
        from stsemi.experiment.load_config import load_config
        from stsemi.experiment.plan import make_plan
        from stsemi.experiment.runner import is_fit_failure
        from stsemi.report.render import render

    loaded = load_config(config, repeats)
    if check:
        plan = make_plan(loaded)
        for note in plan.notes:
            click.echo(f"Note: {note}", err=True)
        click.echo(describe_plan(plan))
        return
    folder = out or Path("results", loaded.config.name + (f"-r{repeats}" if repeats else ""))
    try:
        finished = run_experiment(loaded, folder, first_worker=first_worker, **options)
    except BdbQuit:
        click.echo("Stopped from the debugger. No results were written.", err=True)
        raise SystemExit(1) from None
    except Exception as error:
        if is_fit_failure(error):
            raise DebuggedFitError from error
        raise
    click.echo(render(finished.tables, "text"))
    for kind, lines in {"Warning": finished.warnings, "Failed": finished.failures}.items():
        for line in lines:
            click.echo(with_option_names(f"{kind}: {line}"), err=True)
    if finished.tracebacks:
        click.echo(with_option_names(tracebacks_advice(folder)), err=True)
    n_failed = len(finished.results.failed)
    retry = f" {n_failed} fits failed; the next run retries them." if n_failed else ""
    click.echo(f"Results are in {folder}.{retry}", err=True)
    if n_failed:
        raise SystemExit(1)
