"""Changing the station register."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from app.errors import ConflictError, FieldError
from app.models.bundle import Bundle
from app.places import queries
from app.platform import job_queue
from app.platform.database import Connection
from app.platform.settings import Settings
from app.runtime import Runtime
from app.science.raindays import Clock, system_clock
from app.science.stations import Register, Station

# The largest network that has been measured. Memory grows in proportion to it.
MAX_STATIONS = 10_000


def open_runtime(
    settings: Settings, clock: Clock = system_clock, *, simulated: bool = False
) -> Runtime:
    """Return a runtime whose store is migrated and has the bundle's stations."""
    runtime = Runtime(settings, clock, simulated=simulated)
    runtime.database.migrate()
    with runtime.database.read() as connection:
        bundle = runtime.bundle(connection)
        absent = _absent(queries.load(connection), bundle)
    if absent:
        with runtime.database.write() as connection:
            add_bundle_stations(connection, bundle)
    return runtime


def add_bundle_stations(connection: Connection, bundle: Bundle) -> None:
    known = queries.load(connection)
    save_stations(connection, known, _absent(known, bundle))


def _absent(known: Register, bundle: Bundle) -> list[Station]:
    """Return the bundle's stations that are not registered under any of their names."""
    return [s for s in bundle.manifest.stations if not any(map(known.get, s.names))]


def add_station(runtime: Runtime, station: Station) -> None:
    with runtime.database.write() as connection:
        known = queries.load(connection)
        if holder := known.get(station.id):
            raise ConflictError(f"id: {station.id!r} already names the station {holder.id}")
        save_stations(connection, known, [station])


def change_station(runtime: Runtime, name: str, changes: Mapping[str, Any]) -> Station:
    with runtime.database.write() as connection:
        known = queries.load(connection)
        stored = known.find(name)
        try:
            station = Station.model_validate({**stored.model_dump(), **changes})
        except ValidationError as error:
            raise FieldError.of(error) from error
        if station.id != stored.id:
            raise FieldError.at("id", "cannot be changed; add an alias instead")
        save_stations(connection, known, [station])
    return station


def changed_stations(known: Register, given: Iterable[Station]) -> list[Station]:
    """Return the stations that are new or differ, if the register can take them."""
    changed = [station for station in given if known.get(station.id) != station]
    if changed:
        after = Register({station.id: station for station in (*known, *changed)}.values())
        if len(after.stations) > MAX_STATIONS:
            raise ConflictError(f"a store holds at most {MAX_STATIONS:,} stations")
    return changed


def save_stations(
    connection: Connection, known: Register, given: Iterable[Station]
) -> list[Station]:
    if changed := changed_stations(known, given):
        queries.save(connection, changed)
        # A new station has no reports yet, and so changes no other's forecast.
        if any(known.get(station.id) for station in changed):
            job_queue.ask_everything(connection)
    return changed
