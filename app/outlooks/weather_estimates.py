"""The values with which forecasts fill a station's short gaps. None is ever stored."""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from app.observations import queries as observation_queries
from app.runtime import Runtime
from app.science.features import HISTORY, REBASED, features
from app.science.kalman import LONGEST_GAP_DAYS
from app.science.raindays import Issue, day_range
from app.science.repeats import MEMORY
from app.science.variables import CALENDAR_DAY, VARIABLES


class Estimate(NamedTuple):
    date: date
    field: str
    estimate: float


def estimates(runtime: Runtime, name: str, first: date, last: date) -> list[Estimate]:
    """Return the values that fill a station's gaps in the model's weather, on days that ended."""
    gap = timedelta(days=LONGEST_GAP_DAYS)
    with runtime.database.read() as connection:
        view, now = runtime.view(connection), runtime.clock()
        station, network = view.register.find(name), view.forecaster.network
        view.require_covered(station)
        variables, calendar = view.manifest.variables, station.calendar
        recorded = observation_queries.days_between(connection, [station.id], first - gap, last)
        if not recorded or len(variables) == 1:
            return []
        first, last = max(first, recorded[0]), min(last, recorded[1] + gap)
        reader = view.record_cache.reader(connection, variables, first - HISTORY - MEMORY, last)
    record, days = reader.for_hindcast(network.peers).usable, day_range(first, last)
    target, found = np.array([network.places[station.id]]), []
    for field in variables[1:]:
        issue = Issue.EVENING if field in CALENDAR_DAY else Issue.MORNING
        parts = f"{field}.normal", f"{field}{REBASED}.baseline", f"{field}{REBASED}.filled"
        table = features([f"{field}.value", *parts], network, record, days, target, issue)[:, 0]
        filled = table[:, 1:].sum(axis=1, dtype=np.float64)
        gaps = np.isnan(table[:, 0]) & ~np.isnan(filled)
        values = filled[gaps].clip(VARIABLES[field].low, VARIABLES[field].high).round(1)
        found += [
            Estimate(day, field, value)
            for day, value in zip(days[gaps].tolist(), values.tolist(), strict=True)
            if calendar.issue_time(day, issue) <= now
        ]
    return sorted(found)
