"""Running an experiment. `run_experiment` has the steps, for both `stsemi.run` and the command."""

import json
import os
import sys
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.exceptions import FitFailedWarning

from stsemi.errors import InputError
from stsemi.experiment.load_config import LoadedConfig, load_config
from stsemi.experiment.plan import make_plan
from stsemi.experiment.result_files import MANIFEST, SETTINGS, TRACEBACKS, ResultFiles
from stsemi.experiment.result_folder import ResultFolder, protected_files
from stsemi.experiment.runner import Runner, open_executor
from stsemi.experiment.store import Store
from stsemi.experiment.workers.process import Process
from stsemi.experiment.write_results import fit_times, write_results
from stsemi.files import temporary_folder, write_text
from stsemi.papers.published import add_published_values
from stsemi.report.document import TextTable
from stsemi.report.latex import document
from stsemi.report.render import render
from stsemi.report.score_tables import score_tables
from stsemi.results import Results

_DEBUG = "To stop at the first failure and debug it, run with `debug=True`."


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    repeats: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
    force: bool = False,
    debug: bool = False,
    verbose: bool = True,
) -> Results:
    """Run an experiment, as the command `stsemi run` does.

    The fits run in worker processes. Your own classes and functions are sent as they are in memory,
    with the globals that they use, so a script needs no ``if __name__ == "__main__"``.

    Parameters
    ----------
    config : str, path or dict
        The name of a shipped config, a YAML file, or a dict with a config's keys. In a dict:

        - A classifier or algorithm may be a class or an object, alone or as
          ``{"name": ..., "use": object, "params": {...}}``. An object is cloned, and seeded for
          each fold unless its `random_state` differs from the default. Two objects of one class
          get distinct names.
        - An algorithm that already has an `estimator` keeps it, and runs once per fold under the
          classifier "none". A method that holds a `ColumnTransformer` gets a DataFrame.
        - A data set may be ``(X, y)``, where -1 marks a row without a label, a DataFrame, or what
          `load_dataset` returns; alone or as ``{"name": ..., "data": frame, "target": ...}``.
          A DataFrame is cleaned as a file is, and takes the same keys. ``"groups"`` may also
          hold a value for each row, as in ``{"data": (X, y), "groups": patients}``.
        - Paths are relative to the working directory.
    out : str or path, optional
        The folder for the result files. Each fit is stored there as it finishes, and is reused
        until its data, settings or code change. By default nothing is kept.
    jobs : int, optional
        The number of worker processes. By default, or with -1, one for each core.
    repeats : int, optional
        Overrides the config's `repeats`.
    fresh : bool, default=False
        Compute this config's stored fits again.
    scheduler : str, optional
        The address of a Dask scheduler, on whose cluster to run.
    force : bool, default=False
        Also replace files in `out` that are not this experiment's own. An input is never replaced.
    debug : bool, default=False
        Run the fits in the calling process, where debuggers and ``breakpoint()`` work, and raise
        the exception of the first fit that fails. Your own methods are fitted again even if they
        are stored, and no fit is stored. `jobs` and the config's `timeout` do not apply.
    verbose : bool, default=True
        Show progress, and notes on how the data and the methods were read, on stderr.

    Returns
    -------
    Results

    Raises
    ------
    InputError
        For a mistake in the config or the arguments. It is a `ValueError`.

    Warns
    -----
    sklearn.exceptions.FitFailedWarning
        If fits failed. They are listed in `Results.failed`, and their cells have no score.
        The tracebacks are in the file tracebacks.txt in `out`, or else in the warning.

    Examples
    --------
    >>> import stsemi
    >>> from sklearn.svm import SVC
    >>> methods = {"classifiers": [SVC()], "algorithms": ["supervised", stsemi.STDP(percent=5)]}
    >>> results = stsemi.run({"datasets": ["iris"], **methods}, jobs=1)
    >>> results.summary.algorithm.tolist()
    ['STDP', 'supervised']
    """
    if jobs is not None and not (isinstance(jobs, Integral) and (jobs > 0 or jobs == -1)):
        raise InputError(f"`jobs` must be a whole number from 1, or -1 for all cores, not {jobs!r}")
    folder = None if out is None else Path(out).expanduser().absolute()
    finished = run_experiment(
        load_config(config, repeats, name=folder.resolve().name if folder else "experiment"),
        folder,
        jobs=None if jobs == -1 else jobs,
        fresh=fresh,
        scheduler=scheduler,
        force=force,
        debug=debug,
        verbose=verbose,
    )
    for line in finished.warnings:
        warnings.warn(line, stacklevel=2)
    if finished.failures:
        heading = f"{len(finished.results.failed)} fits failed, so their cells have no score:"
        lines = [heading, *finished.failures]
        if finished.tracebacks:
            lines += [tracebacks_advice(folder) if folder else f"\n{finished.tracebacks}\n{_DEBUG}"]
        warnings.warn("\n".join(lines), FitFailedWarning, stacklevel=2)
    return finished.results


