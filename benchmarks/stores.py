"""Simulated networks, each with years of record up to today."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from pydantic import SecretStr

from app.backups import copies
from app.forecasts.issue import issue
from app.jobs import normals
from app.jobs.worker import STATIONS_AT_ONCE
from app.places import queries as station_queries
from app.places.register import open_runtime
from app.platform.settings import Settings
from app.reports.intake import load_record
from app.runtime import Runtime
from app.science.raindays import DAY, system_clock
from app.science.simulator import LABEL, simulate
from app.science.stations import Station
from benchmarks.common import KEY

# By the size of the network: its years of record, and its days of archived forecasts.
HISTORY = {35: (15, 30), 1_000: (15, 30), 10_000: (2, 0)}


@dataclass(frozen=True)
class Stores:
    scratch: Path
    new_url: Callable[[], str]

    def empty(self) -> tuple[Runtime, dict[str, str]]:
        home, url = mkdtemp(dir=self.scratch), self.new_url()
        runtime = open_runtime(Settings(home=Path(home), database_url=SecretStr(url)))
        return runtime, {
            "BRISHTI_HOME": home,
            "BRISHTI_DATABASE_URL": url,
            "BRISHTI_ADMIN_KEY": KEY,
        }

    def backup(self, size: int) -> Path:
        """BENCH_CACHE names a folder in which it lasts from run to run, for the day."""
        folder = Path(os.environ.get("BENCH_CACHE", self.scratch))
        if not (file := folder / f"simulated-{size}-{system_clock().date()}.backup").exists():
            runtime, _ = Stores(self.scratch, str).empty()
            years, archived_days = HISTORY[size]
            fill(runtime, size, years)
            while normals.fit_if_due(runtime):
                pass
            now = [system_clock()]
            then = Runtime(runtime.settings, lambda: now[0])
            for back in range(archived_days, 0, -1):
                now[0] = system_clock().replace(hour=1) - back * DAY
                issue_all(then)
            issue_all(runtime)
            copies.back_up(runtime.settings, file, iter)
        return file


def fill(runtime: Runtime, size: int, years: int) -> None:
    """BMD's stations, and more that are scattered among them."""
    real, random = runtime.current_view().manifest.stations, np.random.default_rng(0)
    added = []
    for number in range(size - len(real)):
        near, (north, east) = real[number % len(real)], random.normal(0, 0.25, 2).tolist()
        place = {"latitude": near.latitude + north, "longitude": near.longitude + east}
        names = {"id": f"simulated-{number}", "name": f"Simulated {number}"}
        added.append(Station.model_validate(near.calendar._asdict() | place | names))
    with runtime.database.write() as connection:
        station_queries.save(connection, added)
    today, year = real[0].calendar.last_rain_day(system_clock()), timedelta(365)
    for back in reversed(range(years)):
        last = today - back * year
        load_record(runtime, simulate([*real, *added], last - year + DAY, last, back), LABEL)


def issue_all(runtime: Runtime) -> None:
    ids = runtime.current_view().forecaster.network.ids
    for start in range(0, len(ids), STATIONS_AT_ONCE):
        issue(runtime, ids[start : start + STATIONS_AT_ONCE])
