"""Kalman cleaning, with the service's filter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.core.kalman import fill_latest
from training.studies.tasks import Frame

LEVEL_DAYS = 28
FILTER_DAYS = 14


def kalman_filled(frame: Frame) -> Frame:
    """Short gaps filled from the station's earlier days and the other stations' same day."""
    level = frame.rolling(LEVEL_DAYS, min_periods=1).mean().shift(1)
    own = frame - level
    total = own.fillna(0).rsub(own.sum(axis=1), axis=0)
    count = own.notna().astype(int).rsub(own.count(axis=1), axis=0)
    windows = (
        np.moveaxis(sliding_window_view(padded, FILTER_DAYS, axis=0), -1, 0)
        for each in (own, total / count.where(count > 0))
        for padded in [np.pad(each, [(FILTER_DAYS - 1, 0), (0, 0)], constant_values=np.nan)]
    )
    return frame.fillna(level + fill_latest(*windows))
