"""Flagged values, verdicts on them, and the estimates that fill gaps."""

import datetime as dt
from collections.abc import Sequence
from typing import Literal

import orjson
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from app.api.inputs import (
    IsoDay,
    RawBody,
    StationName,
    TheForecastCache,
    TheJobMonitor,
    documented_body,
    json_response,
    parse_json,
    validate,
    validate_each,
)
from app.api.ranges import Days
from app.forecasts.schemas import Forecast
from app.jobs.monitor import JobMonitor
from app.keys.auth import Reader, Reviewer
from app.outlooks.weather_estimates import estimates
from app.quality import checking, verdicts
from app.quality.flags import Status
from app.reports.schemas import Flag
from app.science.screening import Verdict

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
    forecast_cache: TheForecastCache,
    days: Days,
    station: str | None = None,
    status: Status | None = None,
) -> Response:
    """Covers the last 30 days by default, and at most 366."""
    flags = checking.list_flags(forecast_cache.runtime, station, *days)
    return json_response({"flags": [f._asdict() for f in flags if status in (None, f.status)]})


@router.post(
    "/stations/{id}/verdicts",
    summary="Accept or reject values",
    response_model=Judged,
    openapi_extra=documented_body(
        {"oneOf": [_SCHEMA, {"type": "array", "items": _SCHEMA}]}, one=_EXAMPLE
    ),
)
def post_verdicts(
    caller: Reviewer, name: StationName, body: RawBody, monitor: TheJobMonitor
) -> Response:
    """All or nothing. A rejected value stays in the record, and no forecast uses it."""
    forecast_cache = monitor.forecast_cache
    station, value = forecast_cache.register().find(name), parse_json(body)
    listed = isinstance(value, list)
    items = validate_each(_JUDGEMENT, value) if listed else [validate(_JUDGEMENT, value)]
    decisions = [verdicts.Decision(**vars(item)) for item in items]
    judge_and_reissue(monitor, station.id, decisions, f"key {caller.name}")
    issued = forecast_cache.awaited(station)
    return json_response(
        {"judged": len(items), "forecast": issued and orjson.Fragment(issued.body)}
    )


@router.get("/stations/{id}/estimates", summary="See how gaps in the weather are filled")
def list_estimates(
    _: Reader, name: StationName, forecast_cache: TheForecastCache, days: Days
) -> Estimates:
    """These were not observed. Forecasts never fill in rain; `/estimates/days` estimates it."""
    found = [Estimate(**each._asdict()) for each in estimates(forecast_cache.runtime, name, *days)]
    return Estimates(station=forecast_cache.register().find(name).id, estimates=found)


def judge_and_reissue(
    monitor: JobMonitor, station_id: str, decisions: Sequence[verdicts.Decision], source: str
) -> None:
    verdicts.judge(monitor.runtime, station_id, decisions, source)
    monitor.note_write()
    monitor.forecast_cache.reissue([station_id])
