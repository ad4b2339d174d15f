"""A seeded, simulated monsoon climate for the demo, the tests and the benchmarks.

Moisture is a field that persists and drifts west. It sets a calendar day's weather and
most of the next rain day's rain, as in the real record, so a model can learn from it.
"""

from collections.abc import Sequence
from datetime import date

import numpy as np

from app.science.raindays import YEAR_DAYS, day_of_year, day_range
from app.science.readings import Readings
from app.science.stations import Places, Positions, Station, offsets_between, positions
from app.science.variables import CODES

LABEL = "Simulated data: no value here was observed"

_SYSTEM_KM = 250.0
_DRIFT_KM = 80.0
_PERSISTENCE = 0.7
_MONSOON_PEAK_DAY = 196

# The field is smooth, so this many stations can drive it for any number of others.
_MOST_SOURCES = 128


def simulate(stations: Sequence[Station], first: date, last: date, seed: int = 0) -> Readings:
    """Simulate each station's rain, temperature, humidity and sunshine, by station then day."""
    random = np.random.default_rng(seed)
    days = day_range(first, last)
    shape = len(days), len(stations)

    position = positions(stations)
    sources = _spread_out(position)
    east, north = offsets_between(position[:, None], position[sources])
    spread = np.exp(-np.hypot(east, north) / _SYSTEM_KM * 2)
    spread /= np.linalg.norm(spread, axis=1, keepdims=True)
    upwind = np.exp(-np.hypot(east - _DRIFT_KM, north) / _DRIFT_KM)
    upwind /= upwind.sum(axis=1, keepdims=True)
    field = random.standard_normal((len(days) + 1, len(sources))) @ spread.T
    carried = _PERSISTENCE * upwind
    for day in range(1, len(field)):
        field[day] = carried @ field[day - 1, sources] + 0.75 * field[day]

    def noise(size: float) -> np.ndarray:
        return random.normal(0, size, shape)

    angle = 2 * np.pi * (day_of_year(days)[:, None] - _MONSOON_PEAK_DAY) / YEAR_DAYS
    monsoon, moisture = (1 + np.cos(angle)) / 2, field[1:]
    wetness = 0.8 * field[:-1] + noise(0.6) + 2.3 * monsoon**1.5 - 1.8
    daily = {
        "rain_mm": np.minimum(19 * np.maximum(wetness, 0) ** 1.7, 600).round(),
        "temp_mean_c": (19 + 10.5 * np.sqrt(monsoon) - 0.7 * moisture + noise(0.9)).round(1),
        "humidity_pct": np.clip(73 + 13 * monsoon + 4 * moisture + noise(3), 20, 100).round(),
        "sunshine_h": np.clip(7.5 - 3 * monsoon - 1.8 * moisture + noise(1.5), 0, 12).round(1),
    }
    ids = np.array([station.id for station in stations], dtype=object)
    return Readings(
        np.repeat(ids, len(days) * len(daily)),
        np.tile(np.repeat(days, len(daily)), len(stations)),
        np.tile(np.array([CODES[name] for name in daily], np.int8), len(days) * len(stations)),
        np.array(list(daily.values())).T.ravel(),
    )


def _spread_out(position: Positions) -> Places:
    """Choose the stations that drive the field, each as far as can be from those before it."""
    if len(position) <= _MOST_SOURCES:
        return np.arange(len(position))
    chosen, km = [0], np.full(len(position), np.inf)
    while len(chosen) < _MOST_SOURCES:
        km = np.minimum(km, np.hypot(*offsets_between(position[chosen[-1]], position)))
        chosen.append(int(km.argmax()))
    return np.unique(chosen)
