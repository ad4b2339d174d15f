"""Keeping forecasts, so that they can be scored when their days have been observed."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from app.forecasts.archive_queries import Archived
from app.models.fallback import LEADS
from app.models.forecaster import Outcome
from app.science.distribution import LADDER_MM, Distribution
from app.science.raindays import Calendar, Issue
from app.science.scores import DECILES
from app.science.summary import THRESHOLDS_MM

# After an issue's time. A revision that comes later was too late to be of use.
CUT_OFF = timedelta(hours=6)

# The forecast and then climatology, by lead. Half floats keep three digits, in half the space.
ARCHIVED = np.dtype(
    [
        ("deciles_mm", "<f2", (2, LEADS, len(DECILES))),
        ("chances", "<f2", (2, LEADS, len(THRESHOLDS_MM))),
    ]
)


# The whole curves, for exact scores: the forecast, the same before guidance, and climatology.
CURVES_SHAPE = 3, LEADS, len(LADDER_MM)


def in_time(calendar: Calendar, origin: date, issue: Issue, now: datetime) -> bool:
    return now < calendar.issue_time(origin, issue) + CUT_OFF


def archived(outcome: Outcome) -> NDArray[np.void]:
    """Return the figures to archive, as an array indexed by [day, target]."""
    figures, both = np.zeros(outcome.coverage.age.shape, ARCHIVED), (outcome.rain, outcome.normal)
    figures["deciles_mm"] = np.stack([rain.quantiles(DECILES) for rain in both], axis=2)
    figures["chances"] = np.stack([rain.exceedance(THRESHOLDS_MM) for rain in both], axis=2)
    return figures


def archived_curves(outcome: Outcome, unguided: Outcome) -> NDArray[np.float16]:
    """Return the curves to archive as steps, which stay valid at any precision."""
    steps = [rain.steps() for rain in (outcome.rain, unguided.rain, outcome.normal)]
    return np.stack(steps, axis=2).astype("<f2")


def curves_of(entries: Sequence[Archived], whole_mm: bool) -> Distribution:
    """Return archived curves as [entry, kind, lead]. They are NaN where none were kept."""
    none = np.full(CURVES_SHAPE, np.nan, "<f2").tobytes()
    steps = np.frombuffer(b"".join(entry.curves or none for entry in entries), "<f2")
    return Distribution.from_steps(steps.reshape(-1, *CURVES_SHAPE).astype(np.float64), whole_mm)
