"""Exporting observations as CSV that imports back, and counting their days by year."""

import csv
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from typing import IO

import numpy as np

from app.imports.readers.cells import RAIN_SENTINEL
from app.observations import queries as observation_queries
from app.observations import verdict_queries
from app.platform.documents import Document
from app.runtime import Runtime
from app.science.reader import RecordReader, without_rejected
from app.science.simulator import LABEL
from app.science.stations import Station
from app.science.variables import AS_OF, CODES, FILED, RAIN, SO_FAR, VARIABLES, WEATHER


class Year(Document):
    year: int
    days: int
    """So far, in this year."""
    days_observed: int
    """Those whose rain is known, as in a month's `days_observed`."""
    share: float
    days_with_weather: int
    days_modelled: int
    """Model output counts in no other figure."""


class Completeness(Document):
    station: str
    simulated: bool
    years: list[Year]
    """From the first with a value to the last."""


def export(runtime: Runtime, ids: Sequence[str], first: date, last: date, file: IO[str]) -> None:
    """Write the stations' current values to `file` as CSV.

    A rejected value is left out, since a file carries no verdict.
    """
    writer = csv.writer(file)
    with runtime.database.snapshot() as connection:
        stored = observation_queries.variables_held(connection, ids, first, last)
        judged = verdict_queries.standing(connection, first, last)
        names = [name for name in FILED if name in stored or name == RAIN]
        names += [SO_FAR, AS_OF] * (SO_FAR in stored)
        writer.writerows([[f"# {LABEL}"]] * runtime.simulated + [["station", "date", *names]])
        for id_ in ids:
            readings = observation_queries.load(connection, [id_], first, last)
            readings = readings[np.isin(readings.variable, [CODES[name] for name in names])]
            readings = without_rejected(readings[~np.isnan(readings.value)], judged)
            days, rows = np.unique(readings.day, return_inverse=True)
            cells = np.full((len(days), 2 + len(names)), "", object)
            cells[:, 0], cells[:, 1] = id_, days.astype(str)
            for column, name in enumerate(names, 2):
                its = readings.variable == CODES[name]
                values, codes = np.unique(readings.value[its], return_inverse=True)
                texts = np.array([_spelled(name, value) for value in values.tolist()], object)
                cells[rows[its], column] = texts[codes]
            writer.writerows(cells.tolist())


def completeness(runtime: Runtime, station: Station) -> Completeness:
    with runtime.database.read() as connection:
        readings = observation_queries.load(connection, [station.id], date.min, date.max)
        judged = verdict_queries.standing(connection, date.min, date.max)
    readings, years = readings[~np.isnan(readings.value)], []
    if len(readings):
        first, last = readings.day.min().item(), readings.day.max().item()
        last = min(last.replace(month=12, day=31), station.calendar.last_rain_day(runtime.clock()))
        days = first.replace(month=1, day=1), last
        years = list(
            _years(RecordReader.of(readings, (RAIN, *WEATHER), [station.id], days, judged))
        )
    return Completeness(station=station.id, simulated=runtime.simulated, years=years)


def _years(reader: RecordReader) -> Iterable[Year]:
    gauges, weather = (
        reader.gauges(),
        np.asarray(np.isfinite(reader.observed().values[1:]).any(axis=0)),
    )
    years = gauges.days.astype("M8[Y]")
    for year in np.unique(years):
        its = years == year
        observed, days = int(np.isfinite(gauges.rain[its]).sum()), int(its.sum())
        yield Year(
            year=year.item().year,
            days=days,
            days_observed=observed,
            share=round(observed / days, 3),
            days_with_weather=int(weather[its].sum()),
            days_modelled=int(reader.modelled[its].sum()),
        )


def _spelled(name: str, value: float) -> str:
    if name == AS_OF:
        return datetime.fromtimestamp(value, UTC).isoformat()
    if VARIABLES[name].kind is bool:
        return "true" if value else "false"
    text = str(value).removesuffix(".0")
    # A true 999 mm must not come back as a mark for a missing value.
    return f"{value:.4f}" if name == RAIN and RAIN_SENTINEL.fullmatch(text) else text
