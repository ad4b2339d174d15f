"""Flagged values, verdicts on them, and the estimates that fill gaps."""

import datetime as dt
from typing import Annotated, Literal, NamedTuple

import orjson
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from app.api.auth import Reader, Reviewer
from app.api.inputs import (
    IsoDay,
    RawBody,
    StationName,
    TheBoard,
    documented_body,
    json_response,
    parse_json,
    validate,
    validate_each,
)
from app.api.observation_schemas import Flag
from app.core.errors import FieldError
from app.core.raindays import DAY, EARLIEST_DAY
from app.core.screening import Verdict
from app.forecasting import review
from app.forecasting.document import Forecast
from app.forecasting.estimates import estimates

router = APIRouter(tags=["Quality control"])

USUAL_DAYS = 30
MAX_DAYS = 366
MAX_REASON = 500


class Judgement(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    date: IsoDay
    field: Literal[review.JUDGED]  # type: ignore[valid-type]
    verdict: Verdict
    value: float | None = Field(None, strict=True, ge=-1e6, le=1e6)
    """The value that you saw. If it has been corrected since, the request gets 409."""
    reason: str | None = Field(None, max_length=MAX_REASON, pattern=r"^[^\x00]*$")


class Judged(BaseModel):
    judged: int
    forecast: Forecast | None


class Flags(BaseModel):
    flags: list[Flag]


class Estimate(BaseModel):
    date: dt.date
    field: str
    estimate: float


class Estimates(BaseModel):
    station: str
    method: Literal["kalman_filter"] = "kalman_filter"
    estimates: list[Estimate]


class _Days(NamedTuple):
    first: dt.date
    last: dt.date


async def _days(
    board: TheBoard,
    first: Annotated[IsoDay | None, Query(alias="from")] = None,
    last: Annotated[IsoDay | None, Query(alias="to")] = None,
) -> _Days:
    latest = board.desk.clock().date() + DAY  # it is tomorrow already at some stations
    for field, day in (("from", first), ("to", last)):
        if day and day < EARLIEST_DAY:
            raise FieldError.at(field, f"{day} is before {EARLIEST_DAY}")
    if first and last and first > last:
        raise FieldError.at("from", f"{first} is after `to`, {last}")
    last = min(last or latest, latest)
    first = first or last - USUAL_DAYS * DAY
    if (last - first).days >= MAX_DAYS:
        raise FieldError.at("to", f"a request may cover {MAX_DAYS} days")
    return _Days(first, last)


Days = Annotated[_Days, Depends(_days)]

_JUDGEMENT = TypeAdapter(Judgement)
_SCHEMA = Judgement.model_json_schema()
_EXAMPLE = {"date": "2022-06-16", "field": "rain_mm", "verdict": "accepted", "value": 58.0}


@router.get("/flags", summary="List flagged values", response_model=Flags)
def list_flags(
    _: Reader,
    board: TheBoard,
    days: Days,
    station: str | None = None,
    status: Literal["open", "accepted", "rejected"] | None = None,
) -> Response:
    """Of the last 30 days by default, and of at most 366."""
    flags = review.list_flags(board.desk, station, *days)
    return json_response({"flags": [f._asdict() for f in flags if status in (None, f.status)]})


@router.post(
    "/stations/{id}/verdicts",
    summary="Accept or reject values",
    response_model=Judged,
    openapi_extra=documented_body(
        {"oneOf": [_SCHEMA, {"type": "array", "items": _SCHEMA}]}, one=_EXAMPLE
    ),
)
def post_verdicts(caller: Reviewer, name: StationName, body: RawBody, board: TheBoard) -> Response:
    """All or nothing. A rejected value stays in the record, and no forecast uses it."""
    station, value = board.register().find(name), parse_json(body)
    listed = isinstance(value, list)
    items = validate_each(_JUDGEMENT, value) if listed else [validate(_JUDGEMENT, value)]
    decisions = [review.Decision(**vars(item)) for item in items]
    board.show(review.judge(board.desk, station.id, decisions, f"key {caller.name}"))
    issued = board.awaited(station)
    return json_response(
        {"judged": len(items), "forecast": issued and orjson.Fragment(issued.body)}
    )


@router.get("/stations/{id}/estimates", summary="See how gaps in the weather are filled")
def list_estimates(_: Reader, name: StationName, board: TheBoard, days: Days) -> Estimates:
    """These were not observed. Rain is never filled in."""
    found = [Estimate(**each._asdict()) for each in estimates(board.desk, name, *days)]
    return Estimates(station=board.register().find(name).id, estimates=found)
