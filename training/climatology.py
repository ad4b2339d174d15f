"""Estimating normals from the training years."""

from collections.abc import Sequence

import numpy as np

from app.core.distribution import LADDER_MM, Floats
from app.core.normals import Normals, modelled_scale
from app.core.raindays import YEAR_DAYS, day_of_year
from app.core.record import Record
from app.core.stations import Station, distances_km

SEASON_WIDTH_DAYS = 10.0
REGION_WIDTH_KM = 60.0

# How many days of a station's own record weigh as much as its region's estimate.
REGION_DAYS = 30.0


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

    means, spreads, steps = [], [], []
    for daily in modelled_scale(record.values):
        means.append(seasonal_mean(daily, np.nanmean(daily)))
        squares = (daily - means[-1][season]) ** 2
        spreads.append(np.sqrt(seasonal_mean(squares, np.nanmean(squares))))
    for below, rung in zip([0, *LADDER_MM[:-1]], LADDER_MM, strict=True):
        reached = np.where(
            record.rain >= np.float32(below), record.rain >= np.float32(rung), np.nan
        )
        # Rungs that no day reached still need odds: one in four makes the tail thin out.
        overall = (np.nansum(reached) + 0.25) / (np.isfinite(reached).sum() + 1)
        chance = seasonal_mean(reached, overall)
        steps.append(np.log(chance / (1 - chance)))
    return Normals(*(np.stack(t, axis=-1).astype(np.float32) for t in (means, spreads, steps)))
