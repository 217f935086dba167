"""An experiment's results in Python: its numbers, tables, tests, figures and report.

What needs scikit-learn, scipy.stats or matplotlib is imported on first use, as they load slowly.
"""

import warnings
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stsemi.errors import InputError, check_choice
from stsemi.experiment.join import coverage_notes, join, left_out_notes, result_folder, select
from stsemi.experiment.metrics import TIME
from stsemi.experiment.result_files import CELL, ResultFiles
from stsemi.files import InputFile
from stsemi.papers.published import add_published_values
from stsemi.report.document import Section
from stsemi.report.experiment import comparisons, read_experiment, value_label, with_metrics
from stsemi.report.extra_tables import failures, gain_tables, tuning_tables
from stsemi.report.render import render
from stsemi.report.score_tables import score_tables, time_tables
from stsemi.report.trace import filter_tables, trace_plots
from stsemi.report.wording import NOT_FOR_A_PAPER, View, page_width, protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stsemi.report.friedman.output import FriedmanTest

#: A notebook shows at most this many tables of a sweep by default.
_SHOWN_TABLES = 6


class Results:
    """The results of one experiment, from `stsemi.run` or `stsemi.read_results`.

    Everything is in memory, so the result folder may be deleted. A `metric` is a score column of
    folds.csv, such as "accuracy", "macro_f1", "roc_auc" or one of the config's `metrics`. If the
    folder had its store.sqlite, it may also be "time": the milliseconds of one fit. The built-in
    scores are in percent, except "log_loss".

    Attributes
    ----------
    name : str
        The experiment's name.
    folds : DataFrame
        One row per fit, as in folds.csv.
    summary : DataFrame
        The mean accuracy and its standard deviations for each data set, classifier, algorithm and
        sweep point, as in summary.csv. They are missing where a fit failed.
    failed : DataFrame
        A row for each fit that failed, with its `error`.
    pseudo_labels : DataFrame or None
        The share of the unlabeled rows that got each class, as in pseudo_labels.csv.
    rounds : DataFrame or None
        With `trace`, a row for each round of each fit, as in rounds.csv.
    times : DataFrame or None
        The mean `seconds` of one fit for each row of `summary`, if store.sqlite was there.
    manifest : dict
        The config in full, the data's checksums and the libraries' versions.
    coverage : str
        After `join`, what the comparison covers and what was left out. Otherwise empty.

    Examples
    --------
    ```python
    results = stsemi.read_results("results/liu-table1")
    print(results.table(format="latex"))
    [test] = results.tests(control="st-dp-cew")
    test.diagram().savefig("ranks.pdf")
    ```
    """

    def __init__(self, files: ResultFiles, inputs: Collection[InputFile] = ()) -> None:
        self._files, self._inputs = files, inputs
        self.name = files.name
        self.manifest = files.manifest
        self.folds = files.folds.copy()  # the user may change it
        self.summary = files.summary()
        self.failed = pd.DataFrame(
            self.manifest["failed"], columns=[*CELL, "repeat", "fold", "error"]
        )
        self.coverage = " ".join([*coverage_notes(files), *left_out_notes(files)])
        self.pseudo_labels, self.rounds = files.pseudo_labels, files.rounds
        self.times = None if isinstance(files.times, str) else files.times

    def join(
        self, other: "Results | str | Path", *, algorithm: str | Sequence[str] = ()
    ) -> "Results":
        """Add the algorithms of another experiment that used the same splits. Nothing is fitted.

        The result covers the data sets, classifiers, sweep points and repeats that both have. It
        has no fit times, as they may be from different machines.

        The `knn` of stsemi 0.1.0 broke ties in another way. To join its results, name a classifier
        `knn` that uses `sklearn.neighbors:KNeighborsClassifier` with `n_neighbors: 3`.

        Parameters
        ----------
        other : Results, str or Path
            Results, their folder, or "league" for the results that come with stsemi.
        algorithm : str or list of str, optional
            Keep only these algorithms, in this order.

        Returns
        -------
        Results

        Raises
        ------
        InputError
            If the data, folds, labeled rows, noise or scaling differ, or if one name stands for
            two classifiers, or for two algorithms with different scores.
        """
        other = other if isinstance(other, Results) else read_results(other)
        joined = Results(join(self._files, other._files), [*self._inputs, *other._inputs])
        return joined._only(algorithm)

    def _only(self, algorithm: str | Sequence[str]) -> "Results":
        names = [algorithm] if isinstance(algorithm, str) else list(algorithm)
        return Results(select(self._files, names), self._inputs) if names else self

    def scores(self, metric: str = "accuracy") -> pd.DataFrame:
        """The table of mean scores, as numbers.

        Parameters
        ----------
        metric : str, default="accuracy"

        Returns
        -------
        DataFrame
            One column per algorithm, indexed by data set, classifier and whatever is swept. A cell
            with a failed fit is missing.
        """
        swept, grids = list(self._files.sweep_axes), []
        for comparison in comparisons(self._with_metric(metric)):
            values = (comparison.point.get(name) for name in swept)
            point = [v if isinstance(v, Hashable) else value_label(v) for v in values]
            rows = [(dataset, comparison.classifier, *point) for dataset in comparison.datasets]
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
            Like `scores`, in points. A positive gain is better, also where a lower score is.
        """
        scores, baseline = self.scores(metric), self._baseline()
        scores *= self._files.metric(metric).sign
        return scores.drop(columns=baseline).sub(scores[baseline], axis="index")

    def table(
        self,
        part: str = "scores",
        *,
        metric: str | Sequence[str] = "accuracy",
        control: str | None = None,
        algorithm: str | Sequence[str] = (),
        format: str = "text",
        width: float | None = None,
    ) -> str:
        """Tables to read or to publish, with captions and notes.

        Parameters
        ----------
        part : {"scores", "gains", "times", "tuning", "trace"}, default="scores"
            The scores that `stsemi run` prints, the gains over `supervised`, the fit times, what
            tuning chose, or how many wrong and right pseudo-labels each filter rejected.
        metric : str or list of str, default="accuracy"
            Several stand side by side in a table of scores.
        control : str, optional
            Mark the scores that differ significantly from this algorithm's, and add rows for the
            mean rank, its wins, ties and losses, and the Holm-adjusted p.
        algorithm : str or list of str, optional
            Show only these algorithms, in this order.
        format : {"text", "markdown", "latex", "html"}, default="text"
            LaTeX has no preamble, and needs the booktabs package.
        width : float, optional
            The maximum width of a LaTeX table in points: by default 505 with a control, else 345.

        Returns
        -------
        str
        """
        chosen = self._only(algorithm)
        files, view = chosen._files, chosen._view(metric, control)
        makers = {
            "scores": lambda: score_tables(files, view),
            "gains": lambda: chosen._baseline() and gain_tables(files, view.metric),
            "times": lambda: time_tables(files, view),
            "tuning": lambda: tuning_tables(files),
            "trace": lambda: filter_tables(files) + filter_tables(files, by_dataset=True),
        }
        check_choice("part", part, makers)
        if not (tables := makers[part]()):
            raise InputError(f"{self.name}: these results give no table for `part` {part!r}")
        return render(tables, format, width=page_width(width, wide=control is not None))

    def tests(
        self,
        *,
        control: str | None = None,
        algorithm: str | Sequence[str] = (),
        metric: str = "accuracy",
        alpha: float = 0.05,
        blocks: str | None = None,
        lower_is_better: bool | None = None,
        tie_correction: bool = True,
        drop_incomplete: bool = False,
        include_all_labels: bool = False,
        correction: str = "holm",
        rope: float | None = None,
    ) -> list["FriedmanTest"]:
        """Rank the algorithms and test their differences, as `stsemi friedman` does.

        Parameters
        ----------
        control : str, optional
            Compare each algorithm with this one only.
        algorithm : str or list of str, optional
            Rank only these algorithms.
        metric : str, default="accuracy"
        alpha : float, default=0.05
            The significance level.
        blocks : {"datasets", "folds"}, optional
            Test over the data sets, or each separately over its folds. By default as in the config.
        lower_is_better : bool, optional
            Give rank 1 to the lowest score, as is the default for "time" and "log_loss".
        tie_correction : bool, default=True
            Correct the chi-square for ties. Published tables often do not.
        drop_incomplete : bool, default=False
            Leave out a data set or fold with a missing score, which is otherwise an error.
        include_all_labels : bool, default=False
            Rank the all-labels reference too.
        correction : {"holm", "finner"}, default="holm"
            The correction for multiple comparisons.
        rope : float, optional
            Add a Bayesian test, in which a difference below this is practically equivalent.

        Returns
        -------
        list of FriedmanTest
            One for each classifier and sweep point, and over folds also for each data set. A
            comparison that is too small for a test is left out with a warning.
        """
        from stsemi.report.friedman.analysis import Options, analyse
        from stsemi.report.friedman.output import FriedmanTest

        options = Options(
            metric=metric,
            control=control,
            alpha=alpha,
            blocks=blocks,
            lower_is_better=lower_is_better,
            tie_correction=tie_correction,
            drop_incomplete=drop_incomplete,
            include_all_labels=include_all_labels,
            correction=correction,
            rope=rope,
        )
        analysis = analyse(self._only(algorithm)._with_metric(metric), options)
        if analysis.refused or not analysis.tests:
            raise InputError("\n".join(analysis.refused or analysis.skipped))
        for reason in analysis.skipped:
            warnings.warn(f"Not tested: {reason}", stacklevel=2)
        return [FriedmanTest(test) for test in analysis.tests]

    def sweep_figures(
        self, metric: str = "accuracy", *, control: str | None = None, titles: bool = True
    ) -> dict[str, "Figure"]:
        """Draw the scores along the sweep, averaged over the data sets and with a panel for each.

        Of several swept names, the one with the most values is on the axis, and each combination
        of the others gets a figure. The two with the most values also give heat maps.

        A band shows one standard deviation between the repeats' means, or between the folds if
        there is one repeat. It is not a confidence interval. Only the control has a band. Without a
        control, bands are drawn if there are at most three algorithms.

        Parameters
        ----------
        metric : str, default="accuracy"
        control : str, optional
            The algorithm whose line is heavy.
        titles : bool, default=True
            Write its caption above each figure.

        Returns
        -------
        dict of matplotlib.figure.Figure
            By the names of their files, such as "sweep-mean-svm". Empty if nothing is swept.
        """
        from stsemi.report.figure_style import drawn
        from stsemi.report.score_figures import sweep_plots

        return drawn(sweep_plots(self._with_metric(metric), self._view(metric, control)), titles)

    def gain_figures(self, metric: str = "accuracy", *, titles: bool = True) -> dict[str, "Figure"]:
        """Draw `gains`: for each algorithm one dot per data set, and their mean.

        Parameters
        ----------
        metric : str, default="accuracy"
        titles : bool, default=True
            Write its caption above each figure.

        Returns
        -------
        dict of matplotlib.figure.Figure
            One for each classifier and sweep point, by names such as "gain-dots-svm".
        """
        from stsemi.report.figure_style import drawn
        from stsemi.report.score_figures import gain_plots

        check_choice("metric", metric, [name for name in self._files.metrics if name != TIME])
        self._baseline()
        return drawn(gain_plots(self._files, metric), titles)

    def trace_figures(
        self, *, control: str | None = None, titles: bool = True
    ) -> dict[str, "Figure"]:
        """Draw `rounds`: the test accuracy, the pseudo-labels' accuracy and the labeled set.

        The labeled set is shown by its size and by the share of its largest class. The curves are
        means over the fits, and a fit that has ended keeps its last value. A method without rounds,
        such as `supervised`, is left out.

        Parameters
        ----------
        control : str, optional
            The algorithm whose line is heavy.
        titles : bool, default=True
            Write its caption above each figure.

        Returns
        -------
        dict of matplotlib.figure.Figure
            By names such as "trace-svm" and "trace-accuracy-svm". Empty without `trace`.
        """
        from stsemi.report.figure_style import drawn

        view = self._view("accuracy", control)
        plots = (
            p for each in (False, True) for p in trace_plots(self._files, view, by_dataset=each)
        )
        return drawn(plots, titles)

    def report(
        self,
        out: str | Path,
        *,
        metric: str | Sequence[str] = "accuracy",
        control: str | None = None,
        algorithm: str | Sequence[str] = (),
        parts: Collection[str] = (),
        titles: bool = True,
        force: bool = False,
    ) -> Path:
        """Write the offline HTML page of `stsemi report`.

        Parameters
        ----------
        out : str or Path
            The page. Its figures are also saved as PDF and PNG, in a folder beside it.
        metric : str or list of str, default="accuracy"
        control : str, optional
            As for `table`. It also stands out in the figures.
        algorithm : str or list of str, optional
            As for `table`.
        parts : list of str, optional
            Only these of "findings", "scores", "tests", "gains", "tuning", "trace", "times",
            "provenance" and "data".
        titles : bool, default=True
            Write its caption above each figure.
        force : bool, default=False
            Also replace files that no report wrote. An input is never replaced.

        Returns
        -------
        Path
            `out`.
        """
        from stsemi.build_report import build_single_report
        from stsemi.report.page import write_page

        chosen = self._only(algorithm)
        report = build_single_report(chosen._files, chosen._view(metric, control, parts))
        write_page(report, Path(out), self._inputs, force, titles)
        return Path(out)

    def paper(
        self,
        out: str | Path,
        *,
        metric: str | Sequence[str] = "accuracy",
        control: str | None = None,
        algorithm: str | Sequence[str] = (),
        parts: Collection[str] = (),
        width: float | None = None,
        force: bool = False,
    ) -> list[Path]:
        """Write each table and figure of `report` as a LaTeX file to input, with its label.

        Parameters
        ----------
        out : str or Path
            The folder. A figure is a PDF there, without a title.
        metric, control, algorithm, parts, force
            As for `report`.
        width : float, default=505
            The maximum width of a table or figure in points.

        Returns
        -------
        list of Path
            The files.
        """
        from stsemi.build_report import build_single_report
        from stsemi.report.page import write_paper

        chosen = self._only(algorithm)
        view = replace(chosen._view(metric, control, parts), on_request=NOT_FOR_A_PAPER)
        report, width = build_single_report(chosen._files, view), page_width(width, wide=True)
        return write_paper(report, Path(out), width, self._inputs, force)

    def _view(
        self, metric: str | Sequence[str], control: str | None = None, parts: Collection[str] = ()
    ) -> View:
        metrics, parts = ([one] if isinstance(one, str) else list(one) for one in (metric, parts))
        return View(metrics, control, parts).of([self._files])

    def _with_metric(self, metric: str) -> ResultFiles:
        return with_metrics(self._files, self._view(metric).metric)

    def _baseline(self) -> str:
        if not (names := self._files.algorithms_using("supervised")):
            raise InputError(f"{self.name}: gains need supervised among the `algorithms`")
        return names[0]

    def __repr__(self) -> str:
        lists = ("datasets", "classifiers", "algorithms")
        names = "".join(f"\n  {key}: {', '.join(self._files.names(key))}" for key in lists)
        if self.coverage:
            names += f"\n  {self.coverage}"
        failed = f", {len(self.failed):,} failed" if len(self.failed) else ""
        fits = f"{len(self.folds):,} fits{failed}"
        return f"<Results of {self.name}: {fits}; {protocol(self._files)}{names}>"

    def _repr_html_(self) -> str:
        tables = score_tables(self._files)
        rest = [f"table() gives all {len(tables)} tables."] if len(tables) > _SHOWN_TABLES else []
        footer = Section("", rest, failures(self._files))
        return render([*tables[:_SHOWN_TABLES], footer], "html")


def read_results(folder: str | Path) -> Results:
    """Read the results that `stsemi run` or `stsemi.run` wrote.

    Parameters
    ----------
    folder : str or Path
        One experiment's folder, which holds folds.csv and manifest.json, or "league" for the
        results of the built-in methods that come with stsemi.

    Returns
    -------
    Results
    """
    from stsemi.experiment.result_folder import protected_files

    folder = result_folder(folder)
    return Results(add_published_values(read_experiment(folder)), protected_files([folder]))
