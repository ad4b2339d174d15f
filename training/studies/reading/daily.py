"""Daily records, in any layout that the product reads."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from app import terminal
from app.errors import InvalidError
from app.imports.readers.archive import Archive
from app.imports.readers.options import ReadOptions
from app.imports.readers.register import BMD_REGISTER, read_register
from app.imports.readers.sources import expand
from app.science.reader import observed_record
from app.science.record import Record
from app.science.stations import Register, Station
from training.studies.reading.columns import Layout, tell_set_aside
from training.studies.study import Request
from training.studies.tasks import Frame

BMD_KEYS = ("Station", "Year", "Month", "Day")
BMD_WEATHER = ("Sunshine", "Humidity", "Temperature")


class Daily(NamedTuple):
    stations: list[Station]
    record: Record

    def frames(self) -> dict[str, Frame]:
        days, ids = pd.DatetimeIndex(self.record.days), list(self.record.station_ids)
        layers = zip(self.record.variables, self.record.values, strict=True)
        return {name: pd.DataFrame(values, days, ids) for name, values in layers}


def given_register(request: Request) -> Register:
    return read_register(request.stations or BMD_REGISTER, request.timezone, request.rain_day_hour)


def read_daily(
    request: Request,
    register: Register,
    layout: Layout,
    needed: Sequence[str],
    optional: Sequence[str] = (),
    *,
    among_others: bool = False,
) -> Daily:
    """Rain comes first in `needed`. `among_others` passes over unknown stations in silence."""
    try:
        options = ReadOptions(
            station=request.station, date_order=request.date_order, units=request.units
        )
        archive = terminal.read_observations(request.files, register, options)
        _require(archive, needed)
    except InvalidError:
        for path in expand(request.files):
            layout.tables(path)  # a lost column hides a layout, and is then the truer cause
        raise
    for name in archive.zero_filled:
        raise InvalidError(f"{name}: its gaps are filled with zeros, which a model would learn")
    unknown = ("unknown station",) * among_others
    tell_set_aside(request, [n for n in archive.set_aside if not n.cause.startswith(unknown)])
    readings = archive.readings
    ids, span = readings.station_ids(), (readings.day.min().item(), readings.day.max().item())
    record = observed_record(readings, [*needed, *optional], ids, *span)
    return Daily([register.find(id_) for id_ in ids], record)


def _require(archive: Archive, needed: Sequence[str]) -> None:
    """A file may leave a variable to another that holds its stations."""
    for sheet in archive.sheets:
        ids = set(sheet.ids) - {""}
        shared = (other for other in archive.sheets if ids & set(other.ids))
        held = {column.name for other in shared for column in other.values}
        if lacking := [name for name in needed if name not in held]:
            raise InvalidError(f"{sheet.name}: no column gives {', '.join(lacking)}")
