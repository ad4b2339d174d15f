"""Posting observations."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter

from app.api.inputs import (
    RawBody,
    StationName,
    TheForecastCache,
    documented_body,
    json_bytes,
    json_response,
    parse_json,
    sniffed,
    validate,
    validate_each,
)
from app.api.parameters import given_parameters
from app.errors import Fault, FieldError, InvalidError
from app.forecasts.cache import ForecastCache
from app.forecasts.formats import JSON
from app.forecasts.routes import EXAMPLE
from app.imports import uploads
from app.imports.schemas import ImportReport
from app.keys.access import Caller
from app.keys.auth import Observer
from app.observations.schemas import Observation, StationObservation
from app.quality.flags import Flag
from app.reports.intake import Intake
from app.reports.schemas import Receipt, StationReceipt
from app.science.raindays import DAY, EARLIEST_DAY
from app.science.readings import Readings, Row
from app.science.stations import Station

router = APIRouter(tags=["Observations"])

SENDER_CLOCK_SKEW = timedelta(minutes=5)

_MINIMAL = re.compile(r'(^|,)\s*return\s*=\s*"?minimal\b', re.IGNORECASE)  # RFC 7240
_HERE, _ANYWHERE = TypeAdapter(Observation), TypeAdapter(StationObservation)
_SCHEMA = Observation.model_json_schema()

# BMD's readings at Sylhet, so that trying an example there stores nothing false.
_EXAMPLES = [
    {
        "date": "2022-06-15",
        "rain_mm": 20.0,
        "temp_mean_c": 23.9,
        "humidity_pct": 96.0,
        "sunshine_h": 0.0,
    },
    {
        "date": "2022-06-16",
        "rain_mm": 58.0,
        "temp_mean_c": 25.4,
        "humidity_pct": 97.0,
        "sunshine_h": 0.0,
    },
]
_RECEIPT = {
    "stored": 1,
    "corrected": 0,
    "unchanged": 0,
    "kept": 0,
    "flags": [],
    "forecast": EXAMPLE,
}


@router.post(
    "/stations/{id}/observations",
    summary="Report a station's observations",
    response_model=StationReceipt,
    responses={200: {"content": {"application/json": {"example": _RECEIPT}}}},
    openapi_extra=documented_body(
        {"oneOf": [_SCHEMA, {"type": "array", "items": _SCHEMA}]},
        one=_EXAMPLES[-1],
        several=_EXAMPLES,
    )
    | {"parameters": uploads.documented_options("dry_run")},
)
def post_for_station(
    caller: Observer,
    name: StationName,
    body: RawBody,
    forecast_cache: TheForecastCache,
    request: Request,
) -> Response:
    """All or nothing. The answer holds the refreshed forecast; neighbours' follow soon.

    With `Prefer: return=minimal`, it holds only the counts, and comes as soon as they are on disk.
    """
    # A station that this worker has yet to hear of is looked up in the store.
    station = forecast_cache.view.register.get(name) or forecast_cache.register().find(name)
    caller.require_station(station.id)
    value = parse_json(body)
    listed = isinstance(value, list)
    items = validate_each(_HERE, value) if listed else [validate(_HERE, value)]
    receipt = _take(request, caller, items, [station] * len(items), listed=listed)
    if "flags" not in receipt:
        return _answer(receipt)
    issued = forecast_cache.awaited(station)
    return _answer(receipt | {"forecast": issued and orjson.Fragment(issued.body)})


def _json_or_files() -> dict[str, Any]:
    documented = documented_body(
        {"type": "array", "items": StationObservation.model_json_schema()},
        several=[{"station": "sylhet"} | example for example in _EXAMPLES],
    )
    file = {"type": "string", "format": "binary"}
    form = {"type": "object", "properties": {"file": file}, "required": ["file"]}
    documented["requestBody"]["content"] |= {
        "application/octet-stream": {"schema": file},
        "multipart/form-data": {"schema": form},
    }
    return documented | {"parameters": uploads.documented_options()}


@router.post(
    "/observations",
    summary="Report many stations' observations, or import files",
    response_model=Receipt | ImportReport,
    openapi_extra=_json_or_files(),
)
async def post_for_network(
    caller: Observer, request: Request, forecast_cache: TheForecastCache
) -> Response:
    """JSON is all or nothing. In a file, impossible cells are set aside and listed."""
    is_json, body = await sniffed(request)
    if is_json:
        return await run_in_threadpool(_take_list, request, caller, await json_bytes(request, body))
    async with uploads.received(request, body) as (files, fields):
        options = uploads.file_options(dict(given_parameters(request)) | fields)
        try:
            report = await uploads.import_files(request, forecast_cache, caller, files, options)
        except FieldError:
            raise
        except InvalidError as error:
            raise InvalidError(uploads.in_http_terms(error)) from error
    return Response(report, media_type=JSON)


def _take_list(request: Request, caller: Caller, body: bytes) -> Response:
    items = validate_each(_ANYWHERE, parse_json(body))
    register = request.app.state.forecast_cache.register()
    known = {name: s for name in {item.station for item in items} if (s := register.get(name))}
    if unknown := [
        Fault(f"[{place}].station", f"unknown station {item.station[:60]!r}")
        for place, item in enumerate(items)
        if item.station not in known
    ]:
        raise FieldError(unknown)
    for station in known.values():
        caller.require_station(station.id)
    stations = [known[item.station] for item in items]
    return _answer(_take(request, caller, items, stations, listed=True))


def _answer(receipt: dict[str, Any]) -> Response:
    response = json_response(receipt)
    if "flags" not in receipt:
        response.headers["Preference-Applied"] = "return=minimal"
    return response


def _take(
    request: Request,
    caller: Caller,
    items: Sequence[Observation],
    stations: Sequence[Station],
    *,
    listed: bool,
) -> dict[str, Any]:
    """Store the items, and return the receipt's fields. A minimal one has no `flags`."""
    forecast_cache: ForecastCache = request.app.state.forecast_cache
    intake: Intake = request.app.state.intake

    def field(place: int, name: str) -> str:
        return f"[{place}].{name}" if listed else name

    rows: list[Row] = []
    places, now = [], forecast_cache.runtime.clock()
    for place, (item, station) in enumerate(zip(items, stations, strict=True)):
        if item.as_of and (cause := _misplaced(item.as_of, item.date, station, now)):
            raise FieldError.at(field(place, "as_of"), cause)
        given = item.numbers()
        if not given and not EARLIEST_DAY <= item.date <= station.calendar.today(now):
            raise FieldError.at(field(place, "date"), f"is before {EARLIEST_DAY} or in the future")
        rows += [(station.id, item.date, name, value) for name, value in given.items()]
        places += [place] * len(given)

    def place_of(row: int) -> str:
        return field(places[row], rows[row][2])

    readings, source = Readings.from_rows(rows), f"key {caller.name}"
    flags: list[Flag] | None = None
    if uploads.is_dry_run(request):
        tally, flags = intake.rehearse(readings, place_of)
    elif _MINIMAL.search(request.headers.get("prefer", "")):
        tally = intake.store(readings, source, place_of)
    else:
        tally, flags = intake.report(readings, source, place_of)
    # Counted here, because an observation with only a date never reaches the store.
    days = len({(s.id, item.date) for item, s in zip(items, stations, strict=True)})
    tally.unchanged += days - sum(vars(tally).values())
    return vars(tally) | ({} if flags is None else {"flags": [flag._asdict() for flag in flags]})


def _misplaced(as_of: datetime, day: date, station: Station, now: datetime) -> str | None:
    if as_of > now + SENDER_CLOCK_SKEW:
        return "is in the future"
    if as_of.year < EARLIEST_DAY.year:
        return f"is before {EARLIEST_DAY}"
    ended = station.calendar.last_rain_day(as_of)
    if day == ended + DAY or (day == ended and as_of == station.calendar.rain_day_end(ended)):
        return None
    return f"lies in the rain day that ends on {ended + DAY}, so send that as the date"
