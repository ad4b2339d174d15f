"""Changing the station register."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from app.core.errors import ConflictError, FieldError
from app.core.raindays import Clock, system_clock
from app.core.stations import Register, Station
from app.forecasting.desk import Desk
from app.inference.bundle import Bundle
from app.readers.register import read_register
from app.settings import Settings
from app.store import jobs, stations
from app.store.database import Connection

# The largest network that has been measured. Memory grows in proportion to it.
MAX_STATIONS = 10_000


def open_desk(settings: Settings, clock: Clock = system_clock, *, simulated: bool = False) -> Desk:
    """A desk whose store is migrated and holds the bundle's stations."""
    desk = Desk(settings, clock, simulated=simulated)
    desk.database.migrate()
    with desk.database.read() as connection:
        bundle = desk.bundle(connection)
        absent = _absent(stations.load(connection), bundle)
    if absent:
        with desk.database.write() as connection:
            add_bundle_stations(connection, bundle)
    return desk


def add_bundle_stations(connection: Connection, bundle: Bundle) -> None:
    known = stations.load(connection)
    _save(connection, known, _absent(known, bundle))


def _absent(known: Register, bundle: Bundle) -> list[Station]:
    """A station that the user has registered under any of a trained one's names stands for it."""
    return [s for s in bundle.manifest.stations if not any(map(known.get, s.names))]


def add_station(desk: Desk, station: Station) -> None:
    with desk.database.write() as connection:
        known = stations.load(connection)
        if holder := known.get(station.id):
            raise ConflictError(f"id: {station.id!r} already names the station {holder.id}")
        _save(connection, known, [station])


def change_station(desk: Desk, name: str, changes: Mapping[str, Any]) -> Station:
    with desk.database.write() as connection:
        known = stations.load(connection)
        stored = known.find(name)
        try:
            station = Station.model_validate({**stored.model_dump(), **changes})
        except ValidationError as error:
            raise FieldError.of(error) from error
        if station.id != stored.id:
            raise FieldError.at("id", "cannot be changed; add an alias instead")
        _save(connection, known, [station])
    return station


class RegisterChanges(NamedTuple):
    added: list[Station]
    updated: list[tuple[Station, Station]]  # before and after
    unchanged: int


def import_stations(
    desk: Desk, path: Path, timezone: str | None, rain_day_hour: int | None, *, dry_run: bool
) -> RegisterChanges:
    with desk.database.read() if dry_run else desk.database.write() as connection:
        known = stations.load(connection)
        listed = read_register(path, timezone, rain_day_hour, known).stations
        changed = _changed(known, listed) if dry_run else _save(connection, known, listed)
    return RegisterChanges(
        [station for station in changed if not known.get(station.id)],
        [(before, station) for station in changed if (before := known.get(station.id))],
        len(listed) - len(changed),
    )


def _changed(known: Register, given: Iterable[Station]) -> list[Station]:
    """Return the stations that are new or differ, if the register can take them."""
    changed = [station for station in given if known.get(station.id) != station]
    if changed:
        after = Register({station.id: station for station in (*known, *changed)}.values())
        if len(after.stations) > MAX_STATIONS:
            raise ConflictError(f"a store holds at most {MAX_STATIONS:,} stations")
    return changed


def _save(connection: Connection, known: Register, given: Iterable[Station]) -> list[Station]:
    if changed := _changed(known, given):
        stations.save(connection, changed)
        # A new station has no reports yet, and so changes no other's forecast.
        if any(known.get(station.id) for station in changed):
            jobs.ask_everything(connection)
    return changed
