"""The `brishti models` commands."""

from pathlib import Path
from typing import Annotated

import typer

from app import terminal
from app.errors import BundleError
from app.models import activation
from app.platform.settings import load_settings
from app.runtime import Runtime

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
    version = _runtime().bundles.install(folder)
    typer.echo(f"Installed {version}")
    if now:
        activate(version, force)


@commands.command()
def activate(
    version: Annotated[str, typer.Argument(help="From `models list`.")], force: Force = False
) -> None:
    """Serve an installed bundle, or `shipped`."""
    activation.activate(_runtime(), version, force=force)
    typer.echo(f"Activated {version}")


@commands.command()
def rollback() -> None:
    """Return to the bundle that was active before. Repeat it to go further back."""
    typer.echo(f"Rolled back to {activation.roll_back(_runtime())}")


@commands.command("list")
def list_bundles() -> None:
    """Show the installed bundles. A star marks the active one."""
    runtime = _runtime()
    with runtime.database.read() as connection:
        active = runtime.active_version(connection)
    for version in (installed := runtime.bundles.versions()):
        try:
            manifest = runtime.bundles.load(version).manifest
            about = (
                f"{manifest.version}, fitted to {manifest.validated.last}, "
                f"{len(manifest.stations)} stations: {', '.join(manifest.members)}"
            )
        except BundleError as error:
            about = str(error)
        typer.echo(f"{'*' if version == active else ' '} {version:16} {about}")
    if active not in installed:
        typer.echo(f"* {active:16} is not installed in this home folder")
    if runtime.settings.models:
        typer.echo(f"BRISHTI_MODELS is set, so the service uses {runtime.settings.models} instead")


def _runtime() -> Runtime:
    """Open a runtime without loading the active bundle, so that a lost one can be replaced.

    `open_runtime` would need that bundle.
    """
    runtime = Runtime(load_settings())
    runtime.database.migrate()
    return runtime
