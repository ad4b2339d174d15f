"""A 51-member run for every station, from its upload to its forecasts."""

import gzip
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import numpy as np
import pandas as pd

from app.guidance import refitting, storing
from app.guidance.files.given import Given, spelled
from app.models.forecaster import Forecaster
from app.observations.reading import read_record
from app.runtime import Runtime
from app.science.loggers import DAY_S, HOUR_S
from app.science.raindays import DAY, system_clock
from app.science.simulated_runs import MODEL, SimulatedRuns
from benchmarks.common import KEY, Load, Result, in_turns, load, spans_ms, timed, wait_for_jobs
from tests.harness.processes import serving

MEMBERS, PERIODS, PERIOD_S, TAUGHT_DAYS = 51, 44, 6 * HOUR_S, 365


def measure(runtime: Runtime, settings: dict[str, str]) -> Iterator[Result]:
    table, today = _run_as_table(runtime), system_clock().date()
    with (
        serving(settings) as server,
        httpx.Client(base_url=server.url, auth=("", KEY), timeout=300) as client,
        ThreadPoolExecutor() as pool,
    ):
        client.event_hooks["response"] = [httpx.Response.raise_for_status]

        def report(turn: int) -> None:
            body = {"date": str(today), "rain_mm": turn % 9}
            client.post("/stations/sylhet/observations", json=body)

        def polls() -> Load:
            wait_for_jobs(runtime)
            return in_turns([lambda: load(f"{server.url}/stations/sylhet/forecast")])[0]

        def upload() -> float:
            start = time.perf_counter()
            client.post("/guidance", files={"file": ("run.csv.gz", table)})
            wait_for_jobs(runtime)
            return time.perf_counter() - start

        without, quiet_ms = polls(), float(np.median(spans_ms(report, 20)))
        _store_past_runs(runtime)
        start = time.perf_counter()
        refitting.learn_if_due(runtime)
        yield Result("Learning from a year (floor: a minute)", time.perf_counter() - start, 60, "s")
        wait_for_jobs(runtime)
        yield Result(
            "A 51-member run reaches every forecast (floor: the promise)", upload(), 30, "s"
        )
        forecasts = client.get("/forecasts").json()["forecasts"]
        if not all(each["guidance"][0]["weighted"] for each in forecasts):
            raise RuntimeError("the run moved only some forecasts, so its time means nothing")
        yield Result("Polls with guidance (floor: without)", polls().rate, without.rate, "/s")
        yield timed("A report with guidance (floor: without)", spans_ms(report, 20), quiet_ms)

        wait_for_jobs(runtime)
        uploading, spans = pool.submit(upload), list[float]()
        while not uploading.done() and len(spans) < 30:
            spans += spans_ms(report, 1)
            time.sleep(0.5)
        uploading.result()
        yield Result("A report during a run's upload, slowest", max(spans), quiet_ms, "ms")
        client.delete(f"/guidance/{MODEL}")


def _store_past_runs(runtime: Runtime) -> None:
    bundle, last = runtime.current_view().forecaster.bundle, system_clock().date() - DAY
    network = Forecaster(bundle, bundle.manifest.stations).network
    with runtime.database.read() as connection:
        days = last - timedelta(TAUGHT_DAYS), last
        record = read_record(connection, network.ids, ["rain_mm"], *days).observed()
    storing.store(runtime, Given({MODEL: SimulatedRuns(network, record).periods()}))


def _run_as_table(runtime: Runtime) -> bytes:
    ids = runtime.current_view().forecaster.network.ids
    run_s = int(system_clock().timestamp()) // DAY_S * DAY_S
    times = [spelled(run_s + n * PERIOD_S) for n in range(PERIODS + 1)]
    rain_mm = np.random.default_rng(0).gamma(0.4, 6, (len(ids) * PERIODS, MEMBERS)).round(2)
    frame = pd.DataFrame(rain_mm, columns=[f"rain_mm_{n + 1}" for n in range(MEMBERS)]).assign(
        station=np.repeat(ids, PERIODS),
        model=MODEL,
        run=times[0],
        valid_from=times[:-1] * len(ids),
        valid_to=times[1:] * len(ids),
    )
    return gzip.compress(frame.to_csv(index=False).encode(), 1)
