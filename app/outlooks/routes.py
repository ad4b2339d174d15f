"""Observed months, and estimates for what a gauge missed."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api.inputs import StationName, TheForecastCache
from app.api.ranges import Days, FirstMonth, LastMonth, months_between
from app.api.sheets import ALSO_CSV, AskedSheet, Sheet, answer
from app.keys.auth import Reader
from app.outlooks.observed_months import observed_months
from app.outlooks.rain_estimates import Ignored, estimated_days, estimated_months
from app.outlooks.schemas import EstimatedDays, EstimatedMonths, ObservedMonths

router = APIRouter(tags=["Months and silent gauges"], responses={200: ALSO_CSV})

MAX_ESTIMATED_MONTHS = 24

Ignore = Annotated[
    Ignored | None,
    Query(description="Estimates as if the station's `rain`, or the whole `station`, was silent."),
]


@router.get("/stations/{id}/months", summary="List observed months", response_model=ObservedMonths)
def list_months(
    _: Reader,
    name: StationName,
    forecast_cache: TheForecastCache,
    first: FirstMonth = None,
    last: LastMonth = None,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Nothing here is estimated: a month with a missed day has no count and no total."""
    station = forecast_cache.register().find(name)
    months = months_between(first, last, station.calendar.today(forecast_cache.runtime.clock()))
    return answer(observed_months(forecast_cache.runtime, station, months), form)


@router.get(
    "/stations/{id}/estimates/months",
    summary="Estimate months with missed days",
    response_model=EstimatedMonths,
)
def list_estimated_months(
    _: Reader,
    name: StationName,
    forecast_cache: TheForecastCache,
    first: FirstMonth = None,
    last: LastMonth = None,
    ignore: Ignore = None,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Covers only months that have ended, and at most 24. These are not readings."""
    station = forecast_cache.register().find(name)
    today = station.calendar.today(forecast_cache.runtime.clock())
    months = months_between(first, last, today, MAX_ESTIMATED_MONTHS)
    return answer(estimated_months(forecast_cache.runtime, station, months, ignore), form)


@router.get(
    "/stations/{id}/estimates/days", summary="Estimate missed days", response_model=EstimatedDays
)
def list_estimated_days(
    _: Reader,
    name: StationName,
    forecast_cache: TheForecastCache,
    days: Days,
    ignore: Ignore = None,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Covers the last 30 days by default, and at most 366. These are not readings."""
    return answer(
        estimated_days(forecast_cache.runtime, forecast_cache.register().find(name), *days, ignore),
        form,
    )
