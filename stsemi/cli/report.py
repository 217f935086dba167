"""`stsemi report`: one page on one experiment, or on all under a folder."""

from pathlib import Path

import click

from stsemi.cli.log import showing_progress
from stsemi.cli.writing import force_option
from stsemi.errors import InputError
from stsemi.imports import importing
from stsemi.report import PARTS


@click.command("report")
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: PATH/report.html; other formats go to stdout]",
)
@click.option(
    "--metric",
    default="accuracy",
    show_default=True,
    help="accuracy, balanced_accuracy, macro_f1, kappa, transductive_accuracy or pseudo_labeled.",
)
@click.option(
    "--format",
    type=click.Choice(["html", "text", "markdown", "latex"]),
    default="html",
    show_default=True,
    help="Only html has the figures.",
)
@click.option(
    "--part",
    "parts",
    type=click.Choice(PARTS),
    multiple=True,
    help="Give only this part. May be repeated.",
)
@force_option
def command(
    path: Path, out: Path | None, metric: str, format: str, parts: tuple[str, ...], force: bool
) -> None:
    """Write one offline HTML page on the experiments at or under PATH.

    It has the tables, tests, figures, gains over supervised learning, fit times and provenance.
    The figures are also saved as PDF and PNG, in a folder beside the page.

    \b
    Example:
      stsemi report results/table3
      stsemi report results/league --format markdown --part gains
    """
    with importing():
        from stsemi.experiment.folder import files_behind
        from stsemi.experiment.results import METRICS, find_results
        from stsemi.files import check_outputs, write_text
        from stsemi.gather import gather
        from stsemi.report.formats.latex import document
        from stsemi.report.markup import one_line
        from stsemi.report.page.html import write_page
        from stsemi.report.page.outline import report_text
        from stsemi.report.wording import check_choice

    check_choice("metric", metric, METRICS)
    if format == "html":
        out = out or path / "report.html"
    inputs = files_behind(find_results(path))
    check_outputs([out] if out else [], inputs, force=force)
    click.get_current_context().with_resource(showing_progress("stsemi.report.page"))
    report = gather(path, metric, parts or PARTS)
    for problem in report.problems:
        click.echo(f"Left out: {one_line(problem)}", err=True)
    if out and format == "html":
        if figures := write_page(report, out, inputs, force):
            click.echo(f"The figures are also in {figures[0].parent}", err=True)
        click.echo(out)
    elif not (text := report_text(report, format)):
        raise InputError(f"{path}: these results give no table for --part {' or '.join(parts)}")
    elif out:
        write_text(out, document(text) if format == "latex" else text)
    else:
        click.echo(text, nl=False)
    if report.problems:
        raise SystemExit(1)
