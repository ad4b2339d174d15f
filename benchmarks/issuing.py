"""Issuing every forecast, and explaining one."""

from collections.abc import Iterator
from statistics import median

import numpy as np

from app.forecasts.cache import ForecastCache
from app.forecasts.explain import Explainer
from app.jobs.process import tune_process
from app.jobs.worker import run_batch, spread_reports
from app.platform.job_queue import Kind, Selection
from app.reports.intake import load_record
from app.runtime import Runtime
from app.science.readings import Readings
from app.science.simulator import LABEL
from benchmarks.common import Result, median_ms
from benchmarks.stores import Stores, fill, issue_all


def issuing_ms(runtime: Runtime) -> float:
    """Time the jobs that revise and store every forecast, after each trained station corrects."""
    stations, random, spans = runtime.current_view().manifest.stations, np.random.default_rng(0), []
    today = stations[0].calendar.last_rain_day(runtime.clock())

    def run_jobs(_: int) -> None:
        while run_batch(runtime, Selection(Kind.FORECAST, runtime.clock().timestamp())):
            pass

    tune_process()  # as in the worker
    issue_all(runtime)
    for _ in range(3):
        rows = [(s.id, today, "rain_mm", random.uniform(0, 30)) for s in stations]
        load_record(runtime, Readings.from_rows(rows), LABEL)
        spread_reports(runtime)
        spans.append(median_ms(run_jobs, 1))
    return median(spans)


def measure(runtime: Runtime, stores: Stores) -> Iterator[Result]:
    size, everyone = len(runtime.current_view().forecaster.network.ids), issuing_ms(runtime)
    (forecast_cache := ForecastCache(runtime)).refresh()
    stations = forecast_cache.view.register.stations
    explained = median_ms(lambda turn: Explainer(forecast_cache).explain(stations[turn]), 15)
    yield Result("An explanation (floor: issuing every forecast)", explained, everyone, "ms")

    large = size >= 350
    other, _ = stores.empty()
    fill(other, size // 10 if large else size * 10, 2)
    few, many = (issuing_ms(other), everyone) if large else (everyone, issuing_ms(other))
    yield Result("Issuing ten times the stations (floor: a tenth)", many, few, "ms")
