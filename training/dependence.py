"""Learning how rain hangs together across stations and days, for the traces."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri, owens_t

from app.science.distribution import Distribution
from app.science.network import Network
from app.science.raindays import day_of_year
from app.science.record import Record
from app.science.stations import distances_km
from app.science.traces import DEFAULT_SHARES, correlation_parts

# Dry days are all tied, so only whether a day is among its season's wettest is looked at.
WETTEST_SHARE = 0.2

_LAGS = np.arange(10)
_MOST_STATIONS = 200
_LEAST_DAYS = 200  # that a pair of stations has in common


def learn_shares(record: Record, network: Network) -> tuple[tuple[float, ...], ...]:
    """Return the shares of `traces.Shuffle` that best fit the record's tetrachoric correlations."""
    places = network.everyone[:: -(-len(network.ids) // _MOST_STATIONS)]
    usual = Distribution.from_steps(network.normals.steps[:][:, places].astype(np.float64))
    edge_mm = usual.quantiles([1 - WETTEST_SHARE])[day_of_year(record.days), :, 0]
    rain = record.rain[:, places]
    known = ((edge_mm > 0) & ~np.isnan(rain)).astype(np.float32)
    wet = known * (rain >= edge_mm)
    stations = [network.stations[place] for place in places]
    km, parts, found = distances_km(stations, stations), [], []
    # The correlation of two normal variables, and that of their both passing the same edge.
    normal = np.linspace(-0.5, 1, 151)
    both = WETTEST_SHARE - 2 * owens_t(ndtri(WETTEST_SHARE), np.sqrt((1 - normal) / (1 + normal)))
    of_passing = (both - WETTEST_SHARE**2) / (WETTEST_SHARE * (1 - WETTEST_SHARE))
    for lag in _LAGS:
        then, later = slice(len(wet) - lag), slice(lag, None)
        days = known[then].T @ known[later]
        one, other, together = (
            (a[then].T @ b[later]) / np.maximum(days, 1)
            for a, b in ((wet, known), (known, wet), (wet, wet))
        )
        spread = np.sqrt(one * (1 - one) * other * (1 - other))
        counted = (days >= _LEAST_DAYS) & (spread > 0)
        # A station with itself counts as much as with all of the others.
        weight = np.sqrt(1 + (km[counted] == 0) * len(places))
        passing = (together - one * other)[counted] / spread[counted]
        found.append(weight * np.interp(passing, of_passing, normal))
        parts.append(weight[:, None, None] * correlation_parts(km[counted], lag + 0 * weight))
    if not len(found[0]):
        return DEFAULT_SHARES
    shares = nnls(np.concatenate(parts).reshape(-1, np.size(DEFAULT_SHARES)), np.hstack(found))[0]
    by_range = (shares / shares.sum()).reshape(len(DEFAULT_SHARES), -1).round(3)
    return tuple(map(tuple, by_range.tolist()))
