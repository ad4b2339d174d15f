"""What gauges showed on each day and in each month, with nothing filled in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import Floats
from app.science.months import Months, by_month, lengths
from app.science.record import Record
from app.science.variables import RAIN

DRY_BELOW_MM = 2

_LAYERS = (RAIN, "wet", "rained")


class Gauges(Record):
    """Each day's rain, whether it was wet, and whether it is known to have rained.

    A total over several days of one month stands on its last day, with none on the others. So
    the month's rain is known, though which days were wet may not be.
    """

    @classmethod
    def of_days(cls, record: Record) -> Self:
        rain = record.rain
        values = np.array([rain, wet_days(rain), np.zeros_like(rain)])
        return cls(record.first, _LAYERS, record.station_ids, values)

    @classmethod
    def of_amounts(
        cls, given: Record, spans: NDArray[np.float32], rained: NDArray[np.bool_]
    ) -> Self:
        """Build from amounts of rain that each cover `spans` days."""
        rain = np.where(spans > 1, np.float32(np.nan), given.rain)
        wet = wet_days(rain)
        if (totals := (spans > 1) & ~np.isnan(given.rain)).any():
            _add_totals(given, totals, spans[totals].astype(np.int64), rain, wet)
        values = np.array([rain, wet, rained & ~(spans > 1)])
        return cls(given.first, _LAYERS, given.station_ids, values)


@dataclass(frozen=True)
class ObservedMonths:
    """Each month's observed days, rain, dry days and longest dry spell, as [month, station].

    All but `days` are NaN where a missing day hides them. A spell counts from its start,
    which may lie in an earlier month.
    """

    days: NDArray[np.int64]
    rain_mm: Floats
    dry_days: Floats
    longest_dry_spell: Floats

    @classmethod
    def of(cls, gauges: Gauges, months: Months) -> Self:
        rain, wet, _ = by_month(gauges, months)
        days, length = np.isfinite(rain).sum(axis=1), lengths(months)[:, None]
        complete = days == length
        counted = complete & (np.isfinite(wet).sum(axis=1) == length)
        spells = dry_spells(gauges.values[1])
        longest = by_month(replace(gauges, values=spells[None].astype(np.float32)), months)[0]
        return cls(
            days,
            np.where(complete, added_mm(rain), np.nan),
            np.where(counted, (wet == 0).sum(axis=1), np.nan),
            np.where(counted, np.nan_to_num(longest).max(axis=1), np.nan),
        )


def dry_spells(wet: NDArray[np.float32]) -> NDArray[np.int64]:
    """Return the known dry days in a row that end with each day of [day, station]."""
    so_far = np.cumsum(wet == 0, axis=0)
    return np.asarray(so_far - np.maximum.accumulate(so_far * (wet != 0), axis=0))


def wet_days(rain_mm: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return 1 where a day is wet, 0 where it is dry and NaN where it is missing."""
    wet: NDArray[np.float32] = (rain_mm >= DRY_BELOW_MM) + 0 * rain_mm
    return wet


def added_mm(rain_mm: NDArray[np.float32]) -> Floats:
    """Sum [month, day, station] rain over the known days, and round off float32's error."""
    return np.asarray(np.nansum(rain_mm, axis=1, dtype=np.float64)).round(3)


def _add_totals(
    given: Record,
    totals: NDArray[np.bool_],
    spans: NDArray[np.int64],
    rain: NDArray[np.float32],
    wet: NDArray[np.float32],
) -> None:
    """Put what the totals tell into `rain` and `wet`, which hold the single days."""
    end, place = np.nonzero(totals)
    start, amount, last = np.maximum(end + 1 - spans, 0), given.rain[totals], given.days[end]

    def covering(chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Count the chosen totals that cover each day."""
        edges = np.zeros((len(rain) + 1, rain.shape[1]), np.int64)
        np.add.at(edges, (start[chosen], place[chosen]), 1)
        np.add.at(edges, (end[chosen] + 1, place[chosen]), -1)
        return np.cumsum(edges[:-1], axis=0)

    before = np.cumsum(np.pad(np.nan_to_num(rain), [(1, 0), (0, 0)]), axis=0, dtype=np.float64)
    # Less than its own days' readings, a total leaves no way to tell which is right.
    sound = (before[end, place] - before[start, place]).round(3) <= amount.astype(float).round(3)
    one_month = (last + 1 - spans).astype("M8[M]") == last.astype("M8[M]")
    counts = sound & (one_month | (amount == 0))
    wet[np.isnan(wet) & (covering(sound & (amount < DRY_BELOW_MM)) > 0)] = 0
    rain[covering(counts) > 0] = 0
    rain[end[counts], place[counts]] = amount[counts]
    rain[(covering(amount > 0) > 1) | (covering(~sound) > 0)] = np.nan
