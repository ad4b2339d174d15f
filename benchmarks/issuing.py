"""Issuing every forecast, and explaining one."""

from collections.abc import Iterator
from statistics import median

import numpy as np

from app.core.readings import Readings
from app.core.simulator import LABEL
from app.forecasting.board import Board
from app.forecasting.desk import Desk
from app.forecasting.explain import Explainer
from app.forecasting.ingest import load_record
from app.jobs.worker import run_batch, spread_reports
from app.store.jobs import Kind, Selection
from benchmarks.common import Result, median_ms
from benchmarks.stores import Stores, fill, issue_all


def issuing_ms(desk: Desk) -> float:
    """Time the jobs that revise and store every forecast, after each trained station corrects."""
    stations, random, spans = desk.current_view().manifest.stations, np.random.default_rng(0), []
    today = stations[0].calendar.last_rain_day(desk.clock())

    def run_jobs(_: int) -> None:
        while run_batch(desk, Selection(Kind.FORECAST, desk.clock().timestamp())):
            pass

    issue_all(desk)
    for _ in range(3):
        rows = [(s.id, today, "rain_mm", random.uniform(0, 30)) for s in stations]
        load_record(desk, Readings.from_rows(rows), LABEL)
        spread_reports(desk)
        spans.append(median_ms(run_jobs, 1))
    return median(spans)


def measure(desk: Desk, stores: Stores) -> Iterator[Result]:
    size, everyone = len(desk.current_view().forecaster.network.ids), issuing_ms(desk)
    (board := Board(desk)).refresh()
    stations = board.view.register.stations
    explained = median_ms(lambda turn: Explainer(board).explain(stations[turn]), 15)
    yield Result("An explanation (floor: issuing every forecast)", explained, everyone, "ms")

    large = size >= 350
    other, _ = stores.empty()
    fill(other, size // 10 if large else size * 10, 2)
    few, many = (issuing_ms(other), everyone) if large else (everyone, issuing_ms(other))
    yield Result("Issuing ten times the stations (floor: a tenth)", many, few, "ms")
