"""Calendar months, and a record laid out by them."""

from datetime import date

import numpy as np
from numpy.typing import NDArray

from app.science.raindays import Days
from app.science.record import Record

Months = NDArray[np.datetime64]

YEAR_MONTHS = 12
LONGEST_MONTH_DAYS = 31


def month_range(first: date, last: date) -> Months:
    """Return every month from that of `first` to that of `last`."""
    return np.arange(np.datetime64(first, "M"), np.datetime64(last, "M") + 1)


def bounds(months: Months) -> tuple[date, date]:
    """Return the first day of the first month, and the last day of the last."""
    return months[0].astype("M8[D]").item(), ((months[-1] + 1).astype("M8[D]") - 1).item()


def month_of_year(times: Months | Days) -> NDArray[np.int64]:
    """Return the month of the year, from 0 for January."""
    return times.astype("M8[M]").astype(np.int64) % YEAR_MONTHS


def lengths(months: Months) -> NDArray[np.int64]:
    days: NDArray[np.int64] = ((months + 1).astype("M8[D]") - months).astype(np.int64)
    return days


def month_days(months: Months) -> tuple[Days, NDArray[np.bool_]]:
    """Return 31 days from each month's first as [month, day], and which lie in the month."""
    count = np.arange(LONGEST_MONTH_DAYS)
    return months.astype("M8[D]")[:, None] + count, count < lengths(months)[:, None]


def by_month(record: Record, months: Months) -> NDArray[np.float32]:
    """Lay a record out as [variable, month, day, station]. Days past a month's end are missing."""
    days, inside = month_days(months)
    whole = record.between(days[0, 0].item(), days[-1, -1].item())
    return np.where(inside[..., None], whole.values[:, whole.rows(days)], np.float32(np.nan))
