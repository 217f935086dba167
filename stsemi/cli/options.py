"""What several commands share: their common options, and progress messages."""

import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stsemi.errors import InputError, unknown_name

if TYPE_CHECKING:
    from stsemi.data.dataset import Dataset
    from stsemi.data.options import ReadOptions


_COLUMNS: dict[str, Any] = {"metavar": "COLUMN", "multiple": True}
_VALUES: dict[str, Any] = {"metavar": "VALUE", "multiple": True}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--target": {"metavar": "COLUMN", "help": "The column of classes: its name or position."},
    "--features": {"metavar": "NAME", "help": "The variable of features in a .mat or .npz file."},
    "--drop": _COLUMNS | {"help": "Leave this column out."},
    "--keep": _COLUMNS | {"help": "Use this column, even if it looks like an id or a leak."},
    "--nominal": _COLUMNS | {"help": "Read this column's values as categories."},
    "--missing": _VALUES | {"help": "In a feature, this value means missing."},
    "--unlabeled": _VALUES | {"help": "In the target, this value means no label."},
    "--classes": _VALUES | {"help": "In the target, this value, such as NA, is a class."},
    "--header": {
        "metavar": "yes|no|LINES",
        "help": "Whether there is a header, or which lines it is on, such as 3 or 1-2.",
    },
    "--separator": {"metavar": "CHARACTER", "help": "What separates cells, such as ';' or tab."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "--date-order": {
        "type": click.Choice(["dmy", "mdy", "ymd"]),
        "help": "The order of day, month and year in dates such as 03/04/24.",
    },
    "--encoding": {"metavar": "NAME", "help": "The file's encoding, if it is not UTF-8."},
    "--sheet": {"metavar": "NAME", "help": "The sheet to read from a workbook."},
}


def reading_options(command: Callable[..., None], without: str = "") -> Callable[..., None]:
    """Add the options. The command takes them as `**reading`, and passes that to `read_options`."""
    for name, attributes in reversed(_OPTIONS.items()):
        if name != without:
            command = click.option(name, **attributes)(command)
    return command


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Like `reading_options`, for a command that does not read .mat and .npz files."""
    return reading_options(command, without="--features")


def read_options(reading: dict[str, Any]) -> "ReadOptions":
    from stsemi.data.options import checked_options

    given = {name: value for name, value in reading.items() if value not in (None, ())}
    if (header := given.get("header")) is not None:
        answers = {"yes": True, "true": True, "no": False, "false": False}
        given["header"] = answers.get(header.lower(), header)
    return checked_options(given)


def with_option_names(message: str, command: click.Command | None = None) -> str:
    """Rewrite Python arguments in a message as options of `command`, or of the current command.

    `out` becomes --out, `force=True` becomes --force, and `audit=50` becomes --audit 50.
    """
    command = command or click.get_current_context().command
    commands = [command, *getattr(command, "commands", {}).values()]
    options = {name for each in commands for parameter in each.params for name in parameter.opts}

    def as_option(argument: re.Match[str]) -> str:
        option = "--" + argument[1].replace("_", "-")
        if option not in options:
            return argument[0]
        return option if argument[2] in (None, "True") else f"{option} {argument[2]}"

    return re.sub(r'`(\w+)(?:="?(\w+)"?)?`', as_option, message)


def read_named(name: str, reading: dict[str, Any], seed: int = 0) -> "Dataset":
    """A catalog data set, or a file read with the command's options."""
    from stsemi.data.catalog import NAMES, load_dataset
    from stsemi.data.read import read_dataset

    path, options = Path(name), read_options(reading)
    if name in NAMES and not path.is_file():
        if given := sorted(options.model_fields_set):
            raise InputError(f"--{given[0]} is for files, and {name} is a shipped data set")
        return load_dataset(name, seed)
    if path.exists() or path.suffix:
        return read_dataset(path, options)
    raise InputError(f"there is no such file, and it is an {unknown_name('data set', name, NAMES)}")


with_option = click.option(
    "--with",
    "others",
    metavar="league|FOLDER",
    multiple=True,
    help="Add the methods of the league (the stored benchmark), or of a result folder with the "
    "same splits. May be repeated.",
)
algorithm_option = click.option(
    "--algorithm",
    "algorithms",
    metavar="NAME",
    multiple=True,
    help="Compare only these methods, in this order. May be repeated.",
)
force_option = click.option(
    "--force",
    is_flag=True,
    help="Also replace files that are not this command's own output. An input is never replaced.",
)


_LINE_SECONDS = 2


class _ProgressLines(logging.Handler):
    """Shows the latest progress message every few seconds, so a quick job stays quiet."""

    def __init__(self) -> None:
        super().__init__()
        self._last_line = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() - self._last_line >= _LINE_SECONDS:
            self._last_line = time.monotonic()
            click.echo(record.getMessage(), err=True)


@contextmanager
def showing_progress(package: str = "stsemi") -> Iterator[None]:
    log, handler = logging.getLogger(package), _ProgressLines()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
