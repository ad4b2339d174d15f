"""The /stations routes."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, TypeAdapter

from app.api.caching import Encoded, reusable
from app.api.inputs import (
    RawBody,
    StationName,
    TheForecastCache,
    TheJobMonitor,
    documented_body,
    parse_fields,
    parse_json,
    validate,
)
from app.forecasts.formats import JSON
from app.keys.auth import Admin
from app.places.register import add_station, change_station
from app.science.stations import Station

router = APIRouter(tags=["Stations"])

_STATION = TypeAdapter(Station)
_SCHEMA = Station.model_json_schema()
_EXAMPLE = {
    "id": "sunamganj",
    "name": "Sunamganj",
    "latitude": 25.07,
    "longitude": 91.4,
    "timezone": "Asia/Dhaka",
    "rain_day_hour": 9,
}


class Stations(BaseModel):
    stations: list[Station]


@router.get("/stations", summary="List the stations", response_model=Stations)
async def list_stations(forecast_cache: TheForecastCache, request: Request) -> Response:
    return _described(request, Stations(stations=forecast_cache.view.register.stations))


@router.get("/stations/{id}", summary="Get a station", response_model=Station)
async def get_station(
    name: StationName, forecast_cache: TheForecastCache, request: Request
) -> Response:
    return _described(request, forecast_cache.view.register.find(name))


@router.post(
    "/stations",
    status_code=201,
    summary="Add a station",
    openapi_extra=documented_body(_SCHEMA, new=_EXAMPLE),
)
def post_station(_: Admin, body: RawBody, monitor: TheJobMonitor, response: Response) -> Station:
    station = validate(_STATION, parse_json(body))
    add_station(monitor.runtime, station)
    monitor.finish_due_jobs()
    response.headers["Location"] = f"/stations/{station.id}"
    return station


@router.patch(
    "/stations/{id}",
    summary="Change a station",
    openapi_extra=documented_body(
        _SCHEMA | {"title": "StationChanges", "required": []}, reopen={"active": True}
    ),
)
def patch_station(_: Admin, name: StationName, body: RawBody, monitor: TheJobMonitor) -> Station:
    """Fields left out keep their values. An inactive station neither gets nor feeds forecasts."""
    station = change_station(monitor.runtime, name, parse_fields(body))
    monitor.finish_due_jobs()
    return station


def _described(request: Request, document: BaseModel) -> Response:
    return reusable(request, Encoded.by_content(document.model_dump_json().encode(), JSON))
