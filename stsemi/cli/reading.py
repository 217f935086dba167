"""The options that say how to read a data file, for every command that takes one."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stsemi.errors import InputError, unknown_name

if TYPE_CHECKING:
    from stsemi.data.dataset import Dataset
    from stsemi.data.options import ReadOptions

_COLUMNS: dict[str, Any] = {"metavar": "COLUMN", "multiple": True}
_VALUES: dict[str, Any] = {"metavar": "VALUE", "multiple": True}
_OPTIONS = [
    click.option("--target", metavar="COLUMN", help="The classes' column: its name or position."),
    click.option("--features", metavar="NAME", help="Their variable in a .mat or .npz file."),
    click.option("--drop", **_COLUMNS, help="Leave this column out."),
    click.option("--keep", **_COLUMNS, help="Use this column, even if it looks like an id."),
    click.option("--nominal", **_COLUMNS, help="Read this column's values as categories."),
    click.option("--missing", **_VALUES, help="In a feature, this value means missing."),
    click.option("--unlabeled", **_VALUES, help="In the target, this value means no label."),
    click.option("--classes", **_VALUES, help="In the target, this value, such as NA, is a class."),
    click.option("--header", metavar="yes|no|LINES", help="Is there one? Or its lines: 3, 1-2."),
    click.option("--separator", metavar="CHARACTER", help="Between cells, such as ';' or tab."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Day or month first?"),
    click.option("--encoding", metavar="NAME", help="The file's encoding, if not UTF-8."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
]


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options. The command takes them as `**reading`, and passes that to `read_options`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_options(reading: dict[str, Any]) -> "ReadOptions":
    from stsemi.data.options import checked_options

    given = {name: value for name, value in reading.items() if value not in (None, ())}
    if (header := given.get("header")) is not None:
        answers = {"yes": True, "true": True, "no": False, "false": False}
        given["header"] = answers.get(header.lower(), header)
    return checked_options(given)


def in_options(message: str, command: click.Command | None = None) -> str:
    """Show the library's `out` or `force=True` as the options of `command`, or the current one."""
    command = command or click.get_current_context().command
    commands = [command, *getattr(command, "commands", {}).values()]
    options = {name for each in commands for parameter in each.params for name in parameter.opts}

    def as_option(argument: re.Match[str]) -> str:
        option = "--" + argument[1].replace("_", "-")
        return option if option in options else argument[0]

    return re.sub(r"`(\w+)(?:=True)?`", as_option, message)


def read_named(name: str, reading: dict[str, Any], seed: int = 0) -> "Dataset":
    """A catalog data set, or a file read with the command's options."""
    from stsemi.data.catalog import NAMES, load_dataset
    from stsemi.data.read import read_dataset

    path, options = Path(name), read_options(reading)
    if name in NAMES and not path.is_file():
        if given := sorted(options.model_fields_set):
            raise InputError(f"--{given[0]} is for files, and {name} is a shipped data set")
        dataset = load_dataset(name, seed)
    elif path.exists() or path.suffix:
        dataset = read_dataset(path, options)
    else:
        raise InputError(
            f"there is no such file, and it is an {unknown_name('data set', name, NAMES)}"
        )
    return dataset
