"""The rows that members learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.models.fallback import find_coverage
from app.models.forecaster import normals_ahead
from app.models.manifest import Period
from app.science.features import features
from app.science.network import Network
from app.science.normals import Normals
from app.science.raindays import Days, Issue
from app.science.record import Record
from training.dataset import batches, outcomes, with_outages

Rows = NDArray[np.float32]

# Members learn these groups of leads. Far leads have too little signal to tell apart.
HORIZONS = ((1,), (2,), (3,), (4, 5), (6, 7, 8, 9, 10))

# A larger record is sampled, which bounds `fit`'s time and memory.
MOST_CELLS = 320_000_000
MOST_ROWS = 1_000_000

LEAST_OUTCOMES = 50


@dataclass(frozen=True)
class Examples:
    """A row per origin and station. Outcomes past the period's end are NaN."""

    issue: Issue
    variables: Sequence[str]
    names: Sequence[str]
    normals: Normals
    features: Rows  # [row, name]
    rain_mm: Rows  # [row, lead]
    normal: Rows  # [row, lead], of the square root
    origin: Days
    place: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.origin)

    @property
    def anomaly(self) -> Rows:
        return np.sqrt(self.rain_mm) - self.normal

    @cached_property
    def targets(self) -> Rows:
        """The mean anomaly as [row, horizon]; NaN where none of its days was observed."""
        anomaly = np.ma.masked_invalid(self.anomaly)
        means = [anomaly[:, np.array(leads) - 1].mean(axis=1) for leads in HORIZONS]
        targets: Rows = np.ma.column_stack(means).filled(np.nan).astype(np.float32)
        return targets

    def columns(self, names: Sequence[str], rows: NDArray[np.int64] | None = None) -> Rows:
        places = {name: place for place, name in enumerate(self.names)}
        table = self.features if rows is None else self.features[rows]
        return table.take([places[name] for name in names], axis=1)

    def varying(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that tell rows apart. A lone gauge has no neighbours' features."""
        step = len(self) // 50_000 + 1
        table = self.columns(names, np.arange(0, len(self), step))
        differ = np.fmax.reduce(table) > np.fmin.reduce(table)
        return [name for name, useful in zip(names, differ, strict=True) if useful]


def examples(
    names: Sequence[str], network: Network, record: Record, period: Period, issue: Issue, seed: int
) -> Examples:
    """Each origin twice: with every report in, and with outages."""
    record = record.between(record.first, period.last)
    versions = record, with_outages(record, seed)
    chosen = [list(_served(network, known, record, period, issue)) for known in versions]
    count = sum(len(day) for part in chosen for _, day, _ in part)
    share = min(MOST_ROWS, MOST_CELLS // len(names)) / max(count, 1)
    random = np.random.default_rng(seed)

    parts = []
    for known, part in zip(versions, chosen, strict=True):
        for origins, *at in part:
            day, place = np.array(at)[:, random.random(len(at[0])) < share]
            table = features(names, network, known, origins, network.everyone, issue)[day, place]
            rain, days = outcomes(record, origins)[day, place], origins[day]
            parts.append((table, rain, normals_ahead(network, days, place), days, place))
    columns = map(np.concatenate, zip(*parts, strict=True))
    found = Examples(issue, record.variables, names, network.normals, *columns)
    if (fewest := np.isfinite(found.targets).sum(axis=0).min()) < LEAST_OUTCOMES:
        raise InvalidError(
            f"too many gaps from {period}: at one lead, only {fewest} {issue} forecasts could be "
            f"checked against a later report, and it needs {LEAST_OUTCOMES}"
        )
    return found


def _served(
    network: Network, known: Record, truth: Record, period: Period, issue: Issue
) -> Iterator[tuple[Days, NDArray[np.intp], NDArray[np.intp]]]:
    """Batches of origins, with the days and places at which this issue would be made."""
    for origins in batches(period.first, period.last, len(network.ids)):
        coverage = find_coverage(network, known, origins, network.everyone, issue)
        observed = ~np.isnan(outcomes(truth, origins)).all(axis=-1)
        day, place = np.nonzero(coverage.uses(issue) & (coverage.age == 0) & observed)
        yield origins, day, place
