"""Filling a short gap in a continuous variable, from earlier days alone."""

import numpy as np

from app.science.distribution import Floats

LONGEST_GAP_DAYS = 3

# A station's departure from its neighbours is a slow state, plus the day's own noise.
PERSISTENCE = 0.7
STATE_SHARE = 0.5  # of the departure's variance


def fill_latest(own: Floats, neighbours: Floats) -> Floats:
    """Return the last day's anomaly: as reported, or else estimated, or NaN after a long gap.

    Both are [day, ...] anomalies, oldest first. Silent neighbours are taken as normal.
    """
    level = np.nan_to_num(neighbours)
    state, variance = np.zeros(own.shape[1:]), np.full(own.shape[1:], STATE_SHARE)
    for departure in own[:-1] - level[:-1]:
        seen = ~np.isnan(departure)
        gain = seen * variance / (variance + 1 - STATE_SHARE)
        state = PERSISTENCE * (state + gain * np.where(seen, departure - state, 0))
        variance = PERSISTENCE**2 * ((1 - gain) * variance - STATE_SHARE) + STATE_SHARE
    short = ~np.isnan(own[-1 - LONGEST_GAP_DAYS :]).all(axis=0)
    latest: Floats = np.where(np.isnan(own[-1]) & short, level[-1] + state, own[-1])
    return latest
