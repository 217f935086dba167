"""`stsemi label`."""

import json
import re
import shlex
from dataclasses import fields
from itertools import count
from pathlib import Path
from typing import Any

import click

from stsemi.cli.log import showing_progress
from stsemi.cli.reading import in_options, read_options, reading_options
from stsemi.cli.writing import force_option


@click.command("label")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The copy to write. Its ending can ask for csv, tsv, xlsx or parquet.",
)
@force_option
@click.option(
    "--learn-from",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Learn from this file's labels too. The file to fill may then lack the target.",
)
@click.option(
    "--audit",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Leave N random rows for you to label. The next run's estimate rests on them.",
)
@click.option(
    "--balanced", is_flag=True, help="Find more of the rare classes, at a cost in accuracy."
)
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
    help="Leave the N rows most worth labeling for you to label.",
)
@click.option(
    "--text-model",
    metavar="NAME|DIR",
    help="A pretrained sentence model, such as Xenova/all-MiniLM-L6-v2, which is downloaded.",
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
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="Of the summary.",
)
@reading_options
def command(
    file: Path, out: Path, force: bool, learn_from: Path | None, output_format: str, **given: Any
) -> None:
    """Fill in a table's blank labels, and say how far to trust them.

    FILE is CSV, TSV, xlsx or Parquet, with --target naming the column to fill in, or KEEL or ARFF.
    The output is a copy of it with three more columns: <target>_source, <target>_confidence and
    <target>_guess. Type labels into it, and label that file again. Options that take a COLUMN or a
    VALUE can be repeated, except --target.

    \b
    Example:
      stsemi label examples/tumours.csv --target diagnosis --out labeled.csv --audit 50
    """
    from stsemi.labeling.label_file import label_file
    from stsemi.labeling.settings import Settings
    from stsemi.labeling.summary import summarize

    settings = Settings(**{field.name: given.pop(field.name) for field in fields(Settings)})
    options = read_options(given)
    with showing_progress():
        report = label_file(
            file, out, options, settings, learn_from=learn_from, force=force, note=_note
        )
    report["commands"] = _next_commands(out, report)
    click.echo(
        json.dumps(report, indent=2) if output_format == "json" else in_options(summarize(report))
    )
    click.echo(f"Wrote {out}", err=True)


def _note(line: str) -> None:
    click.echo(in_options(line), err=True)


def _next_commands(out: Path, report: dict[str, Any]) -> dict[str, str]:
    """The commands that draw the audit that is needed, and that read the labels asked for."""
    stem, dot, suffixes = out.name.partition(".")
    stem = re.sub(r"-[2-9]$", "", stem)
    names = (out.with_name(f"{stem}-{number}{dot}{suffixes}") for number in count(2))
    free = next(name for name in names if not name.exists())
    changes: dict[str, Any] = {"file": out, "out": free, "audit": 0, "suggest": 0, "force": False}
    if report["converted"]:
        changes["target"] = click.get_current_context().params["target"] or report["target"]
    if report["converted"] == ".tsv":
        changes["separator"] = None
    audit, again = report["audit"], _retyped(**changes)
    if audit["needed"]:
        return {"audit": _retyped(audit=audit["needed"], force=False), "again": again}
    return {"again": again} if audit["waiting"] or report["suggested"] else {}


def _retyped(**changes: Any) -> str:
    """The running command with some parameters changed."""
    context = click.get_current_context()
    values = context.params | changes
    words = ["stsemi", "label", str(values["file"])]
    for option in context.command.params:
        value = values[str(option.name)]
        if isinstance(option, click.Option) and value not in (None, False, option.default):
            for one in value if option.multiple else [value]:
                words += option.opts[:1] if option.is_flag else [option.opts[0], str(one)]
    return shlex.join(words)
