"""Records and the rows that models learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from app.core.errors import InvalidError
from app.core.features import feature_names, features
from app.core.network import Network
from app.core.raindays import YEAR_DAYS, Days, Issue, day_range
from app.core.readings import Readings
from app.core.record import Record
from app.core.stations import Register, Station
from app.core.variables import CODES, RAIN, WEATHER
from app.inference.fallback import LEADS, find_footing
from app.inference.forecaster import AHEAD, normals_ahead
from app.inference.manifest import Period

LEAST_TRAINING_DAYS = 2 * YEAR_DAYS
LEAST_VALIDATION_DAYS = 300

# Bounds the memory of work on many days at once.
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Split:
    stations: list[Station]
    record: Record
    trained: Period
    validated: Period
    scored: Period


@dataclass(frozen=True)
class Examples:
    """A row per origin and station. Outcomes past the period's end are NaN."""

    features: NDArray[np.float32]  # [row, feature]
    rain_mm: NDArray[np.float32]  # [row, lead]
    normal: NDArray[np.float32]  # [row, lead], of the square root
    origin: Days
    place: NDArray[np.int64]

    @property
    def anomaly(self) -> NDArray[np.float32]:
        return np.sqrt(self.rain_mm) - self.normal


def split(readings: Readings, register: Register, train_until: date, validate_until: date) -> Split:
    """Cut the record by date. Only the training years decide its stations and variables."""
    first, last = readings.day.min().item(), readings.day.max().item()
    early = readings[(readings.day <= np.datetime64(train_until)) & ~np.isnan(readings.value)]
    counts = np.bincount(early.variable, minlength=len(CODES))
    variables = [RAIN, *(name for name in WEATHER if counts[CODES[name]] >= LEAST_TRAINING_DAYS)]
    rainy = set(early[early.variable == CODES[RAIN]].station_ids())
    stations = [station for station in register if station.id in rainy and station.active]
    record = Record.from_readings(readings, variables, [s.id for s in stations], first, last)

    reported = record.days[~np.isnan(record.rain).all(axis=1)]
    cuts = np.searchsorted(reported, np.array([train_until, validate_until], "M8[D]"), "right")
    training, validation, test = np.split(reported, cuts)
    for days, least, purpose in (
        (training, LEAST_TRAINING_DAYS, f"training, to {train_until},"),
        (validation, LEAST_VALIDATION_DAYS, f"validation, to {validate_until},"),
    ):
        if len(days) < least:
            raise InvalidError(
                f"too short a record: {purpose} has {len(days)} days with a rain report and "
                f"needs {least}; the files cover {first} to {last}"
            )
    scored = test if len(test) >= LEAST_VALIDATION_DAYS else validation
    periods = (Period(first=d[0].item(), last=d[-1].item()) for d in (training, validation, scored))
    return Split(stations, record, *periods)


def with_outages(record: Record, seed: int) -> Record:
    """The record as a live service might hold it, since archives have had their gaps filled.

    Spells of three weeks lose stations, or variables; single days lose their late reports.
    """
    variables, days, stations = record.values.shape
    spell, spells = np.arange(days) // 21, days // 21 + 1
    # A generator per draw, with time first, so that a longer record changes no earlier day.
    draw = iter(np.random.default_rng(seed).spawn(7))
    working_share = next(draw).choice([1, 1, 1, 0.7, 0.3, 0.08], (spells, 1))
    working = next(draw).random((spells, stations)) < working_share
    punctual_share = next(draw).choice([1, 1, 0.8, 0.5, 0.2, 0.05], (days, 1))
    punctual = next(draw).random((days, stations)) < punctual_share
    measured_share = next(draw).choice([1, 1, 1, 0.6, 0], (spells, 1, 1))
    measured = next(draw).random((spells, variables, stations)) < measured_share
    measured[:, 0] = next(draw).random((spells, stations)) < 0.95  # rain is seldom the one lost
    kept = working[spell] & punctual & measured[spell].swapaxes(0, 1)
    return replace(record, values=np.where(kept, record.values, np.float32(np.nan)))


def batches(first: date, last: date, stations: int) -> list[Days]:
    days, size = day_range(first, last), max(_ROWS_AT_ONCE // stations, 1)
    return [days[start : start + size] for start in range(0, len(days), size)]


def outcomes(record: Record, origins: Days) -> NDArray[np.float32]:
    """The rain that followed, as [origin, station, lead]."""
    ahead = record.between(origins[0].item(), origins[-1].item() + timedelta(days=LEADS))
    rain: NDArray[np.float32] = ahead.rain[ahead.rows(origins)[:, None] + AHEAD]
    return rain.swapaxes(1, 2)


def examples(network: Network, record: Record, period: Period, issue: Issue, seed: int) -> Examples:
    """Each origin twice: with every report in, and with outages."""
    record = record.between(record.first, period.last)
    parts = [
        vars(part).values()
        for known in (record, with_outages(record, seed))
        for part in _examples(network, known, record, period, issue)
    ]
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _examples(
    network: Network, known: Record, truth: Record, period: Period, issue: Issue
) -> Iterator[Examples]:
    names, everyone = feature_names(known.variables), network.everyone
    for origins in batches(period.first, period.last, len(everyone)):
        rain = outcomes(truth, origins)
        footing = find_footing(network, known, origins, everyone, issue)
        # A record of rain alone never has an evening issue, but the bundle needs the model.
        served = footing.uses(issue if len(known.variables) > 1 else Issue.MORNING)
        day, place = np.nonzero(served & (footing.age == 0) & ~np.isnan(rain).all(axis=-1))
        table = features(names, network, known, origins, everyone, issue)
        normal = normals_ahead(network, origins[day], place)
        yield Examples(table[day, place], rain[day, place], normal, origins[day], place)
