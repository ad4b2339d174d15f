"""Gaussian processes with an exponential kernel (Osmani et al. 2022), for whole months."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from onnx import TensorProto
from sklearn.cluster import MiniBatchKMeans

from app.science.distribution import Floats
from app.science.month_features import MonthModel, month_anomalies, month_features
from app.science.month_sums import MEANS
from app.science.months import YEAR_MONTHS, Months
from app.science.network import Network
from app.science.record import Record
from training.examples import Rows
from training.member import Thresholds
from training.members.columns import Columns
from training.monthly.radial import Radial
from training.wiring import Wiring

# The process is projected on centroids: that keeps it quick, and no month's row in the bundle.
MOST_CENTRES = 300
ROWS_A_CENTRE = 10

LENGTH_SD = 30.0
NOISES = (0.03, 0.3, 3.0, 30.0)  # as shares of the kernel's variance
MOST_ROWS = 40_000
LEAST_ROWS = 2 * ROWS_A_CENTRE


class MonthRows(NamedTuple):
    features: Rows
    anomalies: Floats  # of wet days and of rain


@dataclass(frozen=True)
class Process:
    """Its mean. Ranges come from the errors that it makes, and not from its own variance."""

    features: Sequence[str]
    columns: Columns
    kernel: Radial
    weights: Floats
    stray_share = 0.0

    def predict(self, rows: Rows) -> Floats:
        return self.kernel.of(self.columns.standardised(rows)) @ self.weights

    def wire(self, graph: Wiring, rows: str) -> str:
        near = self.kernel.wire(graph, self.columns.wire_standardised(graph, rows))
        return graph.op("Cast", graph.op("MatMul", near, self.weights), to=TensorProto.FLOAT)

    def thresholds(self) -> Thresholds:
        return ()


def month_rows(
    model: MonthModel,
    names: Sequence[str],
    network: Network,
    record: Record,
    months: Months,
    seed: int,
) -> MonthRows:
    """A row for each station and month, and for each lead if the model looks ahead."""
    leads = range(1, YEAR_MONTHS + 1) if model == "ahead" else [0]
    anomalies = month_anomalies(network, record, months, network.everyone)[..., MEANS]
    random, parts = np.random.default_rng(seed), []
    for ahead in leads:
        table = month_features(names, network, record, months, network.everyone, ahead)
        usable = np.isfinite(table[..., 0]) & np.isfinite(anomalies).all(axis=-1)
        usable &= random.random(usable.shape) * usable.sum() * len(leads) < MOST_ROWS
        parts.append((table[usable], anomalies[usable]))
    return MonthRows(*map(np.concatenate, zip(*parts, strict=True)))


def train(
    names: Sequence[str], training: MonthRows, validation: MonthRows, seed: int
) -> Process | None:
    """None if the record is too thin. Validation chooses the noise, for each output."""
    if len(training.features) < LEAST_ROWS or not len(validation.features):
        return None
    columns = Columns.of(training.features)
    points = columns.standardised(training.features).astype(np.float64)
    kernel = Radial(_centroids(points, seed), LENGTH_SD)
    near, held_out = kernel.of(points), kernel.of(columns.standardised(validation.features))
    gram, prior, pull = near.T @ near, kernel.of(kernel.centres), near.T @ training.anomalies
    tried = np.array([np.linalg.solve(gram + noise * prior, pull) for noise in NOISES])
    best = ((held_out @ tried - validation.anomalies) ** 2).sum(axis=1).argmin(axis=0)
    return Process(names, columns, kernel, tried[best, :, np.arange(len(best))].T.copy())


def _centroids(points: Floats, seed: int) -> Floats:
    count = min(len(points) // ROWS_A_CENTRE, MOST_CENTRES)
    cluster = MiniBatchKMeans(count, n_init=1, random_state=seed).fit_predict(points)
    crowded = np.flatnonzero(np.bincount(cluster) >= ROWS_A_CENTRE // 2)
    return np.array([points[cluster == each].mean(axis=0) for each in crowded])
