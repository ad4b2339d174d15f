"""Imports beside the database's own bulk load, and polls while one runs.

The record is simulated, unless BMD_RECORD names a file or folder.
"""

import csv
import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import pandas as pd

from app.imports import exporting
from app.imports.readers.files import read_files
from app.imports.readers.sources import expand
from app.places.register import add_station
from app.runtime import Runtime
from app.science.raindays import system_clock
from benchmarks.bare import TABLE, commit, create_table
from benchmarks.common import KEY, Result, command, load, median_ms
from benchmarks.stores import Stores
from tests.harness.processes import run, serving

TIMES = 10


def record_file(scratch: Path) -> Path:
    record = Path(os.environ.get("BMD_RECORD") or scratch / "simulated.csv")
    if not record.exists():
        run("brishti", "simulate", "--years", 42, "--out", record, settings={}).check_returncode()
    return record


def measure(stores: Stores, *, tenfold: bool) -> Iterator[Result]:
    scratch, record = stores.scratch, record_file(stores.scratch)
    runtime, settings = stores.empty()
    seconds, _ = command(settings, "import", record)
    count, floor_s = _bulk_load(stores.empty()[0], record, scratch)
    yield Result(f"`import`, {count:,} values", seconds, floor_s, "s")
    yield Result("`import` of the same again", command(settings, "import", record)[0], floor_s, "s")

    hourly_s, _ = command(stores.empty()[1], "import", _hourly(runtime, scratch))
    yield Result("`import` of ten years of hours (floor: that record)", hourly_s, seconds, "s")

    exported, ids = scratch / "export.csv", [s.id for s in runtime.current_view().register]
    with exported.open("w", newline="") as file:
        exporting.export(runtime, ids, date.min, date.max, file)
    yield from _upload(stores.empty()[1], exported, floor_s)
    if tenfold:
        runtime, settings = stores.empty()
        longer, peak_mb = command(settings, "import", _copies(runtime, exported, scratch))
        yield Result(f"`import`, {TIMES} times the rows (floor: once)", longer, seconds, "s")
        yield Result("Its memory (floor: the promise)", peak_mb, 1000, "MB")


def _bulk_load(runtime: Runtime, record: Path, scratch: Path) -> tuple[int, float]:
    """Of rows that are ready and sorted, into a plain table: `\\copy` on PostgreSQL."""
    readings = read_files(
        expand([record]), runtime.current_view().register, system_clock()
    ).readings
    readings = readings[readings.keys(readings.station_ids()).argsort()]
    rows = [(id_, str(day), name, value, 0) for id_, day, name, value in readings.rows()]
    create_table(runtime.database)
    if not (address := runtime.settings.database_address):
        return len(rows), median_ms(lambda _: commit(runtime.database, rows), 1) / 1000
    with (ready := scratch / "ready.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    line = ["psql", "-qX", address, "-c", f"\\copy {TABLE} FROM '{ready}' CSV"]
    return len(rows), median_ms(lambda _: subprocess.run(line, check=True), 1) / 1000


def _hourly(runtime: Runtime, scratch: Path) -> Path:
    """Random showers at every station, as a logger writes them."""
    random, hours = np.random.default_rng(0), pd.date_range("2010", "2020", freq="h").astype(str)
    stations = [station.id for station in runtime.current_view().register]
    index = pd.MultiIndex.from_product([stations, hours], names=["station", "time"])
    rain_mm = random.gamma(0.7, 4, len(index)) * (random.random(len(index)) < 0.08)
    pd.DataFrame({"rain_mm": rain_mm.round(1)}, index).to_csv(file := scratch / "hourly.csv")
    return file


def _upload(settings: dict[str, str], file: Path, floor_s: float) -> Iterator[Result]:
    with serving(settings) as server, ThreadPoolExecutor(1) as pool:

        def send(_: int) -> None:
            url, body = f"{server.url}/observations", file.read_bytes()
            httpx.post(url, content=body, auth=("", KEY), timeout=None).raise_for_status()

        poll = f"{server.url}/stations/sylhet/forecast"
        yield Result("The same as an upload", median_ms(send, 1) / 1000, floor_s, "s")
        undo = f"{server.url}/imports/1"
        undone = median_ms(
            lambda _: httpx.delete(undo, auth=("", KEY), timeout=None).raise_for_status(), 1
        )
        yield Result("Undoing it", undone / 1000, floor_s, "s")
        quiet, busy = median(load(poll).rate for _ in range(5)), []
        sending = pool.submit(send, 0)
        while not sending.done():
            busy.append(load(poll).rate)
        sending.result()
        yield Result("Polls during an upload (floor: with none)", median(busy), quiet, "/s")
        yield Result("Their slowest second", min(busy), quiet, "/s")


def _copies(runtime: Runtime, exported: Path, scratch: Path) -> Path:
    """A folder with the record at `TIMES` as many stations, each copy a little further north."""
    header, *lines = exported.read_text().splitlines(keepends=True)
    (folder := scratch / "copies").mkdir(exist_ok=True)
    stations = runtime.current_view().register.stations
    for copy in range(TIMES):
        (folder / f"{copy}.csv").write_text(header + "".join(f"{copy}-{line}" for line in lines))
        for s in stations:
            names = {"id": f"{copy}-{s.id}", "name": f"{copy} {s.id}", "aliases": (), "wmo": None}
            add_station(runtime, s.model_copy(update=names | {"latitude": s.latitude + copy / 50}))
    return folder
