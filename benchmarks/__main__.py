"""`python -m benchmarks [polls] [posts] [alerts] [imports]` prints a table per database."""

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
from benchmarks import alerts, polls, writes
from benchmarks.common import KEY, Result
from tests.harness import postgres

PARTS = ("polls", "posts", "alerts", "imports")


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
    if "imports" in parts:
        for years in (4, 40):
            yield writes.imports(new_store()[1], new_store()[0], years, scratch)


def main() -> None:
    parts, programs = sys.argv[1:] or list(PARTS), postgres.find_programs()
    if not set(parts) <= set(PARTS):
        sys.exit(f"Choose from: {', '.join(PARTS)}")
    if programs is None or shutil.which("wrk") is None:
        sys.exit("The benchmarks need PostgreSQL's server and wrk")
    with TemporaryDirectory() as scratch, postgres.running_cluster(programs) as cluster:
        stores: dict[str, Callable[[], str]] = {"SQLite": str, "PostgreSQL": cluster.new_database}
        for name, new_url in stores.items():
            print(f"\n| {name} | Brishti | Floor | Ratio |\n|---|---|---|---|")
            for result in measure(parts, new_url, Path(scratch)):
                print(result, flush=True)


main()
