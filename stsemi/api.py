"""Running an experiment, from its config to its results."""

import os
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing
from numbers import Integral
from pathlib import Path
from typing import Any

from sklearn.exceptions import FitFailedWarning

from stsemi.errors import InputError
from stsemi.experiment.load_config import load_config
from stsemi.experiment.plan import Plan, make_plan
from stsemi.experiment.result_files import SETTINGS, ResultFiles
from stsemi.experiment.result_folder import ResultFolder
from stsemi.experiment.runner import Run, open_executor, say
from stsemi.experiment.store import Store
from stsemi.experiment.workers.process import Process
from stsemi.experiment.write_results import fit_times, write_results
from stsemi.files import temporary_folder, write_text
from stsemi.papers.published import with_published
from stsemi.report.latex import document
from stsemi.report.render import render
from stsemi.report.score_tables import score_tables
from stsemi.results import Results, read_results


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    repeats: int | None = None,
    fresh: bool = False,
    scheduler: str | None = None,
    force: bool = False,
    verbose: bool = True,
) -> Results:
    """Run an experiment, as the command `stsemi run` does.

    The fits run in worker processes. Classes and functions of your own go there as they are now,
    with the globals that they use, so a script needs no ``if __name__ == "__main__"``.

    Parameters
    ----------
    config : str, path or dict
        The name of a shipped config, a YAML file, or a dict with a config's keys. In a dict:

        - A classifier or algorithm may be a class or an object, alone or as
          ``{"name": ..., "use": object, "params": {...}}``. An object is cloned, and seeded for
          each fold unless its `random_state` differs from the default. An algorithm that has an
          `estimator` keeps it. A method that holds a `ColumnTransformer` gets a DataFrame.
        - A data set may be ``(X, y)``, where -1 marks a row without a label, a DataFrame, or what
          `load_dataset` returns; alone or as ``{"name": ..., "data": frame, "target": ...}``.
          A DataFrame is cleaned as a file is, and takes the same keys. ``"groups"`` may also
          hold a value for each row.
        - Paths start at the working folder.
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
    with ExitStack() as stack:
        if out is None:
            folder = stack.enter_context(temporary_folder()) / "experiment"
        else:
            folder = Path(out).expanduser().absolute()
        plan = make_plan(load_config(config, repeats, name=folder.resolve().name))
        for note in plan.notes if verbose else ():
            say(f"Note: {note}")
        done = run_plan(
            plan,
            folder,
            jobs=None if jobs == -1 else jobs,
            fresh=fresh,
            scheduler=scheduler,
            force=force,
            verbose=verbose,
            with_tables=out is not None,
        )
        results = read_results(folder)
    for line in done.warning_lines():
        warnings.warn(line, stacklevel=2)
    if done.errors:
        lines = [f"{len(done.errors)} fits failed, so their cells have no score:", *done.failures()]
        warnings.warn("\n".join(lines), FitFailedWarning, stacklevel=2)
    return results


def run_plan(
    plan: Plan,
    folder: Path,
    *,
    jobs: int | None,
    fresh: bool,
    scheduler: str | None,
    force: bool,
    verbose: bool = True,
    with_tables: bool = True,
    first_worker: Process | None = None,
) -> Run:
    """Compute what the folder's store lacks, and write the result files."""
    destination = ResultFolder(folder, plan, figure_paths, force)
    with open_executor(plan, jobs, scheduler, first_worker) as executor:
        destination.claim()
        with closing(Store(folder)) as store:
            done = Run(plan, store, fresh)
            done.compute(executor, verbose)
            store.save_times(fit_times(plan, done.records))
            with temporary_folder() as scratch:
                staged = scratch / "results"
                files = write_results(staged, plan, done.records, done.errors)
                if with_tables:
                    write_tables_and_figures(files)
                with store.exclusive():  # so that two runs cannot mix their files
                    backups = destination.publish(staged)
    if backups and verbose:
        say(
            "Note: an older stsemi left no checksums to show whether its files were edited, so "
            f"those that have now changed are kept as {', '.join(path.name for path in backups)}"
        )
    return done


def write_tables_and_figures(files: ResultFiles) -> None:
    """Write table.md, table.tex and any sweep's figures into the folder of a run."""
    tables = score_tables(with_published(files))
    write_text(files.folder / "table.md", render(tables, "markdown"))
    write_text(files.folder / "table.tex", document(render(tables, "latex")))
    if any(files.folds[column].nunique() > 1 for column in (*SETTINGS, "params")):
        from stsemi.report.score_figures import write_sweep_figures

        write_sweep_figures(files)


def figure_paths(files: ResultFiles) -> list[Path]:
    """Where `write_tables_and_figures` may put figures, for `ResultFolder`."""
    from stsemi.report.figure_style import figure_paths as paths
    from stsemi.report.score_figures import sweep_stems

    return paths(*sweep_stems(files))
