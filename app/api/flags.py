"""Flagged values, verdicts on them, and the estimates that fill gaps."""

import datetime as dt
from collections.abc import Sequence
from typing import Literal

import orjson
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from app.api.auth import Reader, Reviewer
from app.api.inputs import (
    IsoDay,
    RawBody,
    StationName,
    TheBoard,
    TheWatch,
    documented_body,
    json_response,
    parse_json,
    validate,
    validate_each,
)
from app.api.ranges import Days
from app.core.flags import Status
from app.core.screening import Verdict
from app.forecasting import checking, review
from app.forecasting.document import Forecast
from app.forecasting.estimates import estimates
from app.forecasting.receipts import Flag
from app.jobs.catching_up import Watch

router = APIRouter(tags=["Quality control"])

MAX_REASON = 500


class Judgement(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    date: IsoDay
    field: Literal[checking.JUDGED]  # type: ignore[valid-type]
    verdict: Verdict
    value: float | None = Field(None, strict=True, ge=-1e6, le=1e6)
    """The value that you saw. If it has been corrected since, the request gets 409."""
    status: Status | None = None
    """The status that you saw. If someone has given the other verdict since, it gets 409."""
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


_JUDGEMENT = TypeAdapter(Judgement)
_SCHEMA = Judgement.model_json_schema()
_EXAMPLE = {"date": "2022-06-16", "field": "rain_mm", "verdict": "accepted", "value": 58.0}


@router.get("/flags", summary="List flagged values", response_model=Flags)
def list_flags(
    _: Reader,
    board: TheBoard,
    days: Days,
    station: str | None = None,
    status: Status | None = None,
) -> Response:
    """Of the last 30 days by default, and of at most 366."""
    flags = checking.list_flags(board.desk, station, *days)
    return json_response({"flags": [f._asdict() for f in flags if status in (None, f.status)]})


@router.post(
    "/stations/{id}/verdicts",
    summary="Accept or reject values",
    response_model=Judged,
    openapi_extra=documented_body(
        {"oneOf": [_SCHEMA, {"type": "array", "items": _SCHEMA}]}, one=_EXAMPLE
    ),
)
def post_verdicts(caller: Reviewer, name: StationName, body: RawBody, watch: TheWatch) -> Response:
    """All or nothing. A rejected value stays in the record, and no forecast uses it."""
    board = watch.board
    station, value = board.register().find(name), parse_json(body)
    listed = isinstance(value, list)
    items = validate_each(_JUDGEMENT, value) if listed else [validate(_JUDGEMENT, value)]
    decisions = [review.Decision(**vars(item)) for item in items]
    judge_and_reissue(watch, station.id, decisions, f"key {caller.name}")
    issued = board.awaited(station)
    return json_response(
        {"judged": len(items), "forecast": issued and orjson.Fragment(issued.body)}
    )


@router.get("/stations/{id}/estimates", summary="See how gaps in the weather are filled")
def list_estimates(_: Reader, name: StationName, board: TheBoard, days: Days) -> Estimates:
    """These were not observed. Forecasts never fill in rain; `/estimates/days` estimates it."""
    found = [Estimate(**each._asdict()) for each in estimates(board.desk, name, *days)]
    return Estimates(station=board.register().find(name).id, estimates=found)


def judge_and_reissue(
    watch: Watch, station_id: str, decisions: Sequence[review.Decision], source: str
) -> None:
    review.judge(watch.desk, station_id, decisions, source)
    watch.note_write()
    watch.board.reissue([station_id])
