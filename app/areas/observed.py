"""Observed rain as an unbroken series of days, with every estimate marked."""

from collections.abc import Sequence
from datetime import date
from xml.etree.ElementTree import SubElement

import numpy as np

from app.areas.schemas import RainDay, RainSeries
from app.areas.weights import Area
from app.errors import FieldError
from app.forecasts import pi_xml
from app.observations.reading import read_record
from app.outlooks.rain_estimates import LONGEST_TOTAL, estimated_days
from app.platform.markup import document
from app.runtime import Runtime
from app.science.distribution import Floats
from app.science.raindays import DAY, day_range
from app.science.stations import Station
from app.science.variables import RAIN

# Delft-FEWS's flags: original, completed and missing.
_READ, _ESTIMATED, _MISSING = "0", "2", "9"


def rain_series(runtime: Runtime, place: Station | Area, first: date, last: date) -> RainSeries:
    """Return the rain days from `first` to `last` that have ended."""
    if (last := min(last, place.calendar.last_rain_day(runtime.clock()))) < first:
        raise FieldError.at("from", f"the rain day {first} has not ended")
    days = day_range(first, last).tolist()
    rain_mm, spread = _daily(
        runtime, place.readers if isinstance(place, Area) else [place], first, last
    )
    if isinstance(place, Area):
        mean = place.mean(rain_mm)
        amounts, estimated = mean.rain_mm, ~mean.whole | spread[:, : len(place.gauges)].any(axis=1)
    else:
        amounts, estimated = rain_mm[:, 0], spread[:, 0] | np.isnan(rain_mm[:, 0])
        if np.isnan(amounts).any() and runtime.current_view().covers(place):
            for each in estimated_days(runtime, place, first, last, None).days:
                if np.isnan(amounts[row := (each.date - first).days]):
                    amounts[row] = each.rain_mm.mean
    items = [
        RainDay(
            date=day,
            rain_mm=None if np.isnan(mm) else round(mm, 2),
            estimated=marked and not np.isnan(mm),
        )
        for day, mm, marked in zip(days, amounts.tolist(), estimated.tolist(), strict=True)
    ]
    return RainSeries(id=place.id, simulated=runtime.simulated, days=items)


def as_pi_xml(series: RainSeries, place: Station | Area) -> bytes:
    root, days = pi_xml.new_document(), [day.date for day in series.days]
    ends = [place.calendar.rain_day_end(day) for day in (days[0] - DAY, *days)]
    source = "Brishti" + ", simulated" * series.simulated
    element = pi_xml.add_series(root, place, "P.obs", ends, source)
    for end, day in zip(ends[1:], series.days, strict=True):
        flag = _MISSING if day.rain_mm is None else _ESTIMATED if day.estimated else _READ
        value = pi_xml.MISSING if day.rain_mm is None else str(day.rain_mm)
        SubElement(element, "event", pi_xml.stamp(end), value=value, flag=flag)
    return document(root)


def _daily(
    runtime: Runtime, gauges: Sequence[Station], first: date, last: date
) -> tuple[Floats, np.typing.NDArray[np.bool_]]:
    """Return [day, gauge] rain, and where it is an even share of a total over several days."""
    with runtime.database.read() as connection:
        ids = [each.id for each in gauges]
        reader = read_record(connection, ids, [RAIN], first, last + LONGEST_TOTAL)
    rain_mm, spans = reader.amounts().rain.astype(np.float64), reader.spans.astype(np.int64)
    spread = np.zeros(rain_mm.shape, bool)
    for row, column in np.argwhere((spans > 1) & ~np.isnan(rain_mm)).tolist():
        covered = slice(max(row + 1 - spans[row, column], 0), row + 1), column
        rain_mm[covered], spread[covered] = rain_mm[row, column] / spans[row, column], True
    count = (last - first).days + 1
    return rain_mm[:count], spread[:count]
