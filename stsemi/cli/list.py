"""`stsemi list`."""

from pathlib import Path
from typing import Any

import click

from stsemi.cli.options import read_named, reading_options, with_option_names
from stsemi.imports import importing


@click.command("list")
@click.argument("what", required=False, metavar="[CONFIG | DATASET | FILE]")
@reading_options
@click.option("--groups", metavar="COLUMN", help="Rows with equal values here share a fold.")
def command(what: str | None, **reading: Any) -> None:
    """List the data sets, classifiers, algorithms and configs.

    Given a config, a data set's name or a data file, show how it is read: the classes, the kind of
    each feature, and the columns that are left out. The options apply only to a data file.

    \b
    Example:
      stsemi list
      stsemi list crx
      stsemi list examples/tickets.csv --target team
    """
    with importing():
        from stsemi.cli.describe import describe_catalog, describe_dataset, describe_plan
        from stsemi.experiment.load_config import load_config, shipped_configs
        from stsemi.experiment.plan import make_plan

    if what is None:
        click.echo(describe_catalog())
    elif what in shipped_configs() or Path(what).suffix in (".yaml", ".yml"):
        click.echo(describe_plan(make_plan(load_config(what))))
    else:
        click.echo(with_option_names(describe_dataset(what, read_named(what, reading))))
