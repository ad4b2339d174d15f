"""A simulated monsoon, in a throwaway store and on a clock of its own."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from tempfile import TemporaryDirectory

import numpy as np

from app.guidance import refitting, storing
from app.guidance.files.given import Given
from app.models.bundle import SHIPPED_BUNDLE
from app.models.fallback import LEADS
from app.places.register import open_runtime
from app.platform.settings import PREFIX, load_settings
from app.reports.intake import load_record
from app.runtime import Runtime
from app.science.raindays import Calendar, Clock
from app.science.reader import observed_record
from app.science.readings import Readings
from app.science.runs import Periods
from app.science.simulated_runs import MODEL, SimulatedRuns
from app.science.simulator import LABEL, simulate
from app.science.stations import distances_km
from app.science.variables import CODES, RAIN

TODAY = date(2025, 7, 15)
SEED = 0

STORM_AT, STORM_LEAD = "chattogram", 5

_STORM_MM, _STORM_KM = 160, 130
_FIRST_DAY = TODAY - timedelta(days=90)
_DHAKA = Calendar("Asia/Dhaka", 6)
_START = _DHAKA.rain_day_end(TODAY) + timedelta(minutes=30)
_STARTED_AT = f"{PREFIX}DEMO_STARTED_AT"  # in the environment, so that workers share a clock


def clock() -> Clock:
    started_s = float(os.environ[_STARTED_AT])

    def now() -> datetime:
        return _START + timedelta(seconds=time.time() - started_s)

    return now


@contextmanager
def demo_runtime() -> Iterator[Runtime]:
    """Points this process, and workers that it starts, away from the real store."""
    with TemporaryDirectory(prefix="brishti-demo-") as home:
        os.environ |= {
            f"{PREFIX}HOME": home,
            f"{PREFIX}DATABASE_URL": "",
            f"{PREFIX}MODELS": str(SHIPPED_BUNDLE),
            _STARTED_AT: str(time.time()),
        }
        runtime = open_runtime(load_settings(), clock(), simulated=True)
        days = simulate(runtime.current_view().manifest.stations, _FIRST_DAY, TODAY, SEED)
        ended = (days.day < np.datetime64(TODAY)) | (days.variable == CODES[RAIN])
        load_record(runtime, days[ended], LABEL)
        storing.store(runtime, Given({MODEL: _guidance(runtime, days)}))
        refitting.learn_if_due(runtime)
        yield runtime


def _guidance(runtime: Runtime, past: Readings) -> Periods:
    """Return a simulated model's runs. The latest has a storm over the south-east coast."""
    network, last = runtime.current_view().forecaster.network, TODAY + timedelta(days=LEADS)
    to_come = simulate(network.stations, TODAY + timedelta(days=1), last, SEED + 1)
    record = observed_record(Readings.join([past, to_come]), [RAIN], network.ids, _FIRST_DAY, last)
    runs = SimulatedRuns(network, record, seed=SEED).periods()
    runs = runs[runs.available_s <= _START.timestamp()]
    km = distances_km([network.stations[network.places[STORM_AT]]], network.stations)[0]
    storm_mm = dict(zip(network.ids, _STORM_MM * np.exp(-((km / _STORM_KM) ** 2)), strict=True))
    day_end_s = _DHAKA.rain_day_end(TODAY + timedelta(days=STORM_LEAD)).timestamp()
    for row in np.flatnonzero(runs.end_s == day_end_s):
        runs.rain_mm[row] += round(storm_mm[runs.station[row]], 1)
    return runs
