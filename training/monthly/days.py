"""Small networks that give a missed day's rain from its neighbours or its own weather.

With the weather alone, it is the task of Tamim et al. (2026).
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from app.models.manifest import Period
from app.science.distribution import LADDER_MM, Floats, steps_of_bins
from app.science.gap_features import gap_feature_names, gap_features, sources_at_hand
from app.science.network import Network
from app.science.raindays import YEAR_DAYS, Days, day_of_year
from app.science.record import Record
from training.dataset import batches, with_outages
from training.examples import Rows
from training.member import Progress, Thresholds
from training.members.columns import Columns
from training.monthly.radial import Radial
from training.wiring import Wiring

NETWORKS = 4
LAYERS = (128, 64)
PENALTY = 0.02

# Gauges and their observers change, so old years are left out, and the last passes see only
# recent ones. Each pass is a learning rate and the years that it reaches back.
YEARS = 45
FIRST_PASSES = (*[(2e-3, YEARS)] * 2, *[(1e-3, YEARS)] * 3, (3e-4, 15), (1e-4, 15))
LAST_PASSES = ((5e-4, 20), (3e-4, 15), (1e-4, 15))

OUTAGE_SHARE = 0.4
MOST_ROWS = 700_000
LEAST_ROWS = 200

# Each gauge gets terms of its own, which fade within about 10 km. They are hidden on some
# rows, so that a new station, which has none, is estimated well too.
MOST_SITES = 64
SITE_DEGREES = 0.1
SITE_SIZE = np.float32(5)
NEW_SITE_SHARE = 0.1

# A rung on which fewer validation days stood keeps the normal's odds.
LEAST_RUNG_DAYS = 30
TRUSTS = np.linspace(0, 1.2, 25)

_BINS = np.arange(len(LADDER_MM) + 1)


class DayRows(NamedTuple):
    features: Rows
    height: NDArray[np.int64]  # the rungs that the day's rain reached
    day: Days
    place: NDArray[np.int64]


@dataclass(frozen=True)
class DayNetworks:
    features: Sequence[str]
    columns: Columns
    sites: Radial
    networks: list[MLPClassifier]
    stray_share = 0.0

    def predict(self, rows: Rows) -> Floats:
        inputs = self._inputs(rows)
        chances: Floats = np.mean([each.predict_proba(inputs) for each in self.networks], axis=0)
        return chances

    def wire(self, graph: Wiring, rows: str) -> str:
        position = graph.op("Gather", self.columns.wire_filled(graph, rows), self._position, axis=1)
        sites = graph.op("Cast", self.sites.wire(graph, position), to=TensorProto.FLOAT)
        parts = (
            self.columns.wire_standardised(graph, rows),
            graph.op("Mul", sites, np.array(SITE_SIZE)),
        )
        inputs, outputs = graph.op("Concat", *parts, axis=1), []
        for network in self.networks:
            layer = inputs
            for weights, bias in zip(network.coefs_, network.intercepts_, strict=True):
                logits = graph.op("Gemm", layer, weights, bias)
                layer = graph.op("Relu", logits)
            outputs.append(graph.op("Softmax", logits))
        return graph.op("Mean", *outputs)

    def thresholds(self) -> Thresholds:
        return ()

    def learn(
        self, rows: DayRows, passes: Sequence[tuple[float, int]], seed: int, progress: Progress
    ) -> None:
        """Go on training from where the networks are."""
        inputs = self._inputs(rows.features)
        new = np.random.default_rng(seed).random(len(inputs)) < NEW_SITE_SHARE
        inputs[new, len(self.features) :] = 0
        blank = np.zeros((len(_BINS), inputs.shape[1]), np.float32)  # so that every bin is known
        for number in progress(range(len(passes))):
            rate, years = passes[number]
            recent = rows.day > rows.day.max() - years * YEAR_DAYS
            table, bins = np.vstack([inputs[recent], blank]), np.append(rows.height[recent], _BINS)
            batch = int(np.clip(len(table) // 100, 16, 512))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                for network in self.networks:
                    network.set_params(learning_rate_init=rate, batch_size=batch).fit(table, bins)

    @property
    def _position(self) -> NDArray[np.int64]:
        return np.array([self.features.index(name) for name in ("latitude", "longitude")])

    def _inputs(self, rows: Rows) -> Rows:
        sites = self.sites.of(self.columns.filled(rows)[:, self._position]).astype(np.float32)
        return np.hstack([self.columns.standardised(rows), SITE_SIZE * sites])


def day_rows(network: Network, record: Record, period: Period, source: int, seed: int) -> DayRows:
    """The days that have this source: with every report in, and some again with outages."""
    names = gap_feature_names(tuple(record.variables), source)
    first = max(period.first, period.last - timedelta(days=YEARS * YEAR_DAYS))
    cells = np.isfinite(record.between(first, period.last).rain).sum() * (1 + OUTAGE_SHARE)
    share, random = min(MOST_ROWS / max(cells, 1), 1), np.random.default_rng(seed)

    def parts() -> Iterator[DayRows]:
        for known, kept in ((record, share), (with_outages(record, seed), share * OUTAGE_SHARE)):
            for days in batches(first, period.last, len(network.ids)):
                rain = record.rain[record.rows(days)]
                usable = sources_at_hand(network, known, days, network.everyone) & source == source
                at = np.nonzero(usable & ~np.isnan(rain) & (random.random(rain.shape) < kept))
                table = gap_features(names, network, known, days, network.everyone)[at]
                height = np.searchsorted(LADDER_MM.astype(np.float32), rain[at], side="right")
                yield DayRows(table, height, days[at[0]], at[1])

    return joined(*parts())


def joined(*parts: DayRows) -> DayRows:
    return DayRows(*map(np.concatenate, zip(*parts, strict=True)))


def untrained(names: Sequence[str], network: Network, rows: DayRows, seed: int) -> DayNetworks:
    busiest = np.argsort(-np.bincount(rows.place), kind="stable")[:MOST_SITES]
    networks = [
        MLPClassifier(LAYERS, alpha=PENALTY, max_iter=1, warm_start=True, random_state=random)
        for random in map(np.random.RandomState, range(seed, seed + NETWORKS))
    ]
    sites = Radial(network.position[busiest], SITE_DEGREES)
    return DayNetworks(names, Columns.of(rows.features), sites, networks)


def trust(model: DayNetworks, network: Network, held_out: DayRows) -> Floats:
    """For each rung, how far to go from the normal's odds to the model's, by the log loss."""
    usual = network.normals.steps[day_of_year(held_out.day), held_out.place]
    shift = steps_of_bins(model.predict(held_out.features)) - usual
    found = np.zeros(len(LADDER_MM))
    for rung in range(len(LADDER_MM)):
        if (stood := held_out.height >= rung).sum() >= LEAST_RUNG_DAYS:
            odds = usual[stood, rung] + TRUSTS[:, None] * shift[stood, rung]
            wrong = np.where(held_out.height[stood] > rung, -odds, odds)
            found[rung] = TRUSTS[np.logaddexp(0, wrong).sum(axis=1).argmin()]
    return found
