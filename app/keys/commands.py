"""The `brishti keys` commands."""

from typing import Annotated

import typer

from app import terminal
from app.errors import InvalidError
from app.keys import queries
from app.keys.access import Caller, Role
from app.places.register import open_runtime
from app.platform.settings import load_settings

commands = terminal.command_line("Create, list and revoke API keys.")


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. Shown beside each value it sends.")],
    role: Annotated[Role, typer.Option(help="Each role may do all that the one before may.")],
    station: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An observer's station. Repeatable.")
    ] = None,
    all_stations: Annotated[
        bool, typer.Option("--all-stations", help="Let an observer report for any station.")
    ] = False,
) -> None:
    """Print a new key. Only its hash is kept."""
    if not name.strip() or not name.isprintable():
        raise InvalidError("the key's name must be printable text")
    if role is not Role.OBSERVER and (station or all_stations):
        raise InvalidError("only an observer's key is limited to stations")
    if role is Role.OBSERVER and bool(station) == all_stations:
        raise InvalidError("an observer needs either --station or --all-stations")
    runtime = open_runtime(load_settings())
    with runtime.database.write() as connection:
        register = runtime.view(connection).register
        ids = frozenset(register.find(each).id for each in station) if station else None
        key = queries.create(connection, Caller(name, role, ids), runtime.clock())
    typer.echo(key)


@commands.command("list")
def list_keys() -> None:
    """Show every key's id, role, state, name and stations."""
    with open_runtime(load_settings()).database.read() as connection:
        entries = queries.entries(connection)
    typer.echo(f"{'id':>4}  {'role':8}  {'created':10}  {'revoked':10}  name")
    for entry in entries:
        revoked = f"{entry.revoked_at:%Y-%m-%d}" if entry.revoked_at else "-"
        limit = f" ({', '.join(entry.stations)})" if entry.stations else ""
        dates = f"{entry.created_at:%Y-%m-%d}  {revoked:10}"
        typer.echo(f"{entry.id:4}  {entry.role:8}  {dates}  {entry.name}{limit}")


@commands.command()
def revoke(key_id: Annotated[int, typer.Argument(metavar="ID", help="From `keys list`.")]) -> None:
    """Stop a key from working."""
    runtime = open_runtime(load_settings())
    with runtime.database.write() as connection:
        queries.revoke(connection, key_id, runtime.clock())
    typer.echo(f"Revoked key {key_id}")
