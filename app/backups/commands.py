"""The `brishti backup` and `brishti restore` commands."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from app import terminal
from app.backups import copies
from app.platform.settings import load_settings

_BAR = partial(terminal.progress, doing="Copying")


def backup(file: Annotated[Path, typer.Argument(help="A new file. Keep it secret.")]) -> None:
    """Copy the store and its installed bundles to one file, while the service runs."""
    typer.echo(f"Wrote {file}, with {copies.back_up(load_settings(), file, _BAR):,} values.")


def restore(
    file: Annotated[Path, typer.Argument(help="A backup, or a SQLite store.")],
    replace: Annotated[bool, typer.Option("--replace", help="Erase what the store holds.")] = False,
) -> None:
    """Fill the store from a backup, all or nothing. It may be of the other kind of database."""
    typer.echo(f"Restored {copies.restore(load_settings(), file, _BAR, replace=replace):,} values.")