def tracebacks_advice(folder: Path) -> str:
    return f"The tracebacks are in {folder / TRACEBACKS}. {_DEBUG}"


class FinishedRun(NamedTuple):
    results: Results
    #: The score tables, if the run had a folder to write them to.
    tables: list[TextTable]
    #: A line for each distinct warning or error of the fits.
    warnings: list[str]
    failures: list[str]
    #: The traceback of each distinct failure, as one text.
    tracebacks: str


def run_experiment(
    config: LoadedConfig,
    out: Path | None,
    *,
    jobs: int | None,
    fresh: bool,
    scheduler: str | None,
    force: bool,
    debug: bool = False,
    verbose: bool = True,
    first_worker: Process | None = None,
) -> FinishedRun:
    """Compute the fits that the store in `out` lacks, and write the result files there."""

    def note(text: str) -> None:
        if verbose:
            print(f"Note: {text}", file=sys.stderr, flush=True)

    if debug and scheduler is not None:
        raise InputError("`debug` runs the fits in this process, so it cannot use `scheduler`")

    # 1. Load the data and the methods, and list the fits.
    plan = make_plan(config)
    for text in plan.notes:
        note(text)

    with ExitStack() as stack:
        # 2. Fail before any work is done if the cluster or the folder cannot be used.
        executor = stack.enter_context(open_executor(plan, jobs, scheduler, first_worker))
        folder = out or stack.enter_context(temporary_folder()) / "experiment"
        destination = ResultFolder(folder, plan, figure_paths, force)
        destination.claim()
        store = stack.enter_context(closing(Store(folder)))

        # 3. Get each fit's result, from the store or from a worker.
        runner = Runner(plan, store, executor, verbose)
        if not fresh:
            runner.load_stored()
        if debug:
            runner.debug()
        else:
            if fresh:
                store.delete(plan.fits_by_key)
            runner.verify_stored()
            runner.compute_missing()
        # A debugged fit's time includes the time spent at the prompt.
        store.save_times(fit_times(plan, {} if debug else runner.results))

        # 4. Write all files to a staging folder, so that a failure leaves the old ones complete.
        staging = stack.enter_context(temporary_folder())
        files = add_published_values(write_results(staging, plan, runner.results, runner.errors))
        tables = write_tables_and_figures(files) if out else []
        if tracebacks := runner.tracebacks():
            write_text(staging / TRACEBACKS, tracebacks)

        # 5. Move them into place. The lock keeps two runs from mixing their files.
        with store.exclusive():
            if backups := destination.publish(staging):
                note(
                    "an older stsemi left no checksums to show whether its files were edited, so "
                    f"those that have now changed are kept as {', '.join(p.name for p in backups)}"
                )
            manifest = json.loads((folder / MANIFEST).read_bytes())  # now with the checksums
            files = replace(files, folder=folder, manifest=manifest, times=store.times())
        results = Results(files, protected_files([folder]))
    return FinishedRun(results, tables, runner.warning_lines(), runner.error_lines(), tracebacks)


def write_tables_and_figures(files: ResultFiles) -> list[TextTable]:
    """Write table.md, table.tex and any sweep's figures into the folder. Return the tables."""
    tables = score_tables(files)
    write_text(files.folder / "table.md", render(tables, "markdown"))
    write_text(files.folder / "table.tex", document(render(tables, "latex")))
    if any(files.folds[column].nunique() > 1 for column in (*SETTINGS, "params")):
        from stsemi.report.score_figures import write_sweep_figures

        write_sweep_figures(files)
    return tables


def figure_paths(files: ResultFiles) -> list[Path]:
    """Where `write_tables_and_figures` may put figures, for `ResultFolder`."""
    from stsemi.report.figure_style import figure_paths as paths
    from stsemi.report.score_figures import sweep_stems

    return paths(*sweep_stems(files))
