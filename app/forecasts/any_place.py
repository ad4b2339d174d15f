"""A forecast for a place with no gauge. Nothing is stored, and it never counts as a station."""

import datetime as dt
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import AwareDatetime

from app.errors import FieldError
from app.forecasts.compose import periods_after
from app.forecasts.day_items import day_items, total_items
from app.forecasts.guidance_items import add_guidance
from app.forecasts.issue import Inputs
from app.forecasts.schemas import Day, RunUsed, Total
from app.models.fallback import Basis
from app.models.forecaster import Forecaster
from app.models.prediction import Prediction
from app.platform.documents import Document
from app.runtime import Runtime
from app.science.borrowing import BORROW_KM
from app.science.raindays import DAY, Issue
from app.science.reader import Reports
from app.science.stations import Station, offsets_between

# A place takes the weather models' runs of its nearest gauge, if that is so near.
GUIDANCE_KM = 50.0

_NEAREST_GAUGES = 40  # are read, besides the trained ones
_ID = "0.place"


class PlaceForecast(Document):
    latitude: float
    longitude: float
    nearest_station: str
    nearest_km: float
    issued_at: AwareDatetime
    model_version: str
    origin: dt.date
    issue: Issue
    basis: Basis
    stations_reported: int
    stale: bool
    """No neighbour has reported its last rain day, and those reports are overdue."""
    simulated: bool
    days: list[Day]
    totals: list[Total]
    guidance: list[RunUsed] | None = None


def place_forecast(runtime: Runtime, latitude: float, longitude: float) -> dict[str, Any]:
    """Return the fields of a `PlaceForecast`, from a small network around the place."""
    with runtime.database.read() as connection:
        network = runtime.view(connection).forecaster.network
        km = np.hypot(*offsets_between(np.array([latitude, longitude]), network.position))
        if not (km[network.trained] <= BORROW_KM).any():
            raise FieldError.at(
                "latitude",
                f"the place is out of reach: the model knows no station within {BORROW_KM:.0f} km",
            )
        nearest = network.stations[int(km.argmin())]
        inputs = Inputs.read(runtime, connection, [nearest.id])
    if (view := inputs.view).forecaster.network is not network:  # the stations have just changed
        return place_forecast(runtime, latitude, longitude)
    model = network.stations[int(np.where(network.trained, km, np.inf).argmin())]
    place = Station(
        id=_ID, name=_ID, latitude=latitude, longitude=longitude, **model.calendar._asdict()
    )
    near = np.union1d(np.flatnonzero(network.trained), km.argsort()[:_NEAREST_GAUGES])
    gauges = [network.stations[each] for each in near.tolist()]
    forecaster = Forecaster(view.forecaster.bundle, [place, *gauges], view.forecaster.own_normals)
    # The place's column is a copy of any gauge's, emptied.
    record = inputs.snapshot.reports.usable.at(np.append(near[0], near))
    record.values[..., 0] = np.nan
    reports = Reports(
        replace(record, station_ids=forecaster.network.ids), inputs.snapshot.reports.gauges
    )

    calendar, now, guidance = place.calendar, inputs.now, inputs.annotations.guidance
    if guidance:
        close = km.min() <= GUIDANCE_KM and nearest.calendar == calendar
        runs = {name: its._replace(ids=[_ID]) for name, its in guidance.runs.items() if close}
        guidance = replace(guidance, runs=runs)
    day, issue = calendar.latest_issue(now)
    which, later = (
        (np.array([day], "M8[D]"), np.array([0]), issue),
        now - calendar.rain_day_end(day),
    )
    made = Prediction(forecaster, reports, *which, later, guidance=guidance)
    coverage, periods = made.outcome.coverage, periods_after(calendar, day)
    age, reported = int(coverage.age[0, 0]), int(coverage.reported[0, 0])
    stale = not reported or age > (later < runtime.stale_after)
    (days,), (totals,) = day_items(made, periods, np.array([stale])), total_items(made, periods)
    return {
        "latitude": latitude,
        "longitude": longitude,
        "nearest_station": nearest.id,
        "nearest_km": round(float(km.min()), 1),
        "issued_at": calendar.local(now.replace(microsecond=0)),
        "model_version": view.manifest.version,
        "origin": day - age * DAY,
        "issue": Issue.MORNING,  # an evening's needs the place's own weather
        "basis": made.basis((0, 0)),
        "stations_reported": reported,
        "stale": stale,
        "simulated": runtime.simulated,
        "days": days,
        "totals": totals,
    } | ({"guidance": add_guidance(made, 0, days)} if guidance else {})
