"""POSTs beside the work that they cannot avoid."""

import time
from collections.abc import Iterator
from datetime import date, timedelta

import httpx
import numpy as np

from app.core.raindays import Issue, system_clock
from app.forecasting.desk import Desk
from app.store.dialects import bulk_insert
from app.store.tables import observations
from benchmarks.common import KEY, Result, median_ms, spans_ms, timed
from tests.harness.processes import eventually, serving

Row = tuple[str, str, str, float | None, int]


def posts(desk: Desk, settings: dict[str, str]) -> Iterator[Result]:
    """The floor is one durable commit of as many values, plus the ONNX runs for the stations."""
    bundle = desk.current_view().forecaster.bundle
    stations, ensemble = bundle.manifest.stations, bundle.ensembles[Issue.MORNING]
    today = stations[0].calendar.last_rain_day(system_clock())
    days = (str(date(1800, 1, 1) + timedelta(n)) for n in range(10**5))
    random = np.random.default_rng(0)

    def floor(ids: list[str], each: int) -> float:
        inputs = random.normal(size=(len(ids), len(ensemble.features))).astype(np.float32)

        def commit_and_run(_: int) -> None:
            dated = [next(days) for _ in range(each)]
            commit(desk, [(id_, day, "rain_mm", 1.0, 0) for id_ in ids for day in dated])
            ensemble.run(inputs)

        return median_ms(commit_and_run, 30 if each == 1 else 3)

    with (
        serving(settings) as server,
        httpx.Client(base_url=server.url, auth=("", KEY), timeout=300) as client,
    ):

        def post(ids: list[str], each: int, turn: int) -> None:
            # One day is today's, corrected each turn; many are a new stretch of the past.
            last = today - timedelta(0 if each == 1 else (turn + 1) * each)
            dated = [str(last - timedelta(n)) for n in range(each)]
            rain = {"rain_mm": turn + 0.5}
            if len(ids) == 1:
                client.post(f"/stations/{ids[0]}/observations", json={"date": dated[0]} | rain)
            else:
                body = [{"station": id_, "date": day} | rain for id_ in ids for day in dated]
                client.post("/observations", json=body)

        client.event_hooks["response"] = [httpx.Response.raise_for_status]
        everyone = [station.id for station in stations]
        for name, ids, each, turns in [
            ("POST one report", ["sylhet"], 1, 200),
            ("POST 35 stations' reports", everyone, 1, 30),
            ("POST 49,000 reports", everyone, 1400, 3),
        ]:
            ours = spans_ms(lambda turn: post(ids, each, turn), turns, 10)  # noqa: B023
            yield timed(name, ours, floor(ids, each))

        def shown(url: str, turn: int) -> None:
            before = client.get(url).content
            post(["sylhet"], 1, 300 * (turn % 2))
            eventually(lambda: client.get(url).content != before)

        def follows(name: str, url: str) -> Result:
            spans = []
            for turn in range(6):
                time.sleep(2 + turn / 24)  # so that earlier reissues end, and all over a tick
                spans += spans_ms(lambda _: shown(url, turn), 1)  # noqa: B023
            return Result(f"{name}, slowest (floor: the promise)", max(spans), 1000, "ms")

        yield follows("A neighbour follows", "/stations/srimangal/forecast")
        with serving(settings) as other:
            yield follows("Another replica follows", f"{other.url}/stations/sylhet/forecast")


def commit(desk: Desk, rows: list[Row]) -> None:
    with desk.database.write() as connection:
        bulk_insert(connection, observations, rows)
