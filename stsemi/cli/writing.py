"""The option of every command that writes files."""

import click

force_option = click.option(
    "--force",
    is_flag=True,
    help="Also replace files that are not this command's own output. An input is never replaced.",
)
