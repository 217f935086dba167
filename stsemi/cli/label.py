"""`stsemi label`."""

import math
from pathlib import Path
from typing import Any

import click

from stsemi.cli.log import showing_progress
from stsemi.cli.reading import in_options, read_options, reading_options
from stsemi.errors import InputError


@click.command("label")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The copy to write.")
@click.option("--force", is_flag=True, help="Replace an existing output file.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Leave rows with a lower confidence blank.",
)
@click.option(
    "--suggest",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Also list the N rows most worth labeling next.",
)
@click.option("--algorithm", default="auto", show_default=True, help="One from `stsemi list`.")
@click.option(
    "--classifier", help="The algorithm's base classifier.  [default: nearest neighbours]"
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="For every random draw.",
)
@reading_options
def command(
    file: Path,
    out: Path,
    force: bool,
    min_confidence: float,
    suggest: int,
    algorithm: str,
    classifier: str | None,
    seed: int,
    **reading: Any,
) -> None:
    """Fill in a table's blank labels, and say how far to trust them.

    FILE is CSV, TSV or xlsx, with --target naming the column to fill in, or KEEL or ARFF. The
    output is a copy of it with two more columns, <target>_source and <target>_confidence. Options
    that take a COLUMN or a VALUE can be repeated, except --target.

    \b
    Example:
      stsemi label examples/tumours.csv --target diagnosis --out labeled.csv
    """
    from stsemi.labeling.label_file import label_file

    if math.isnan(min_confidence):
        raise InputError("--min-confidence must be a number from 0 to 1")
    options = read_options(reading)
    try:
        with showing_progress():
            summary = label_file(
                file,
                out,
                options,
                algorithm=algorithm,
                classifier=classifier,
                seed=seed,
                min_confidence=min_confidence,
                suggest=suggest,
                force=force,
                note=lambda line: click.echo(in_options(line), err=True),
            )
    except InputError as error:
        raise InputError(in_options(str(error))) from None
    click.echo(summary)
    click.echo(f"Wrote {out}", err=True)
