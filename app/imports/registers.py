"""Importing a register of stations."""

from pathlib import Path
from typing import NamedTuple

from app.imports.readers.register import read_register
from app.places import queries as station_queries
from app.places.register import changed_stations, save_stations
from app.runtime import Runtime
from app.science.stations import Station


class RegisterChanges(NamedTuple):
    added: list[Station]
    updated: list[tuple[Station, Station]]  # before and after
    unchanged: int


def import_stations(
    runtime: Runtime, path: Path, timezone: str | None, rain_day_hour: int | None, *, dry_run: bool
) -> RegisterChanges:
    with runtime.database.read() if dry_run else runtime.database.write() as connection:
        known = station_queries.load(connection)
        listed = read_register(path, timezone, rain_day_hour, known).stations
        changed = (
            changed_stations(known, listed) if dry_run else save_stations(connection, known, listed)
        )
    return RegisterChanges(
        [station for station in changed if not known.get(station.id)],
        [(before, station) for station in changed if (before := known.get(station.id))],
        len(listed) - len(changed),
    )
