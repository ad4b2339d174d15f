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
    with runtime.database.read() as connection:
        known = station_queries.load(connection)
    listed = read_register(path, timezone, rain_day_hour, known).stations
    if dry_run:
        changed = changed_stations(known, listed)
    else:
        with runtime.database.write() as connection:
            # A row takes its empty cells from the stored station, which may have changed since.
            if (latest := station_queries.load(connection)).stations != known.stations:
                known, listed = (
                    latest,
                    read_register(path, timezone, rain_day_hour, latest).stations,
                )
            changed = save_stations(connection, known, listed)
    return RegisterChanges(
        [station for station in changed if not known.get(station.id)],
        [(before, station) for station in changed if (before := known.get(station.id))],
        len(listed) - len(changed),
    )
