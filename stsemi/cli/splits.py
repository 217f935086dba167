"""`stsemi splits`: export a config's data and splits."""

from pathlib import Path

import click

from stsemi.cli.options import force_option
from stsemi.imports import importing


@click.command("splits")
@click.argument("config")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the CSV files.",
)
@force_option
def command(config: str, out: Path, force: bool) -> None:
    """Export a config's data and splits as CSV.

    Use it to run a method in MATLAB or R on the same splits. Rows are numbered from 1, and their
    values are not imputed or scaled. The rows that noise changes are in a separate file.

    \b
    Example:
      stsemi splits table5 --out splits
    """
    with importing():
        from stsemi.experiment.export_splits import export_splits
        from stsemi.experiment.load_config import load_config
        from stsemi.experiment.plan import make_plan

    for path in export_splits(make_plan(load_config(config)), out, force):
        click.echo(path)
