"""`python -m benchmarks [PART...] [DATABASE]` prints a table per database."""

import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from pydantic import SecretStr

from app.core.raindays import system_clock
from app.core.simulator import LABEL, simulate
from app.forecasting.desk import Desk
from app.forecasting.ingest import load_record
from app.forecasting.stations import open_desk
from app.settings import Settings
from benchmarks import alerts, imports, polls, writes
from benchmarks.common import KEY, Result
from tests.harness import postgres

PARTS = ("polls", "posts", "alerts", "imports", "tenfold")
DATABASES = ("sqlite", "postgresql")


def measure(parts: list[str], new_url: Callable[[], str], scratch: Path) -> Iterator[Result]:
    def new_store() -> tuple[Desk, dict[str, str]]:
        home, url = mkdtemp(dir=scratch), new_url()
        desk = open_desk(Settings(home=Path(home), database_url=SecretStr(url)))
        return desk, {"BRISHTI_HOME": home, "BRISHTI_DATABASE_URL": url, "BRISHTI_ADMIN_KEY": KEY}

    desk, settings = new_store()
    stations = desk.current_view().manifest.stations
    today = stations[0].calendar.last_rain_day(system_clock())
    year = simulate(stations, today - timedelta(365), today)
    load_record(desk, year, LABEL)
    if "polls" in parts:
        yield from polls.measure(settings, scratch)
    if "posts" in parts:
        yield from writes.posts(desk, settings)
    if "alerts" in parts:
        yield from alerts.measure(stations, settings)
    if {"imports", "tenfold"} & set(parts):
        yield from imports.measure(new_store, scratch, tenfold="tenfold" in parts)


def main() -> None:
    asked, programs = sys.argv[1:], postgres.find_programs()
    if not set(asked) <= {*PARTS, *DATABASES}:
        sys.exit(f"Choose from: {', '.join((*PARTS, *DATABASES))}")
    parts, databases = (
        [n for n in every if n in asked] or [*every] for every in (PARTS, DATABASES)
    )
    if programs is None or shutil.which("wrk") is None:
        sys.exit("The benchmarks need PostgreSQL's server and wrk")
    with TemporaryDirectory() as scratch, postgres.running_cluster(programs) as cluster:
        for name in databases:
            new_url = str if name == "sqlite" else cluster.new_database
            print(f"\n| {name} | Brishti | Floor | Ratio |\n|---|---|---|---|")
            for result in measure(parts, new_url, Path(scratch)):
                print(result, flush=True)


main()
