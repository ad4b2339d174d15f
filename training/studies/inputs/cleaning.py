"""The papers' cleaning: outliers, and the service's Kalman filter."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.science.kalman import fill_latest
from app.science.screening import Mask
from training.studies.tasks import Frame

LEVEL_DAYS = 28
FILTER_DAYS = 14
FENCE = 1.5  # in interquartile ranges


def outliers(frames: Mapping[str, Frame]) -> Mask:
    """Where any variable lies outside its fences."""
    found = []
    for frame in frames.values():
        low, high = np.nanquantile(frame, [0.25, 0.75])
        found.append((frame < low - FENCE * (high - low)) | (frame > high + FENCE * (high - low)))
    return np.asarray(np.any(found, axis=0))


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
