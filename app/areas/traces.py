"""Live traces of stations and areas, their formats, and the chance that a dry spell lasts."""

import csv
import datetime as dt
import hashlib
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self
from xml.etree.ElementTree import SubElement

import numpy as np
import orjson
from pydantic import AwareDatetime

from app.areas.forecast import current_forecasts
from app.areas.mean_rain import COUNTED_TRACES, area_traces
from app.areas.weights import Area
from app.errors import UnavailableError
from app.forecasts import pi_xml
from app.forecasts.formats import spelled
from app.forecasts.queries import Issued
from app.models.bundle import Bundle
from app.models.exceedance import CURVES, days_of
from app.models.fallback import LEADS
from app.outlooks.observed_months import station_gauges
from app.platform.documents import Document
from app.platform.markup import document
from app.runtime import Runtime
from app.science.distribution import Floats
from app.science.gauges import DRY_BELOW_MM, dry_spells
from app.science.raindays import DAY
from app.science.stations import Station
from app.science.traces import TRACES

_LONGEST_SPELL = 5 * 365 * DAY


class Traces(Document):
    set_id: str
    """Traces with the same id belong together: each one's nth is a part of the same future."""
    station: str | None
    area: str | None
    simulated: bool
    stale: bool
    dates: list[dt.date]
    valid_from: AwareDatetime
    """The start of the first rain day."""
    traces: list[list[float]]


class TraceSet(Document):
    set_id: str
    places: list[Traces]


class Lasting(Document):
    date: dt.date
    chance: float
    """That every day to this one is dry."""


class DrySpell(Document):
    station: str
    simulated: bool
    threshold_mm: float
    last_day: dt.date
    days_so_far: int | None
    """Dry days in a row, to the last rain day. Null if that day is not known."""
    may_be_longer: bool
    """The count stops at a missing day, and not at a wet one."""
    lasts: list[Lasting]


class Drawn(NamedTuple):
    """A place's traces, as [lead, trace]."""

    place: Station | Area
    rain_mm: Floats
    stale: bool

    @classmethod
    def of(
        cls,
        place: Station | Area,
        forecasts: Mapping[str, Issued],
        bundle: Bundle,
        now: dt.datetime,
        count: int = TRACES,
    ) -> Self:
        gauges = place.gauges if isinstance(place, Area) else [place]
        if not (issued := current_forecasts(gauges, forecasts, now)):
            raise UnavailableError(f"{place.id} has no traces until new forecasts are issued")
        curves = np.frombuffer(b"".join(each.curves for each in issued), CURVES)
        rain = days_of(curves, bundle.manifest.whole_mm)
        stale = np.array([orjson.loads(each.body)["stale"] for each in issued])
        if isinstance(place, Area):
            rain_mm = area_traces(place, rain, bundle, count)
            return cls(place, rain_mm.round(2), bool(stale @ place.weights >= 0.5))
        return cls(place, bundle.shuffle(count).traces(rain, gauges)[0].round(2), bool(stale[0]))


def trace_set(
    drawn: Sequence[Drawn], forecasts: Mapping[str, Issued], now: dt.datetime, simulated: bool
) -> TraceSet:
    digests = "".join(forecasts[id_].status.digest for id_ in sorted(forecasts))
    set_id, places = hashlib.sha256(digests.encode()).hexdigest()[:16], []
    for place, rain_mm, stale in drawn:
        calendar, is_area = place.calendar, isinstance(place, Area)
        day = calendar.last_rain_day(now)
        places.append(
            Traces(
                set_id=set_id,
                station=None if is_area else place.id,
                area=place.id if is_area else None,
                simulated=simulated,
                stale=stale,
                dates=[day + (n + 1) * DAY for n in range(LEADS)],
                valid_from=calendar.local(calendar.rain_day_end(day)),
                traces=rain_mm.T.tolist(),
            )
        )
    return TraceSet(set_id=set_id, places=places)


def as_csv(found: TraceSet) -> bytes:
    # The only text from users is the id, which cannot start as a formula does.
    writer = csv.writer(text := io.StringIO())
    about = "set_id", "station", "area", "simulated", "stale"
    writer.writerow((*about, "date", *(f"t{n + 1}" for n in range(TRACES))))
    for each in found.places:
        head = [spelled(getattr(each, name)) for name in about]
        writer.writerows((*head, *row) for row in zip(each.dates, *each.traces, strict=True))
    return text.getvalue().encode()


def as_pi_xml(found: TraceSet, drawn: Sequence[Drawn]) -> bytes:
    """Write an ensemble with a series for each place and trace."""
    root, issued = pi_xml.new_document(), max(each.valid_from for each in found.places)
    for each, (place, *_) in zip(found.places, drawn, strict=True):
        ends = [each.valid_from, *map(place.calendar.rain_day_end, each.dates)]
        stamps = [*map(pi_xml.stamp, ends[1:])]
        source = (
            f"Brishti set {found.set_id}" + ", simulated" * each.simulated + ", stale" * each.stale
        )
        for number, trace in enumerate(each.traces):
            member = {"ensembleId": "brishti", "ensembleMemberIndex": number}
            series = pi_xml.add_series(root, place, "P.forecast", ends, source, issued, member)
            for stamp, value in zip(stamps, trace, strict=True):
                SubElement(series, "event", stamp, value=str(value))
    return document(root)


def dry_spell(runtime: Runtime, station: Station, forecasts: Mapping[str, Issued]) -> DrySpell:
    with runtime.database.read() as connection:
        view, now = runtime.view(connection), runtime.clock()
        days = (last := station.calendar.last_rain_day(now)) - _LONGEST_SPELL, last
        wet = station_gauges(connection, view, station, *days).between(*days).values[1]
    drawn = Drawn.of(station, forecasts, view.forecaster.bundle, now, COUNTED_TRACES)
    chances = np.cumprod(drawn.rain_mm < DRY_BELOW_MM, axis=0).mean(axis=1).tolist()
    so_far = int(dry_spells(wet)[-1, 0])
    return DrySpell(
        station=station.id,
        simulated=runtime.simulated,
        threshold_mm=DRY_BELOW_MM,
        last_day=last,
        days_so_far=None if np.isnan(wet[-1, 0]) else so_far,
        may_be_longer=bool(so_far == len(wet) or np.isnan(wet[-1 - so_far, 0])),
        lasts=[Lasting(date=last + (n + 1) * DAY, chance=each) for n, each in enumerate(chances)],
    )
