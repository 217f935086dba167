"""`stsemi report`: one page on one experiment, or on all under a folder."""

from pathlib import Path

import click

from stsemi.cli.options import algorithm_option, force_option, showing_progress, with_option
from stsemi.errors import InputError
from stsemi.experiment.metrics import METRIC_CHOICES
from stsemi.imports import importing
from stsemi.report import PARTS


@click.command("report")
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="The file to write, or the folder for a paper.  [default: PATH/report.html or "
    "PATH/paper; other formats go to stdout]",
)
@click.option(
    "--metric",
    "metrics",
    default=["accuracy"],
    multiple=True,
    help=f"One of {METRIC_CHOICES}, or a metric of your config. The default is accuracy. "
    "If repeated, the score tables show the metrics side by side, and all else shows the first.",
)
@with_option
@algorithm_option
@click.option(
    "--control",
    metavar="NAME",
    help="Mark the scores that differ significantly from this method's.",
)
@click.option(
    "--format",
    type=click.Choice(["html", "text", "markdown", "latex", "paper"]),
    default="html",
    show_default=True,
    help="The format paper is a folder with a LaTeX file for each table and figure. Only html and "
    "paper have figures.",
)
@click.option(
    "--width",
    type=float,
    metavar="POINTS",
    help="The text width of your LaTeX document.  [default: 505 for a paper or with --control, "
    "else 345]",
)
@click.option("--titles/--no-titles", default=True, help="Give the page's figures a title.")
@click.option(
    "--part",
    "parts",
    type=click.Choice(PARTS),
    multiple=True,
    help="Include only this part. May be repeated.",
)
@force_option
def command(
    path: Path,
    out: Path | None,
    metrics: tuple[str, ...],
    others: tuple[str, ...],
    algorithms: tuple[str, ...],
    control: str | None,
    format: str,
    width: float | None,
    titles: bool,
    parts: tuple[str, ...],
    force: bool,
) -> None:
    """Write one offline HTML page on the experiments at or under PATH.

    The page has the findings, tables, tests, figures, fit times and settings. The figures of
    NAME.html are also saved as PDF and PNG in the folder NAME-figures. Files of an earlier report
    are not removed.

    In LaTeX, a character that pdflatex cannot typeset appears as its code point, such as [U+4E2D].

    If an experiment cannot be read, the rest is still written, and the exit status is 1.

    \b
    Examples:
      stsemi report results/table3
      stsemi report results/liu-table1 --format markdown --part gains
      stsemi report results/mine --with league --algorithm st-dp --algorithm mine
      stsemi report results --control mine --format paper --out paper/generated
    """
    with importing():
        from stsemi.build_report import build_report
        from stsemi.experiment.join import result_folder
        from stsemi.experiment.result_files import find_results, read_result_files
        from stsemi.experiment.result_folder import protected_files
        from stsemi.files import check_outputs, write_text
        from stsemi.report.document import one_line
        from stsemi.report.latex import document
        from stsemi.report.page import report_text, write_page, write_paper
        from stsemi.report.wording import NOT_FOR_A_PAPER, View, page_width

    view = View(metrics, control, parts, on_request=NOT_FOR_A_PAPER if format == "paper" else ())
    width = page_width(width, wide=format == "paper" or control is not None)
    if format in ("html", "paper"):
        out = out or path / ("paper" if format == "paper" else "report.html")
    folders = list(map(result_folder, others))
    inputs = protected_files([*find_results(path), *folders])
    outputs = [out] if out and format != "paper" else []
    writer = check_outputs(outputs, inputs, writer="report", force=force)
    click.get_current_context().with_resource(showing_progress("stsemi.report.progress"))
    report = build_report(path, view, list(map(read_result_files, folders)), algorithms)
    for problem in report.problems:
        click.echo(f"Left out: {one_line(problem)}", err=True)
    if out and format == "paper":
        click.echo("\n".join(map(str, write_paper(report, out, width, inputs, force))))
    elif out and format == "html":
        if figures := write_page(report, out, inputs, force, titles):
            click.echo(f"The figures are also in {figures[0].parent}", err=True)
        click.echo(out)
    elif not (text := report_text(report, format, width)):
        raise InputError(f"{path}: these results give no table for --part {' or '.join(parts)}")
    elif out:
        write_text(out, document(text, width) if format == "latex" else text, writer)
    else:
        click.echo(text, nl=False)
    if report.problems:
        raise SystemExit(1)
