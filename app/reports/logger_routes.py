"""Posting a logger's readings, which add up to its station's rain days."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

import numpy as np
import orjson
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from app.api.inputs import (
    RawBody,
    StationName,
    TheForecastCache,
    TheIntake,
    documented_body,
    json_response,
    parse_json,
    validate,
    validate_each,
)
from app.errors import FieldError
from app.keys.auth import Observer
from app.observations.schemas import IsoTime
from app.reports.routes import SENDER_CLOCK_SKEW
from app.reports.schemas import StationReceipt
from app.science import loggers
from app.science.loggers import MOST_RUNNING_MM, Log, LoggerKind
from app.science.raindays import EARLIEST_DAY
from app.science.variables import RAIN, VARIABLES

router = APIRouter(tags=["Observations"])

_FIELDS = {LoggerKind.AMOUNTS: RAIN, LoggerKind.TIPS: "tip_mm", LoggerKind.RUNNING: "total_mm"}


class LoggerReading(BaseModel):
    """One reading, with one of `rain_mm`, `tip_mm` and `total_mm`. Null is one that failed."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    time: IsoTime
    rain_mm: float | None = Field(None, ge=0, le=VARIABLES[RAIN].high, strict=True)
    """The rain in the `minutes` that ended at that time."""
    minutes: int | None = Field(None, ge=1, le=1_440, strict=True)
    tip_mm: float | None = Field(None, ge=0, le=100, strict=True)
    """A tip of the bucket."""
    total_mm: float | None = Field(None, ge=0, le=MOST_RUNNING_MM, strict=True)
    """A running total."""

    @property
    def kind(self) -> LoggerKind:
        return next(kind for kind, name in _FIELDS.items() if name in self.model_fields_set)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if len(self.model_fields_set & {*_FIELDS.values()}) != 1:
            raise ValueError(f"give one of {', '.join(_FIELDS.values())}")
        if (self.kind is LoggerKind.AMOUNTS) != (self.minutes is not None):
            raise ValueError("rain_mm and minutes must be given together")
        return self


_READING = TypeAdapter(LoggerReading)
_SCHEMA = LoggerReading.model_json_schema()


@router.post(
    "/stations/{id}/logger",
    summary="Report a logger's readings",
    response_model=StationReceipt,
    openapi_extra=documented_body(
        {"oneOf": [_SCHEMA, {"type": "array", "items": _SCHEMA}]},
        dry_hour={"time": "2022-01-16T14:00+06:00", "rain_mm": 0, "minutes": 60},
    ),
)
def post_readings(
    caller: Observer,
    name: StationName,
    body: RawBody,
    forecast_cache: TheForecastCache,
    intake: TheIntake,
) -> Response:
    """All or nothing. A rain day that readings cover gets a total, and any other rain so far."""
    station = forecast_cache.register().find(name)
    caller.require_station(station.id)
    value = parse_json(body)
    items = (
        validate_each(_READING, value) if isinstance(value, list) else [validate(_READING, value)]
    )
    log = _as_log(items, forecast_cache.runtime.clock(), listed=isinstance(value, list))
    tally, flags = intake.report_log(station, log, f"logger, key {caller.name}")
    issued = forecast_cache.awaited(station)
    forecast = issued and orjson.Fragment(issued.body)
    return json_response(
        vars(tally) | {"flags": [f._asdict() for f in flags], "forecast": forecast}
    )


def _as_log(items: Sequence[LoggerReading], now: datetime, *, listed: bool) -> Log:
    def fault(place: int, cause: str) -> FieldError:
        return FieldError.at(f"[{place}].time" if listed else "time", cause)

    for place, item in enumerate(items):
        if item.time > now + SENDER_CLOCK_SKEW or item.time.year <= EARLIEST_DAY.year:
            raise fault(place, f"is in the future, or not after {EARLIEST_DAY.year}")
    log = np.zeros(0, loggers.READING)
    for kind, name in _FIELDS.items():
        places = [place for place, item in enumerate(items) if item.kind is kind]
        places.sort(key=lambda place: items[place].time)
        ends_s = np.array([items[place].time.timestamp() for place in places], np.int64)
        rain_mm = np.array([getattr(items[place], name) for place in places], np.float64)
        starts_s = ends_s - [60 * (items[place].minutes or 0) or 1 for place in places]
        if kind is LoggerKind.TIPS:
            log = loggers.updated(log, loggers.tips_of(ends_s, rain_mm))
            continue
        for at in np.flatnonzero(starts_s[1:] < ends_s[:-1]):
            raise fault(places[at + 1], f"overlaps the reading [{places[at]}]")
        log = loggers.updated(log, loggers.log_of(kind, starts_s, ends_s, rain_mm))
    return log
