"""A simulated monsoon, in a throwaway store and on a clock of its own."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from tempfile import TemporaryDirectory

import numpy as np

from app.models.bundle import SHIPPED_BUNDLE
from app.places.register import open_runtime
from app.platform.settings import PREFIX, load_settings
from app.reports.intake import load_record
from app.runtime import Runtime
from app.science.raindays import Calendar, Clock
from app.science.simulator import LABEL, simulate
from app.science.variables import CODES, RAIN

TODAY = date(2025, 7, 15)
SEED = 0

_START = Calendar("Asia/Dhaka", 6).rain_day_end(TODAY) + timedelta(minutes=30)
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
        days = simulate(
            runtime.current_view().manifest.stations, TODAY - timedelta(days=90), TODAY, SEED
        )
        ended = (days.day < np.datetime64(TODAY)) | (days.variable == CODES[RAIN])
        load_record(runtime, days[ended], LABEL)
        yield runtime
