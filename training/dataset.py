"""The record, cut by date and cleared of faults."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.models.fallback import LEADS
from app.models.forecaster import AHEAD
from app.models.manifest import Period
from app.science.peers import Peers
from app.science.raindays import YEAR_DAYS, Days, day_range
from app.science.reader import is_model_output, observed_record
from app.science.readings import Readings
from app.science.record import Record
from app.science.screening import Mask, faults_in_hindsight, without
from app.science.stations import Register, Station
from app.science.variables import CODES, RAIN, WEATHER

LEAST_TRAINING_DAYS = 2 * YEAR_DAYS
LEAST_VALIDATION_DAYS = 300
LEAST_VALIDATION_WEATHER = 100
LEAST_WET_DAYS = 10

# Bounds the memory of work on many days at once.
_ROWS_AT_ONCE = 5_000


@dataclass(frozen=True)
class Split:
    stations: list[Station]
    record: Record  # as reported, and to its end
    clean: Record  # to the end of validation, without `faults`
    faults: dict[str, Mask]
    trained: Period
    validated: Period
    scored: Period


def split(readings: Readings, register: Register, train_until: date, validate_until: date) -> Split:
    """Cut the record by date. Years after validation decide nothing but the scored period."""
    readings = readings[~is_model_output(readings)]
    if not len(readings):
        raise InvalidError("the files hold only model output, and a model must learn from gauges")
    first, last = readings.day.min().item(), readings.day.max().item()
    early = readings[(readings.day <= np.datetime64(train_until)) & ~np.isnan(readings.value)]
    counts = np.bincount(early.variable, minlength=len(CODES))
    variables = [RAIN, *(name for name in WEATHER if counts[CODES[name]] >= LEAST_TRAINING_DAYS)]
    rainy = set(early[early.variable == CODES[RAIN]].station_ids())
    stations = [station for station in register if station.id in rainy and station.active]
    record = observed_record(readings, variables, [s.id for s in stations], first, last)
    cuts = np.array([train_until, validate_until], "M8[D]")

    def periods(held: Record, kind: str) -> list[Days]:
        reported = held.days[~np.isnan(held.rain).all(axis=1)]
        parts = np.split(reported, np.searchsorted(reported, cuts, "right"))
        for days, least, purpose in (
            (parts[0], LEAST_TRAINING_DAYS, f"training, to {train_until},"),
            (parts[1], LEAST_VALIDATION_DAYS, f"validation, to {validate_until},"),
        ):
            if len(days) < least:
                raise InvalidError(
                    f"too short a record: {purpose} has {len(days)} days with {kind} and "
                    f"needs {least}; the files cover {first} to {last}"
                )
            if (wet := (held.rain[held.rows(days)] > 0).any(axis=1).sum()) < LEAST_WET_DAYS:
                raise InvalidError(
                    f"too dry a record: {purpose} has {wet} wet days and needs {LEAST_WET_DAYS}"
                )
        return parts

    training, validation, test = periods(record, "a rain report")
    known = record.between(first, validation[-1].item())
    faults = faults_in_hindsight(known, Peers(stations))
    clean = without(known, *faults.values())
    periods(clean, "rain that is not stuck, copied or misdated")
    if lost := _lost_variables(clean, train_until):
        return split(readings[~np.isin(readings.variable, lost)], register, *cuts.tolist())

    scored = test if len(test) >= LEAST_VALIDATION_DAYS else validation
    spans = (Period(first=d[0].item(), last=d[-1].item()) for d in (training, validation, scored))
    return Split(stations, record, clean, faults, *spans)


def _lost_variables(clean: Record, train_until: date) -> list[int]:
    """The codes of weather that is too seldom sound, or that stopped before validation."""
    sound, cut = np.isfinite(clean.values), (train_until - clean.first).days + 1
    return [
        CODES[name]
        for name, days in zip(clean.variables[1:], sound[1:], strict=True)
        if days[:cut].sum() < LEAST_TRAINING_DAYS or days[cut:].sum() < LEAST_VALIDATION_WEATHER
    ]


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
