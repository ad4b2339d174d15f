"""Keeping forecasts, so that they can be scored when their days have been observed."""

from datetime import date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from app.models.fallback import LEADS
from app.models.forecaster import Outcome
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


def in_time(calendar: Calendar, origin: date, issue: Issue, now: datetime) -> bool:
    return now < calendar.issue_time(origin, issue) + CUT_OFF


def archived(outcome: Outcome) -> NDArray[np.void]:
    """Return the figures to archive, as an array indexed by [day, target]."""
    figures, both = np.zeros(outcome.coverage.age.shape, ARCHIVED), (outcome.rain, outcome.normal)
    figures["deciles_mm"] = np.stack([rain.quantiles(DECILES) for rain in both], axis=2)
    figures["chances"] = np.stack([rain.exceedance(THRESHOLDS_MM) for rain in both], axis=2)
    return figures
