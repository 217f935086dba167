"""An experiment's results in Python: its numbers, tables, tests, figures and report.

What needs scikit-learn, scipy.stats or matplotlib is imported on first use, as they load slowly.
"""

import warnings
from collections.abc import Collection, Hashable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stsemi.errors import InputError
from stsemi.experiment.results import CELL, METRICS, SETTINGS, ResultFiles, find_results
from stsemi.files import write_text
from stsemi.papers.published import with_published
from stsemi.report import PARTS
from stsemi.report.comparisons import (
    algorithms_using,
    comparisons,
    sweep_axes,
    value_label,
)
from stsemi.report.experiment import Experiment, read_experiment, refusing_malformed
from stsemi.report.formats.latex import document
from stsemi.report.gains import gain_tables, time_table
from stsemi.report.markup import Section
from stsemi.report.provenance import failures
from stsemi.report.render import render
from stsemi.report.tables import score_tables
from stsemi.report.wording import METRIC_NAMES, check_choice, protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stsemi.report.friedman.outcome import FriedmanTest

#: A notebook shows at most this many tables of a sweep unasked.
_SHOWN_TABLES = 6


class Results:
    """The results of one experiment, from `stsemi.run` or `stsemi.read_results`.

    Everything is in memory, so the folder that it came from may go. Scores are in percent, and a
    `metric` is one of "accuracy", "balanced_accuracy", "macro_f1", "kappa",
    "transductive_accuracy" and "pseudo_labeled".

    Attributes
    ----------
    name : str
        The experiment's name.
    folds : DataFrame
        A row a fit, as in folds.csv.
    summary : DataFrame
        The mean accuracy and its spreads for each data set, classifier, algorithm and sweep
        point, as in summary.csv. They are missing where a fit failed.
    failed : DataFrame
        A row for each fit that failed, with its `error`.
    pseudo_labels : DataFrame or None
        The share of the unlabeled rows that got each class, as in pseudo_labels.csv.
    times : DataFrame or None
        The mean `seconds` of one fit by data set, classifier and algorithm, if the store was there.
    manifest : dict
        The config in full, the data's checksums and the libraries' versions.

    Examples
    --------
    ```python
    results = stsemi.read_results("results/liu-table1")
    print(results.table(format="latex"))
    [test] = results.tests(control="st-dp-cew")
    test.diagram().savefig("ranks.pdf")
    ```
    """

    def __init__(self, experiment: Experiment, inputs: Collection[Path] = ()) -> None:
        self._experiment, self._inputs = experiment, inputs
        self.name = experiment.name
        self.manifest = experiment.manifest
        self.folds = experiment.folds.copy()  # the user's to change
        self.summary = experiment.summary()
        self.failed = pd.DataFrame(
            self.manifest["failed"], columns=[*CELL, "repeat", "fold", "error"]
        )
        self.pseudo_labels = experiment.pseudo_labels
        self.times = None if isinstance(experiment.times, str) else experiment.times

    def scores(self, metric: str = "accuracy") -> pd.DataFrame:
        """The table of mean scores, as numbers.

        Parameters
        ----------
        metric : str, default="accuracy"

        Returns
        -------
        DataFrame
            A column an algorithm, indexed by data set, classifier and whatever is swept. A cell
            with a failed fit is missing.
        """
        check_choice("metric", metric, METRICS)
        swept, grids = list(sweep_axes(self._experiment)), []
        for comparison in comparisons(self._experiment):
            values = (comparison.point.get(name) for name in swept)
            at = [value if isinstance(value, Hashable) else value_label(value) for value in values]
            rows = [(dataset, comparison.classifier, *at) for dataset in comparison.datasets]
            index = pd.MultiIndex.from_tuples(rows, names=["dataset", "classifier", *swept])
            grids.append(comparison.means(metric).set_axis(index))
        return pd.concat(grids)

    def gains(self, metric: str = "accuracy") -> pd.DataFrame:
        """What each algorithm gains over `supervised`, which must be among them.

        Parameters
        ----------
        metric : str, default="accuracy"

        Returns
        -------
        DataFrame
            Like `scores`, in points.
        """
        scores, baseline = self.scores(metric), self._baseline()
        return scores.drop(columns=baseline).sub(scores[baseline], axis="index")

    def table(self, part: str = "scores", *, metric: str = "accuracy", format: str = "text") -> str:
        """Tables to read or to publish, with captions and notes.

        Parameters
        ----------
        part : {"scores", "gains", "times"}, default="scores"
            The scores that `stsemi run` prints, the gains over `supervised`, or the fit times.
        metric : str, default="accuracy"
        format : {"text", "markdown", "latex", "html"}, default="text"
            LaTeX needs the booktabs package.

        Returns
        -------
        str
        """
        check_choice("metric", metric, METRICS)
        experiment, times = self._experiment, self.times
        makers = {
            "scores": lambda: score_tables(experiment, metric),
            "gains": lambda: self._baseline() and gain_tables(experiment, metric),
            "times": lambda: [] if times is None else [time_table(experiment, times)],
        }
        check_choice("part", part, makers)
        if not (tables := makers[part]()):
            raise InputError(f"{self.name}: these results give no table for `part` {part!r}")
        return render(tables, format)

    def tests(
        self,
        *,
        control: str | None = None,
        metric: str = "accuracy",
        alpha: float = 0.05,
        blocks: str | None = None,
        lower_is_better: bool = False,
        tie_correction: bool = True,
        drop_incomplete: bool = False,
        include_all_labels: bool = False,
    ) -> list["FriedmanTest"]:
        """Rank the algorithms and test their differences, as `stsemi friedman` does.

        Parameters
        ----------
        control : str, optional
            Compare each algorithm with this one only.
        metric : str, default="accuracy"
        alpha : float, default=0.05
            The significance level.
        blocks : {"datasets", "folds"}, optional
            Test over the data sets, or each one apart over its folds. By default as in the config.
        lower_is_better : bool, default=False
            Give rank 1 to the lowest score.
        tie_correction : bool, default=True
            Correct the chi-square for ties. Published tables often do not.
        drop_incomplete : bool, default=False
            Leave out a data set or fold with a missing score, which is otherwise an error.
        include_all_labels : bool, default=False
            Rank the all-labels reference too.

        Returns
        -------
        list of FriedmanTest
            One for each classifier and sweep point, and over folds also for each data set. A
            comparison that is too small for a test is left out with a warning.
        """
        from stsemi.report.friedman.options import Options
        from stsemi.report.friedman.outcome import FriedmanTest
        from stsemi.report.friedman.ranking import analyse

        options = Options(
            metric=metric,
            control=control,
            alpha=alpha,
            blocks=blocks,
            lower_is_better=lower_is_better,
            tie_correction=tie_correction,
            drop_incomplete=drop_incomplete,
            include_all_labels=include_all_labels,
            in_python=True,
        )
        analysis = analyse(self._experiment, options)
        if analysis.refused or not analysis.tests:
            raise InputError("\n".join(analysis.refused or analysis.skipped))
        for reason in analysis.skipped:
            warnings.warn(f"Not tested: {reason}", stacklevel=2)
        return [FriedmanTest(test) for test in analysis.tests]

    def sweep_figures(self, metric: str = "accuracy") -> list["Figure"]:
        """Draw the scores along the sweep: a panel a data set, and a line an algorithm.

        Parameters
        ----------
        metric : str, default="accuracy"

        Returns
        -------
        list of matplotlib.figure.Figure
            One for each classifier, and none if nothing is swept. Of several swept names, the one
            with the most values is on the axis, and each combination of the others gets a figure.
        """
        from stsemi.report.sweeps import sweep_plots

        check_choice("metric", metric, METRICS)
        return [plot.draw() for plot in sweep_plots(self._experiment, metric)]

    def gain_figures(self, metric: str = "accuracy") -> list["Figure"]:
        """Draw `gains`: for each algorithm a dot a data set, and their mean.

        Parameters
        ----------
        metric : str, default="accuracy"

        Returns
        -------
        list of matplotlib.figure.Figure
            One for each classifier and sweep point.
        """
        from stsemi.report.gain_figure import gain_figure

        check_choice("metric", metric, METRICS)
        baseline = self._baseline()
        axis = f"gain in {METRIC_NAMES[metric]} over {baseline} (points)"
        return [
            gain_figure(c.gains(baseline, metric), f"{self.name}: {c.label}", axis)
            for c in comparisons(self._experiment)
            if baseline in c.algorithms and len(c.algorithms) > 1
        ]

    def report(
        self,
        out: str | Path,
        *,
        metric: str = "accuracy",
        parts: Collection[str] = PARTS,
        force: bool = False,
    ) -> Path:
        """Write the offline HTML page of `stsemi report`.

        Parameters
        ----------
        out : str or Path
            The page. Its figures are also saved as PDF and PNG, in a folder beside it.
        metric : str, default="accuracy"
        parts : list of str, optional
            Only these of "scores", "tests", "gains", "times", "provenance" and "data".
        force : bool, default=False
            Also replace files that stsemi did not write. An input is never replaced.

        Returns
        -------
        Path
            `out`.
        """
        from stsemi.gather import gather_one
        from stsemi.report.page.html import write_page

        check_choice("metric", metric, METRICS)
        for part in (parts := [parts] if isinstance(parts, str) else parts):
            check_choice("part", part, PARTS)
        write_page(gather_one(self._experiment, metric, parts), Path(out), self._inputs, force)
        return Path(out)

    def _baseline(self) -> str:
        if not (names := algorithms_using(self._experiment, "supervised")):
            raise InputError(f"{self.name}: gains need supervised among the `algorithms`")
        return names[0]

    def __repr__(self) -> str:
        lists = ("datasets", "classifiers", "algorithms")
        names = "".join(f"\n  {key}: {', '.join(self._experiment.names(key))}" for key in lists)
        fits = f"{len(self.folds):,} fits" + f", {len(self.failed):,} failed" * bool(
            len(self.failed)
        )
        return f"<Results of {self.name}: {fits}; {protocol(self._experiment)}{names}>"

    def _repr_html_(self) -> str:
        tables = score_tables(self._experiment)
        rest = [f"table() gives all {len(tables)} tables."] * (len(tables) > _SHOWN_TABLES)
        return render(
            [*tables[:_SHOWN_TABLES], Section("", rest, failures(self._experiment))], "html"
        )


