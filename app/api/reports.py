"""Posting observations."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter

from app.api import observation_schemas as schemas
from app.api import uploads
from app.api.auth import Observer
from app.api.forecasts import EXAMPLE
from app.api.formats import JSON
from app.api.inputs import (
    RawBody,
    StationName,
    TheBoard,
    documented_body,
    json_bytes,
    json_response,
    parse_json,
    sniffed,
    validate,
    validate_each,
)
from app.api.observation_schemas import Observation, StationObservation
from app.api.parameters import given_parameters
from app.core.access import Caller
from app.core.errors import Fault, FieldError, InvalidError
from app.core.raindays import DAY, EARLIEST_DAY
from app.core.readings import Readings, Row
from app.core.stations import Station
from app.forecasting import ingest
from app.forecasting.board import Board
from app.forecasting.receipts import ImportReport, Receipt

router = APIRouter(tags=["Observations"])

SENDER_CLOCK_SKEW = timedelta(minutes=5)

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
    response_model=schemas.StationReceipt,
    responses={200: {"content": {"application/json": {"example": _RECEIPT}}}},
    openapi_extra=documented_body(
        {"oneOf": [_SCHEMA, {"type": "array", "items": _SCHEMA}]},
        one=_EXAMPLES[-1],
        several=_EXAMPLES,
    )
    | {"parameters": uploads.documented_options("dry_run")},
)
def post_for_station(
    caller: Observer, name: StationName, body: RawBody, board: TheBoard, request: Request
) -> Response:
    """All or nothing. The answer holds the refreshed forecast; neighbours' follow in a second."""
    station = board.register().find(name)
    caller.require_station(station.id)
    value = parse_json(body)
    listed = isinstance(value, list)
    items = validate_each(_HERE, value) if listed else [validate(_HERE, value)]
    receipt = _take(
        board,
        caller,
        items,
        [station] * len(items),
        listed=listed,
        dry_run=uploads.is_dry_run(request),
    )
    issued = board.awaited(station)
    return json_response(receipt | {"forecast": issued and orjson.Fragment(issued.body)})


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
async def post_for_network(caller: Observer, request: Request, board: TheBoard) -> Response:
    """JSON is all or nothing. In a file, impossible cells are set aside and listed."""
    is_json, body = await sniffed(request)
    if is_json:
        given, dry_run = await json_bytes(request, body), uploads.is_dry_run(request)
        return await run_in_threadpool(_take_list, board, caller, given, dry_run)
    async with uploads.received(request, body) as (files, fields):
        options = uploads.file_options(dict(given_parameters(request)) | fields)
        try:
            report = await uploads.import_files(request, board, caller, files, options)
        except InvalidError as error:
            if option := uploads.option_named(error):
                raise InvalidError(f"{error} (over HTTP, that option is ?{option}=)") from error
            raise
    return Response(report, media_type=JSON)


def _take_list(board: Board, caller: Caller, body: bytes, dry_run: bool) -> Response:
    items = validate_each(_ANYWHERE, parse_json(body))
    register = board.register()
    known = {name: s for name in {item.station for item in items} if (s := register.get(name))}
    if unknown := [
        Fault(f"[{place}].station", f"unknown station {item.station[:60]!r}")
        for place, item in enumerate(items)
        if item.station not in known
    ]:
        raise FieldError(unknown)
    for station in known.values():
        caller.require_station(station.id)
    return json_response(
        _take(
            board,
            caller,
            items,
            [known[item.station] for item in items],
            listed=True,
            dry_run=dry_run,
        )
    )


def _take(
    board: Board,
    caller: Caller,
    items: Sequence[Observation],
    stations: Sequence[Station],
    *,
    listed: bool,
    dry_run: bool,
) -> dict[str, Any]:
    def field(place: int, name: str) -> str:
        return f"[{place}].{name}" if listed else name

    rows: list[Row] = []
    places, now = [], board.desk.clock()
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

    if dry_run:
        receipt = ingest.rehearse(board.desk, Readings.from_rows(rows), place_of)
    else:
        receipt = ingest.report(
            board.desk, Readings.from_rows(rows), f"key {caller.name}", place_of
        )
    board.show(receipt.issued)
    # Counted here, because an observation with only a date never reaches the store.
    days = len({(s.id, item.date) for item, s in zip(items, stations, strict=True)})
    receipt.tally.unchanged += days - sum(vars(receipt.tally).values())
    return vars(receipt.tally) | {"flags": [flag._asdict() for flag in receipt.flags]}


def _misplaced(as_of: datetime, day: date, station: Station, now: datetime) -> str | None:
    if as_of > now + SENDER_CLOCK_SKEW:
        return "is in the future"
    if as_of.year < EARLIEST_DAY.year:
        return f"is before {EARLIEST_DAY}"
    ended = station.calendar.last_rain_day(as_of)
    if day == ended + DAY or (day == ended and as_of == station.calendar.rain_day_end(ended)):
        return None
    return f"lies in the rain day that ends on {ended + DAY}, so send that as the date"
