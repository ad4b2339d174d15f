"""/stations."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, TypeAdapter

from app.api.auth import Admin
from app.api.caching import Encoded, reusable
from app.api.formats import JSON
from app.api.inputs import (
    RawBody,
    StationName,
    TheBoard,
    TheWatch,
    documented_body,
    parse_fields,
    parse_json,
    validate,
)
from app.core.stations import Station
from app.forecasting.stations import add_station, change_station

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
async def list_stations(board: TheBoard, request: Request) -> Response:
    return _described(request, Stations(stations=board.view.register.stations))


@router.get("/stations/{id}", summary="Get a station", response_model=Station)
async def get_station(name: StationName, board: TheBoard, request: Request) -> Response:
    return _described(request, board.view.register.find(name))


@router.post(
    "/stations",
    status_code=201,
    summary="Add a station",
    openapi_extra=documented_body(_SCHEMA, new=_EXAMPLE),
)
def post_station(_: Admin, body: RawBody, watch: TheWatch, response: Response) -> Station:
    station = validate(_STATION, parse_json(body))
    add_station(watch.desk, station)
    watch.step()
    response.headers["Location"] = f"/stations/{station.id}"
    return station


@router.patch(
    "/stations/{id}",
    summary="Change a station",
    openapi_extra=documented_body(
        _SCHEMA | {"title": "StationChanges", "required": []}, reopen={"active": True}
    ),
)
def patch_station(_: Admin, name: StationName, body: RawBody, watch: TheWatch) -> Station:
    """Fields left out keep their values. An inactive station neither gets nor feeds forecasts."""
    station = change_station(watch.desk, name, parse_fields(body))
    watch.step()
    return station


def _described(request: Request, document: BaseModel) -> Response:
    return reusable(request, Encoded.by_content(document.model_dump_json().encode(), JSON))
