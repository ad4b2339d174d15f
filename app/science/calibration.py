"""From the members' estimates to a full distribution.

A member estimates how far the square root of the day's rain will lie from its normal, and
may add figures for the distribution's shape. Calibration shifts each of climatology's steps
by a linear function of them, so coefficients of zero give climatology exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.science.distribution import Floats

# The first two vanish with the anomaly; the rest let the season reshape the distribution.
TERMS = ("anomaly", "log_ratio", "one", "normal", "log_normal", "log_ratio_squared", "product")

# Keeps the logarithms finite in the dry season, in square-root millimetres.
_FLOOR = 0.2


def terms(anomaly: Floats, normal: Floats) -> Floats:
    """Return the values of `TERMS`, in a new last axis."""
    log_normal = np.log(normal + _FLOOR)
    log_ratio = np.log(np.maximum(normal + anomaly, 0) + _FLOOR) - log_normal
    columns = anomaly, log_ratio, np.ones(1), normal, log_normal, log_ratio**2, anomaly * normal
    return np.stack(np.broadcast_arrays(*columns), axis=-1)


@dataclass(frozen=True)
class Estimates:
    """The member models' outputs: each one's anomaly, and any figures for the shape."""

    anomaly: Floats  # [lead, row, member]
    shape: Floats  # [lead, row, figure], of all members in turn

    @classmethod
    def of(cls, outputs: Sequence[Floats]) -> Self:
        """Gather the members' [row, figure, lead] outputs, whose first figure is the anomaly."""
        anomaly = np.stack([output[:, 0] for output in outputs], axis=1)
        shape = np.concatenate([output[:, 1:] for output in outputs], axis=1)
        return cls(anomaly.transpose(2, 0, 1), shape.transpose(2, 0, 1))

    def inputs(self, weights: Floats, normal: Floats) -> Floats:
        """Return the calibration's inputs, as [..., lead, row, term].

        `weights` are [..., lead, member], and `normal` is [row, lead].
        """
        blended = terms((self.anomaly * weights[..., None, :]).sum(axis=-1), normal.T)
        shape = np.broadcast_to(self.shape, (*blended.shape[:-1], self.shape.shape[-1]))
        return np.concatenate([blended, shape], axis=-1)


@dataclass(frozen=True)
class Blends:
    """Calibrated mixtures of the members: the served one, and then each member alone."""

    weights: Floats  # [blend, lead, member]
    coefficients: Floats  # [blend, lead, term, rung]

    def __getitem__(self, which: slice) -> Self:
        return type(self)(self.weights[which], self.coefficients[which])

    def shifts(self, estimates: Estimates, normal: Floats) -> Floats:
        """Return the shifts to climatology's log odds, as [blend, row, lead, rung]."""
        return (estimates.inputs(self.weights, normal) @ self.coefficients).swapaxes(1, 2)
