"""The command `stsemi label`: its options, and the next commands that its summary recommends."""

import json
import re
import shlex
from dataclasses import fields
from itertools import count
from pathlib import Path
from typing import Any

import click

from stsemi.cli.options import (
    force_option,
    read_options,
    showing_progress,
    table_options,
    with_option_names,
)
from stsemi.imports import importing


@click.command("label")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The labeled copy to write. End it in .csv, .tsv, .xlsx or .parquet to change format.",
)
@force_option
@click.option(
    "--learn-from",
    type=click.Path(path_type=Path),
    metavar="OTHER",
    help="Also learn from the labels in this file. Columns are matched by name, and FILE then "
    "needs no target column.",
)
@click.option(
    "--sampling",
    type=click.Choice(["unknown", "random"]),
    default="unknown",
    show_default=True,
    help="How the labeled rows were chosen. Say random only if they were drawn at random from the "
    "whole table. Then even a weak model gets an accuracy estimate.",
)
@click.option(
    "--audit",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Leave N random rows for you to label. The next run measures its accuracy on them. This "
    "also draws the first sample of a table that has no labels, or labels of only one class.",
)
@click.option(
    "--balanced",
    is_flag=True,
    help="Aim at balanced accuracy: find more of the rare classes, at a cost in accuracy. Only "
    "for auto.",
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Leave a row blank if its confidence is below P. The estimate is for the filled rows.",
)
@click.option(
    "--suggest",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Leave N rows for you to label, at most 1,000: those that would help the model most. Any "
    "that you skip are predicted next time.",
)
@click.option(
    "--text-model",
    metavar="NAME|DIR",
    help="A pretrained sentence model for text columns: a folder, or a name to download, such as "
    "Xenova/all-MiniLM-L6-v2. A folder needs tokenizer.json and onnx/model.onnx. Only for auto.",
)
@click.option(
    "--algorithm",
    default="auto",
    show_default=True,
    metavar="NAME",
    help="An algorithm from `stsemi list`, except all-labels. The confidence comes from auto.",
)
@click.option(
    "--classifier",
    metavar="NAME",
    help="The base classifier of an --algorithm that takes one, such as knn, svm or cart.  "
    "[default: nearest neighbors]",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    metavar="N",
    help="The seed of all random choices.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="The format of the summary. For the JSON keys, see stsemi.Labeled in the API reference.",
)
@table_options
def command(
    file: Path, out: Path, force: bool, learn_from: Path | None, output_format: str, **given: Any
) -> None:
    """Fill in a table's blank labels, and say how far to trust them.

    FILE is a CSV, TSV, xlsx, Parquet, KEEL or ARFF file, or a folder of Parquet files. It is never
    changed. --target names the column to fill in; KEEL and ARFF files do not need it.

    The output is a copy with three more columns: <target>_source, <target>_confidence and
    <target>_guess. You can add or correct labels in the copy, and label it again.

    The summary goes to stdout, and notes and progress go to stderr. If an interval in its table is
    over 50 points wide, only the two ends are shown.

    Options that take a COLUMN or a VALUE can be repeated, except --target.

    \b
    Example:
      stsemi label examples/tumours.csv --target diagnosis --out labeled.csv
    """
    with importing():
        from stsemi.labeling.pipeline import label_table
        from stsemi.labeling.report import Settings
        from stsemi.labeling.summary import summarize
        from stsemi.labeling.write import OutputFile

    settings = Settings(**{field.name: given.pop(field.name) for field in fields(Settings)})
    options = read_options(given)
    output = OutputFile(out, file, learn_from, options, force)
    with showing_progress():
        _, report, _ = label_table(file, learn_from, options, settings, _note, output)
    report["commands"] = _next_commands(out, report)
    click.echo(
        json.dumps(report, indent=2)
        if output_format == "json"
        else with_option_names(summarize(report))
    )
    click.echo(f"Wrote {out}", err=True)


def _note(line: str) -> None:
    click.echo(with_option_names(line), err=True)


def _next_commands(out: Path, report: dict[str, Any]) -> dict[str, str]:
    """The commands that the summary recommends, by their keys in the report."""
    commands, audit = {}, report["audit"]
    # These two replace the output. Without --force, they never replace one that the user edited.
    if report["withheld_code"] == "unknown_shares":
        commands["random"] = _command_with(sampling="random", force=False)
    if audit["needed"]:
        commands["audit"] = _command_with(audit=audit["needed"], force=False)
    if audit["needed"] or audit["waiting"] or report["suggested"]:
        commands["again"] = _command_for_output(out, report)
    return commands


def _command_for_output(out: Path, report: dict[str, Any]) -> str:
    """The command that labels `out` again, and writes to a file that does not exist yet."""
    stem, dot, suffixes = out.name.partition(".")
    stem = re.sub(r"-[2-9]$", "", stem)
    names = (out.with_name(f"{stem}-{number}{dot}{suffixes}") for number in count(2))
    free = next(name for name in names if not name.exists())
    changes: dict[str, Any] = {"file": out, "out": free, "audit": 0, "suggest": 0, "force": False}
    if report["converted"]:
        changes["target"] = click.get_current_context().params["target"] or report["target"]
    if report["converted"] == ".tsv":
        changes["separator"] = None
    return _command_with(**changes)


def _command_with(**changes: Any) -> str:
    """The running command with some parameters changed."""
    context = click.get_current_context()
    values = context.params | changes
    file = str(values["file"])
    words = ["stsemi", "label", f"./{file}" if file.startswith("-") else file]
    for option in context.command.params:
        value = values[str(option.name)]
        if isinstance(option, click.Option) and value not in (None, False, option.default):
            for one in value if option.multiple else [value]:
                words += option.opts[:1] if option.is_flag else [option.opts[0], str(one)]
    return shlex.join(words)
