"""`stsemi friedman`: which methods differ."""

from pathlib import Path
from typing import Any

import click

from stsemi.cli.options import algorithm_option, force_option, read_options, with_option
from stsemi.errors import InputError
from stsemi.experiment.metrics import METRIC_CHOICES
from stsemi.imports import importing


@click.command("friedman")
@click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option(
    "--format",
    type=click.Choice(["text", "markdown", "latex", "json"]),
    default="text",
    show_default=True,
    help="The output format. LaTeX has no preamble, and needs the booktabs package.",
)
@with_option
@algorithm_option
@click.option("--control", metavar="NAME", help="Compare each method with this one only.")
@click.option(
    "--metric",
    metavar="COLUMN",
    help=f"One of {METRIC_CHOICES}, a metric of your config, or a column of a long score file. "
    "The default is accuracy. In a wide score file, it only names the scores. A method that never "
    "gives the metric is not ranked, and time is tested over data sets only.",
)
@click.option(
    "--lower-is-better/--higher-is-better",
    default=None,
    help="Whether the lowest or the highest score is the best. A score file needs one of these, "
    "unless its scores have no name or a name such as accuracy, F1 or AUC.",
)
@click.option(
    "--alpha",
    default=0.05,
    show_default=True,
    help="The significance level.",
)
@click.option(
    "--correction",
    type=click.Choice(["holm", "finner"]),
    default="holm",
    show_default=True,
    help="The correction for multiple comparisons. Finner's finds at least as many differences "
    "as Holm's. Choose it before you see the scores.",
)
@click.option(
    "--rope",
    type=float,
    metavar="POINTS",
    help="Add a Bayesian test, in which a difference below POINTS is practically equivalent. It is "
    "in the unit of the scores: 1 for one point of accuracy, but 0.01 in a file of fractions.",
)
@click.option(
    "--blocks",
    type=click.Choice(["datasets", "folds"]),
    help="Test over the data sets, or each data set over its folds. [default: as in the config]",
)
@click.option(
    "--tie-correction/--no-tie-correction",
    default=True,
    help="Correct Friedman's statistic for ties, which published tables often do not. JSON has "
    "both values.",
)
@click.option(
    "--drop-incomplete", is_flag=True, help="Leave out a data set or fold with a missing score."
)
@click.option(
    "--include-all-labels",
    is_flag=True,
    help="Rank the all-labels reference too. It is always ranked if it is the control, or if "
    "there is only one other method.",
)
@click.option(
    "--diagrams",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write each test's rank diagram into this folder, as PDF and PNG.",
)
@click.option("--classic", is_flag=True, help="Draw Demšar's critical-difference diagram instead.")
@click.option("--titles/--no-titles", default=True, help="Give the diagrams a title and a key.")
@force_option
@click.option("--dataset-column", metavar="COLUMN", help="Score files: the data set column.")
@click.option("--method-column", metavar="COLUMN", help="Score files: the method column.")
@click.option(
    "--by", metavar="COLUMN", multiple=True, help="Score files: test each of its values separately."
)
@click.option(
    "--ignore", metavar="COLUMN", multiple=True, help="Score files: leave out this column or row."
)
@click.option(
    "--keep", metavar="COLUMN", multiple=True, help="Score files: rank this column as a method."
)
@click.option(
    "--header",
    default="yes",
    metavar="LINES",
    help="Score files: the lines of the header, such as 3 or 1-2.",
)
@click.option(
    "--separator",
    type=click.Choice([",", ";", "|", "tab", " "]),
    metavar="CHARACTER",
    help="Score files: what separates the cells: ',', ';', '|', ' ' or tab.",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="Score files: the decimal mark.")
@click.option(
    "--encoding",
    default="utf-8-sig",
    metavar="NAME",
    help="Score files: the encoding, if not UTF-8.",
)
@click.option("--sheet", metavar="NAME", help="Score files: the sheet of a workbook.")
def command(
    paths: tuple[Path, ...],
    others: tuple[str, ...],
    algorithms: tuple[str, ...],
    format: str,
    diagrams: Path | None,
    force: bool,
    classic: bool,
    titles: bool,
    **given: Any,
) -> None:
    """Rank the methods and test their differences.

    PATH is an experiment's folder, a folder of experiments, or a CSV or xlsx file of scores: wide
    (data sets by methods) or long (dataset, method, score). Each base classifier and sweep point
    is tested separately. If Wu's tables are among the results, Wu's Table 7 follows the tests.

    A missing score or an unreadable file gives exit status 2, after the other tests are printed. A
    comparison that is too small to test, or lacks the control, is skipped with a note. That gives
    exit status 2 only if nothing could be tested.

    \b
    Examples:
      stsemi friedman results/
      stsemi friedman results/mine --with league --control mine
      stsemi friedman scores.csv --control mine --diagrams figures
    """
    with importing():
        from stsemi.experiment.join import coverage_notes, left_out_notes, result_folder
        from stsemi.experiment.result_files import read_result_files
        from stsemi.papers.cells import table7
        from stsemi.papers.published import PaperRuns
        from stsemi.report.document import Section, one_line
        from stsemi.report.friedman.analysis import NamedColumns, Options
        from stsemi.report.friedman.output import sections, to_json
        from stsemi.report.friedman.sources import analyse_paths
        from stsemi.report.render import render

    named = NamedColumns(
        *(given.pop(key) for key in ("dataset_column", "method_column", "by", "ignore", "keep"))
    )
    reading = read_options(
        {key: given.pop(key) for key in ("header", "separator", "decimal", "encoding", "sheet")}
    )
    if reading.header is False:
        raise InputError("--header: a score file needs headings, so give their lines: 3, 1-2")
    options = Options(**given)
    joined = [read_result_files(result_folder(other)) for other in others]
    analysis, experiments = analyse_paths(paths, options, named, reading, joined, algorithms)
    coverage = [f"{r.name}: {text}" for r in experiments for text in coverage_notes(r)]
    left_out = [f"{r.name}: {text}" for r in experiments for text in left_out_notes(r)]
    for text in [*coverage, *left_out] if format == "json" else left_out:
        click.echo(text, err=True)
    if analysis.tests and format == "json":
        click.echo(to_json(analysis.tests), nl=False)
    elif analysis.tests:
        parts = [Section("", coverage)] if coverage else []
        parts += [part for test in analysis.tests for part in sections(test)]
        as_published = options.metric in (None, "accuracy") and not (others or algorithms)
        if as_published and (wu_table7 := table7(PaperRuns(experiments))):
            parts.append(Section("Wu's Table 7", tables=[wu_table7]))
        click.echo(render(parts, format), nl=False)
    if diagrams:
        from stsemi.experiment.result_folder import protected_files
        from stsemi.report.friedman.diagram import save_diagrams

        inputs = [*paths, *protected_files(results.folder for results in (*experiments, *joined))]
        for path in save_diagrams(analysis.tests, diagrams, inputs, force, classic, titles):
            click.echo(f"Wrote {path}", err=True)
    for reason in analysis.skipped:
        click.echo(f"Not tested: {one_line(reason)}", err=True)
    if analysis.refused:
        raise InputError("\n".join(map(one_line, analysis.refused)))
    if not analysis.tests:
        is_alone = any(len(results.names("algorithms")) == 1 for results in experiments)
        hint = "; --with adds the methods of the league, or of another result folder"
        raise InputError("nothing could be tested" + (hint if is_alone and not others else ""))
