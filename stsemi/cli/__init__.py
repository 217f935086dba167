"""The `stsemi` command. Each subcommand imports what it needs only when it runs."""

import io
import re
import sys
from importlib import import_module
from typing import Any

import click

from stsemi import __version__
from stsemi.cli.options import with_option_names
from stsemi.cli.run import DebuggedFitError
from stsemi.errors import ConfigError, InputError

_COMMANDS = ["run", "friedman", "report", "plot", "verdicts", "label", "splits", "list"]
#: How a lack of memory shows where a library is loaded or a thread is started.
_NO_MEMORY = re.compile("failed to map segment|allocate memory|can't start new thread|bad_alloc")


class _Commands(click.Group):
    """Finds each subcommand as `command` in its own module, and maps errors to exit statuses."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"stsemi.cli.{name}").command if name in _COMMANDS else None

    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows a redirected stdout has an encoding without χ, and without many users' names.
        if isinstance(sys.stdout, io.TextIOWrapper):
            encoding = None if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
        try:
            return super().main(*arguments, **options)
        except DebuggedFitError as carrier:
            error = carrier.__cause__ or carrier
        raise error  # unhandled, so that a post-mortem debugger opens the frame that raised it

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {self._worded(ctx, error)}", err=True)
            ctx.exit(2)
        except BrokenPipeError:
            raise  # click ends quietly when a pager closes
        except (MemoryError, OSError, ImportError, RuntimeError) as error:
            if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
                raise click.ClickException(
                    "out of memory. Use fewer rows or columns, or allow the command more memory."
                ) from None
            if isinstance(error, OSError):
                raise click.ClickException(self._worded(ctx, error)) from error
            raise
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)

    def _worded(self, ctx: click.Context, error: Exception) -> str:
        command = self.get_command(ctx, ctx.invoked_subcommand or "")
        return (
            str(error) if isinstance(error, ConfigError) else with_option_names(str(error), command)
        )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="stsemi")
def main() -> None:
    """Self-training semi-supervised classification: run, compare, label.

    Exit status: 0 done, 1 some work failed, 2 bad input.

    \b
    Example:
      stsemi run table3
      stsemi friedman results/table3
    """
