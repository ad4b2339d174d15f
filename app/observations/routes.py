"""Reading a station's observations."""

from datetime import date
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Path, Query, Request, Response

from app.api.inputs import IsoDay, StationName, TheForecastCache, json_response
from app.api.ranges import AnyDays
from app.api.sheets import ALSO_CSV, AskedSheet, Sheet
from app.errors import FieldError
from app.imports.routes import station_csv
from app.keys.auth import Reader
from app.observations import queries, schemas, verdict_queries
from app.runtime import Runtime
from app.science.stations import Station

router = APIRouter(tags=["Observations"])

PAGE_DAYS = 1_000
MAX_PAGE_DAYS = 10_000


@router.get(
    "/stations/{id}/observations",
    summary="List a station's observations",
    response_model=schemas.Observations,
    responses={200: ALSO_CSV},
)
def list_observations(
    _: Reader,
    name: StationName,
    forecast_cache: TheForecastCache,
    request: Request,
    asked: AnyDays,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_DAYS)] = PAGE_DAYS,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Oldest first, with both ends included, each in the shape that is posted. CSV is not paged."""
    station, (first, last) = forecast_cache.register().find(name), asked
    if form is Sheet.CSV:
        if "limit" in request.query_params:
            raise FieldError.at("limit", "CSV is not paged; use `from` and `to`")
        return station_csv(forecast_cache.runtime, station.id, asked)
    with forecast_cache.runtime.database.read() as connection:
        readings = queries.load(connection, [station.id], first, last)
    days = np.unique(readings.day)[: limit + 1].tolist()
    if len(days) > limit:
        readings = readings[readings.day < np.datetime64(days[-1])]
    by_day: dict[date, dict[str, Any]] = {}
    for _id, day, variable, value in readings[readings.keys([station.id]).argsort()].rows():
        posted = schemas.as_posted(variable, value, station.calendar)
        by_day.setdefault(day, {"date": day})[variable] = posted
    following = None
    if len(days) > limit:
        query = request.url.include_query_params(**{"from": days[-1]}).query
        following = f"/stations/{station.id}/observations?{query}"
    return json_response(
        {"station": station.id, "observations": list(by_day.values()), "next": following}
    )


@router.get("/stations/{id}/observations/{date}/history", summary="See a day's corrections")
def get_history(
    _: Reader,
    name: StationName,
    day: Annotated[IsoDay, Path(alias="date")],
    forecast_cache: TheForecastCache,
) -> schemas.History:
    return day_history(forecast_cache.runtime, forecast_cache.register().find(name), day)


def day_history(runtime: Runtime, station: Station, day: date) -> schemas.History:
    with runtime.database.read() as connection:
        changes = queries.history(connection, station.id, day)
        rulings = verdict_queries.history(connection, station.id, day)
    versions = [
        schemas.Version(
            field=variable,
            value=schemas.as_posted(variable, value, station.calendar),
            received_at=station.calendar.local(received_at),
            source=source,
        )
        for variable, value, received_at, source in changes
    ]
    judged = [
        schemas.Ruling(
            field=ruling.variable,
            value=ruling.value,
            verdict=ruling.verdict,
            reason=ruling.reason,
            given_at=station.calendar.local(ruling.given_at),
            source=ruling.source,
        )
        for ruling in rulings
    ]
    return schemas.History(station=station.id, date=day, history=versions, verdicts=judged)
