"""Estimating normals from the training years."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from app.science.distribution import LADDER_MM, TOTALS_LADDER_MM, Floats
from app.science.months import YEAR_MONTHS
from app.science.normals import Normals, modelled_scale
from app.science.raindays import YEAR_DAYS, day_of_year
from app.science.record import Record
from app.science.stations import Station, distances_km
from app.science.totals import NORMALS_EVERY_DAYS, over_spans
from training.dataset import outcomes

SEASON_WIDTH_DAYS = 10.0
REGION_WIDTH_KM = 60.0

# How many days of a station's own record weigh as much as its region's estimate.
REGION_DAYS = 30.0

# Weather this many of the network's standard deviations out is a fault, such as 0 for missing.
WILD_SD = 8.0

WHOLE_SHARE = 0.98


def estimate_normals(record: Record, stations: Sequence[Station]) -> Normals:
    """Seasonal means in which a thin record leans on its region, and that on the network.

    So heavy rain never gets a chance of zero just because none was seen in that season.
    """
    season = day_of_year(record.days)
    apart = np.abs(np.arange(YEAR_DAYS)[:, None] - np.arange(YEAR_DAYS))
    window = np.exp(-0.5 * (np.minimum(apart, YEAR_DAYS - apart) / SEASON_WIDTH_DAYS) ** 2)
    region = np.exp(-distances_km(stations, stations) / REGION_WIDTH_KM)

    def seasonal_sum(daily: Floats) -> Floats:
        sums = np.zeros((YEAR_DAYS, len(stations)))
        np.add.at(sums, season, daily)
        smoothed: Floats = window @ sums
        return smoothed

    def seasonal_mean(daily: Floats, overall: float) -> Floats:
        total, count = seasonal_sum(np.nan_to_num(daily)), seasonal_sum(~np.isnan(daily) * 1.0)
        regional = (total @ region + overall) / (count @ region + 1)
        mean: Floats = (total + REGION_DAYS * regional) / (count + REGION_DAYS)
        return mean

    def moments(daily: Floats) -> tuple[Floats, Floats]:
        mean = seasonal_mean(daily, float(np.nanmean(daily)))
        squares = (daily - mean[season]) ** 2
        return mean, np.sqrt(seasonal_mean(squares, float(np.nanmean(squares))))

    def steps(rain_mm: NDArray[np.floating], ladder_mm: Floats) -> list[Floats]:
        odds = []
        for below, rung in pairwise(np.array([0, *ladder_mm], np.float32)):
            reached = np.where(rain_mm >= below, rain_mm >= rung, np.nan)
            # Rungs that no day reached still need odds: one in four makes the tail thin out.
            overall = (np.nansum(reached) + 0.25) / (np.isfinite(reached).sum() + 1)
            chance = seasonal_mean(reached, overall)
            odds.append(np.log(chance / (1 - chance)))
        return odds

    values = modelled_scale(record.values)
    for daily in values[1:]:
        mean, spread = moments(daily)
        daily[np.abs(daily - mean[season]) > WILD_SD * np.median(spread)] = np.nan
    means, spreads = zip(*map(moments, values), strict=True)
    totals = [
        odds[::NORMALS_EVERY_DAYS].astype(np.float16)  # as a bundle holds them
        for total in np.moveaxis(over_spans(outcomes(record, record.days)), -1, 0)
        for odds in steps(total, TOTALS_LADDER_MM)
    ]
    tables = means, spreads, steps(record.rain, LADDER_MM), totals
    no_months = np.zeros((YEAR_MONTHS, len(stations), 0), np.float32)  # they build on these
    return Normals(*[*(np.stack(table, axis=-1).astype(np.float32) for table in tables), no_months])


def reports_whole_mm(record: Record) -> bool:
    wet = record.rain[record.rain > 0]
    return bool(np.mean(wet == np.floor(wet)) >= WHOLE_SHARE)
