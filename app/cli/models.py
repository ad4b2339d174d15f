"""`brishti models`."""

from pathlib import Path
from typing import Annotated

import typer

from app import terminal
from app.core.errors import BundleError
from app.forecasting import bundles
from app.forecasting.desk import Desk
from app.settings import load_settings

commands = terminal.command_line("Install, activate and roll back bundles, even while serving.")

Force = Annotated[
    bool, typer.Option("--force", help="Activate it even if it does not match the stations.")
]


@commands.command()
def install(
    folder: Annotated[Path, typer.Argument(help="A bundle, as `brishti-train fit` writes it.")],
    now: Annotated[bool, typer.Option("--activate", help="Serve it too.")] = False,
    force: Force = False,
) -> None:
    """Check a bundle, and copy it into the home folder."""
    version = _desk().shelf.install(folder)
    typer.echo(f"Installed {version}")
    if now:
        activate(version, force)


@commands.command()
def activate(
    version: Annotated[str, typer.Argument(help="From `models list`.")], force: Force = False
) -> None:
    """Serve an installed bundle, or `shipped`."""
    bundles.activate(_desk(), version, force=force)
    typer.echo(f"Activated {version}")


@commands.command()
def rollback() -> None:
    """Return to the bundle that was active before. Repeat it to go further back."""
    typer.echo(f"Rolled back to {bundles.roll_back(_desk())}")


@commands.command("list")
def list_bundles() -> None:
    """Show the installed bundles. A star marks the active one."""
    desk = _desk()
    with desk.database.read() as connection:
        active = desk.active_version(connection)
    for version in (installed := desk.shelf.versions()):
        try:
            manifest = desk.shelf.load(version).manifest
            about = (
                f"{manifest.version}, fitted to {manifest.validated.last}, "
                f"{len(manifest.stations)} stations: {', '.join(manifest.members)}"
            )
        except BundleError as error:
            about = str(error)
        typer.echo(f"{'*' if version == active else ' '} {version:16} {about}")
    if active not in installed:
        typer.echo(f"* {active:16} is not installed in this home folder")
    if desk.settings.models:
        typer.echo(f"BRISHTI_MODELS is set, so the service uses {desk.settings.models} instead")


def _desk() -> Desk:
    """Not `open_desk`, which needs the active bundle: these commands must replace a lost one."""
    desk = Desk(load_settings())
    desk.database.migrate()
    return desk