def read_results(folder: str | Path) -> Results:
    """Read the results that `stsemi run` or `stsemi.run` wrote.

    Parameters
    ----------
    folder : str or Path
        One experiment's folder, which holds folds.csv and manifest.json.

    Returns
    -------
    Results
    """
    from stsemi.experiment.folder import files_behind

    folder = Path(folder).absolute()
    if not (folder / "folds.csv").exists():
        below = ", ".join(path.relative_to(folder).as_posix() for path in find_results(folder))
        hint = f"; choose one of the experiments in it: {below}" * bool(below)
        raise InputError(f"`folder`: there is no folds.csv in {folder}{hint}")
    with refusing_malformed(folder):
        inputs = [path.resolve() for path in files_behind([folder]) if path.exists()]
        return Results(with_published(read_experiment(folder)), inputs)


def write_tables_and_figures(files: ResultFiles) -> None:
    """Write table.md, table.tex and any sweep's figures into the folder of a run."""
    tables = score_tables(with_published(Experiment(**vars(files))))
    write_text(files.folder / "table.md", render(tables, "markdown"))
    write_text(files.folder / "table.tex", document(render(tables, "latex")))
    if any(files.folds[column].nunique() > 1 for column in (*SETTINGS, "params")):
        from stsemi.report.sweeps import write_sweep_figures

        write_sweep_figures(files)


def figure_paths(files: ResultFiles) -> list[Path]:
    """Where `write_tables_and_figures` may put figures, for `claim_folder`."""
    from stsemi.report import style, sweeps

    return style.figure_paths(*sweeps.sweep_stems(files))
