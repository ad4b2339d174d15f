"""`brishti keys`."""

from typing import Annotated

import typer

from app import terminal
from app.core.access import Caller, Role
from app.core.errors import InvalidError
from app.forecasting.stations import open_desk
from app.settings import load_settings
from app.store import keys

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
    desk = open_desk(load_settings())
    with desk.database.write() as connection:
        register = desk.view(connection).register
        ids = frozenset(register.find(each).id for each in station) if station else None
        key = keys.create(connection, Caller(name, role, ids), desk.clock())
    typer.echo(key)


@commands.command("list")
def list_keys() -> None:
    """Show every key's id, role, state, name and stations."""
    with open_desk(load_settings()).database.read() as connection:
        entries = keys.entries(connection)
    typer.echo(f"{'id':>4}  {'role':8}  {'created':10}  {'revoked':10}  name")
    for entry in entries:
        revoked = f"{entry.revoked_at:%Y-%m-%d}" if entry.revoked_at else "-"
        limit = f" ({', '.join(entry.stations)})" if entry.stations else ""
        dates = f"{entry.created_at:%Y-%m-%d}  {revoked:10}"
        typer.echo(f"{entry.id:4}  {entry.role:8}  {dates}  {entry.name}{limit}")


@commands.command()
def revoke(key_id: Annotated[int, typer.Argument(metavar="ID", help="From `keys list`.")]) -> None:
    """Stop a key from working."""
    desk = open_desk(load_settings())
    with desk.database.write() as connection:
        keys.revoke(connection, key_id, desk.clock())
    typer.echo(f"Revoked key {key_id}")
