"""`python -m benchmarks [ROW...]`, from the root of the repository."""

import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from subprocess import CalledProcessError

import click
import psutil
from tabulate import tabulate

from benchmarks.rows import ROWS

HEADERS = ["work", "measured", "against", "measured", "ratio"]


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    processor = model[1] if model else platform.processor()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    return (
        f"{processor}, {psutil.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB; "
        f"{platform.system()}, Python {platform.python_version()}, {libraries}."
    )


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(ROWS)))
@click.option(
    "--shrink",
    default=1,
    type=click.IntRange(1, 20),
    help="Divide every size by this, for a quick trial.",
)
def main(names: tuple[str, ...], shrink: int) -> None:
    """Measure the named rows (by default, all) and print a Markdown table.

    Times are CPU seconds on one thread, unless a row says otherwise.

    Use an idle machine with benchmarks/requirements.txt installed. The exit status is 1 if a row
    could not be measured.
    """
    lines, failed = [], False
    for name in names or ROWS:
        click.echo(f"measuring {name}", err=True)
        try:
            lines.extend(ROWS[name](shrink))
        except CalledProcessError as error:
            click.echo(f"{error.stderr}{name} could not be measured: {error}", err=True)
            failed = True
    click.echo(f"{hardware()}\n\n{tabulate(lines, HEADERS, tablefmt='github')}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
