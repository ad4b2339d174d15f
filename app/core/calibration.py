"""From the members' estimate to a full distribution.

A member estimates how far the square root of the day's rain will lie from its normal.
Calibration shifts each of climatology's steps by a linear function of that anomaly, so
coefficients of zero give climatology exactly.
"""

import numpy as np

from app.core.distribution import Floats

# The first two vanish with the anomaly; the rest let the season reshape the distribution.
TERMS = ("anomaly", "log_ratio", "one", "normal", "log_normal", "log_ratio_squared", "product")

# Keeps the logarithms finite in the dry season, in square-root millimetres.
_FLOOR = 0.2


def terms(anomaly: Floats, normal: Floats) -> Floats:
    """The values of `TERMS`, in a new last axis."""
    log_normal = np.log(normal + _FLOOR)
    log_ratio = np.log(np.maximum(normal + anomaly, 0) + _FLOOR) - log_normal
    one = np.ones_like(anomaly)
    columns = anomaly, log_ratio, one, normal, log_normal, log_ratio**2, anomaly * normal
    return np.stack(columns, axis=-1)


def step_shifts(anomaly: Floats, normal: Floats, coefficients: Floats) -> Floats:
    """[row, lead] estimates and [lead, term, rung] coefficients give [row, lead, rung]."""
    by_lead = terms(anomaly, normal).swapaxes(0, 1) @ coefficients
    return by_lead.swapaxes(0, 1)
