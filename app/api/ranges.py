"""The days or months that a request's `from` and `to` ask for."""

import datetime as dt
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, NamedTuple, TypeVar

import numpy as np
from fastapi import Depends, Query
from pydantic import BeforeValidator, WithJsonSchema

from app.api.inputs import IsoDay, TheForecastCache
from app.errors import FieldError
from app.science.months import YEAR_MONTHS, Months
from app.science.raindays import DAY, EARLIEST_DAY

End = TypeVar("End", dt.date, str)

USUAL_DAYS = 30
MAX_DAYS = 366

_MONTH = r"^[0-9]{4}-(0[1-9]|1[0-2])$"


class DayRange(NamedTuple):
    first: dt.date
    last: dt.date


def recent_days(usual: int) -> Callable[..., Awaitable[DayRange]]:
    async def dependency(
        forecast_cache: TheForecastCache,
        first: Annotated[IsoDay | None, Query(alias="from")] = None,
        last: Annotated[IsoDay | None, Query(alias="to")] = None,
    ) -> DayRange:
        latest = (
            forecast_cache.runtime.clock().date() + DAY
        )  # it is tomorrow already at some stations
        check_order(first, last, EARLIEST_DAY)
        last = min(last or latest, latest)
        first = first or last - usual * DAY
        if (last - first).days >= MAX_DAYS:
            raise FieldError.at("to", f"a request may cover {MAX_DAYS} days")
        return DayRange(first, last)

    return dependency


async def _any_days(
    first: Annotated[IsoDay | None, Query(alias="from")] = None,
    last: Annotated[IsoDay | None, Query(alias="to")] = None,
) -> DayRange:
    check_order(first, last, dt.date.min)
    return DayRange(first or dt.date.min, last or dt.date.max)


def _iso_month(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(_MONTH, value):
        return value
    raise ValueError(f"{value!r:.40} should be a month like 2023-01")


Days = Annotated[DayRange, Depends(recent_days(USUAL_DAYS))]
AnyDays = Annotated[DayRange, Depends(_any_days)]
_IsoMonth = Annotated[
    str, BeforeValidator(_iso_month), WithJsonSchema({"type": "string", "pattern": _MONTH})
]
FirstMonth = Annotated[
    _IsoMonth | None,
    Query(alias="from", description="Like 2023-01. By default, a year before `to`."),
]
LastMonth = Annotated[_IsoMonth | None, Query(alias="to", description="By default, this month.")]


def months_between(
    first: str | None, last: str | None, today: dt.date, most: int | None = None
) -> Months:
    """Return the months that `from` and `to` ask for.

    A range may run on into the future, which is left off, but may not start there.
    """
    this_month, earliest = f"{today:%Y-%m}", f"{EARLIEST_DAY:%Y-%m}"
    check_order(first, last, earliest)
    if first and first > this_month:
        raise FieldError.at("from", f"{first} is in the future; this month is {this_month}")
    end = np.datetime64(min(last or this_month, this_month))
    start = np.datetime64(first) if first else max(end - YEAR_MONTHS, np.datetime64(earliest))
    if len(months := np.arange(start, end + 1)) > (most or len(months)):
        cause = f"{start} to {end} is {len(months)} months, and a request may cover {most}"
        raise FieldError.at("from", cause)
    return months


def check_order(first: End | None, last: End | None, earliest: End) -> None:
    for field, end in (("from", first), ("to", last)):
        if end and end < earliest:
            raise FieldError.at(field, f"{end} is before {earliest}")
    if first and last and first > last:
        raise FieldError.at("from", f"{first} is after `to`, {last}")
