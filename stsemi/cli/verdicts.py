"""`stsemi verdicts`: which of the papers' numbers and claims the results confirm."""

from pathlib import Path

import click

from stsemi.cli.options import force_option
from stsemi.errors import InputError
from stsemi.imports import importing


@click.command("verdicts")
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write verdicts.md, cells.csv, claims.csv, table7.md and table7.tex into this folder.",
)
@force_option
def command(path: Path, out: Path | None, force: bool) -> None:
    """Check the two papers' published numbers and claims against the results.

    The results under PATH are recognized by the names of the shipped configs. A missing experiment
    is listed as having no results.

    \b
    Example:
      stsemi verdicts results --out build/verdicts
    """
    with importing():
        from stsemi.experiment.result_files import find_results, read_result_files
        from stsemi.experiment.result_folder import protected_files
        from stsemi.files import check_outputs
        from stsemi.papers.published import CONFIGS, PaperRuns
        from stsemi.papers.verdicts import Assessment, summary, verdict_paths, write_verdicts
        from stsemi.report.render import render

    folders, outputs = find_results(path), verdict_paths(out) if out else []
    writer = check_outputs(outputs, protected_files(folders), writer="verdicts", force=force)
    runs = PaperRuns(map(read_result_files, folders))
    for results in runs.ignored:
        used = runs.results.get(results.name)
        reason = f"{used.folder} is used instead" if used else "its protocol is not the paper's"
        click.echo(f"Not used as {results.name}: {results.folder}; {reason}.", err=True)
    if not runs.results:
        raise InputError(f"{path}: no results of the papers' configs ({', '.join(CONFIGS)})")
    assessment = Assessment(runs)
    click.echo(render([summary(assessment)], "text"), nl=False)
    if out:
        write_verdicts(assessment, out, writer)
        click.echo(f"Wrote the verdicts in full to {out}", err=True)
