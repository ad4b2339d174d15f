"""Simulated weather-model runs of known quality, for the demo, the tests and the benchmarks.

Each day's rain is turned into a normal score by its climatology. A run sees that score through
noise that grows with its horizon, so the best that any blend could do with it is known exactly.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from app.science.distribution import LADDER_MM, Distribution, Floats
from app.science.loggers import HOUR_S, day_ends_s
from app.science.network import Network
from app.science.raindays import day_of_year
from app.science.record import Record
from app.science.runs import Periods

MODEL = "simulated-model"

# Of a run's score with the true one, by lead.
CORRELATIONS = (0.85, 0.8, 0.75, 0.7, 0.62, 0.55, 0.45, 0.35, 0.25, 0.15)

_BIAS = 0.7  # of its amounts, as models have too little heavy rain
_LEVELS = ndtr(np.linspace(-4, 4, 161))


class SimulatedRuns:
    """A run for each of a record's days, which starts 12 hours before that rain day ends."""

    def __init__(
        self,
        network: Network,
        record: Record,
        correlations: Sequence[float] = CORRELATIONS,
        seed: int = 0,
    ) -> None:
        self._network, self._days = network, record.days
        self._correlations, random = np.array(correlations), np.random.default_rng(seed)
        steps = network.normals.steps[day_of_year(record.days)[:, None], network.everyone]
        self._usual = Distribution.from_steps(steps.astype(np.float64))
        rain = np.nan_to_num(record.rain).astype(np.float64)
        # Gauges round down to whole millimetres, and all dry days are tied.
        low, high = (self._usual.reaching(np.floor(rain) + more) for more in (1, 0))
        score = -ndtri(random.uniform(low, high).clip(1e-6, 1 - 1e-6))
        # An earlier run is a later one with more noise, and so adds nothing to it.
        by_lead, before = [], 1.0
        for correlation in correlations:
            kept = correlation / before if before else 0
            score = kept * score + np.sqrt(1 - kept**2) * random.standard_normal(score.shape)
            by_lead.append(score)
            before = correlation
        self._scores = np.array(by_lead)  # [lead, day, station]

    def periods(self, members: int = 1) -> Periods:
        """Return the runs. An ensemble's members lie half as far apart as they should."""
        network, days = self._network, self._days
        spread = np.sqrt(1 - self._correlations**2)[:, None, None, None] / 2
        scores = self._scores[..., None] + spread * ndtri((np.arange(members) + 0.5) / members)
        rain_mm = _BIAS * self._amounts(scores)
        lead, row, place = np.indices(self._scores.shape).reshape(3, -1)
        around = np.arange(days[0] - len(self._scores), days[-1] + 1)
        ends_s = np.array([day_ends_s(calendar, around) for calendar in network.calendars])
        calendar, row = network.calendar_of[place], row + len(self._scores)
        run_s = ends_s[calendar, row - lead - 1] - 12 * HOUR_S
        periods = Periods(
            np.array(network.ids, object)[place],
            run_s,
            run_s + 8 * HOUR_S,
            ends_s[calendar, row - 1],
            ends_s[calendar, row],
            rain_mm.reshape(-1, members).round(2).astype(np.float32),
        )
        return periods[periods.order()]

    def best_quantiles(self, levels: Sequence[float]) -> Floats:
        """Return the best forecast that each run allows, as [lead, day, station, level]."""
        correlation = self._correlations[:, None, None, None]
        scores = correlation * self._scores[..., None] + np.sqrt(1 - correlation**2) * ndtri(levels)
        return np.floor(self._amounts(scores))

    def _amounts(self, scores: Floats) -> Floats:
        """Turn [lead, day, station, any] normal scores into climatology's amounts."""
        table = self._usual.quantiles(_LEVELS.tolist())
        place = np.interp(ndtr(scores), _LEVELS, np.arange(len(_LEVELS) - 0.0)).clip(
            max=len(_LEVELS) - 1.001
        )
        low, high = (
            np.take_along_axis(table[None], place.astype(np.int64) + n, -1) for n in (0, 1)
        )
        amounts: Floats = low + place % 1 * (high - low)
        return np.where(amounts >= LADDER_MM[0], amounts, 0)
