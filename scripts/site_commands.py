"""A MkDocs hook that writes the command-line reference from the commands' help texts."""

import html
import inspect
from collections.abc import Iterator
from textwrap import dedent
from typing import Any

import click

from stsemi.cli import main

MARKER = "<!-- The help of each command is inserted here. -->"


def on_page_markdown(markdown: str, **_: Any) -> str:
    if MARKER not in markdown:
        return markdown
    context = click.Context(main, info_name="stsemi", **main.context_settings)
    return markdown.replace(MARKER, "\n\n".join(_subcommands(context, level=2)))


def _subcommands(parent: click.Context, level: int) -> Iterator[str]:
    group = parent.command
    if not isinstance(group, click.Group):
        return
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, info_name=name, **command.context_settings)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        yield f"{'#' * level} {context.command_path}"
        yield f"```text\n{usage}\n```"
        yield from map(_paragraph, inspect.cleandoc(command.help).split("\n\n"))
        yield from _options(context)
        yield from _subcommands(context, level + 1)


def _paragraph(text: str) -> str:
    if text.startswith("\b"):  # click's mark for preformatted text: a title, then commands
        _, title, commands = text.split("\n", 2)
        return f"{title}\n\n```bash\n{dedent(commands)}\n```"
    return _prose(text)


def _prose(text: str) -> str:
    """Escape what a help text means literally, such as <target>, and keep its `code`."""
    parts = text.split("`")
    parts[::2] = [html.escape(part, quote=False) for part in parts[::2]]
    return "`".join(parts)


def _options(context: click.Context) -> Iterator[str]:
    for parameter in context.command.params:
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            names, meaning = record
            yield f"`{names}`\n:   {_prose(meaning)}"
