"""POSTs beside the work that they cannot avoid."""

import time
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from app.places.register import MAX_STATIONS
from app.runtime import Runtime
from app.science.raindays import Issue, system_clock
from benchmarks.bare import commit, create_table
from benchmarks.common import (
    KEY,
    Load,
    Result,
    family,
    in_turns,
    load,
    median_ms,
    peak_mb,
    shared_mb,
    spans_ms,
    timed,
    wait_for_jobs,
)
from benchmarks.polls import BARE
from tests.harness.processes import eventually, serving

# Each request corrects the next of BMD's stations.
_REPORTS = """
local ids, turn = {%s}, 0
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Prefer"] = "return=minimal"
wrk.headers["Authorization"] = "Bearer %s"
request = function()
  turn = turn + 1
  local body = '{"date": "%s", "rain_mm": ' .. (turn %% 41) .. '}'
  return wrk.format(nil, "/stations/" .. ids[turn %% #ids + 1] .. "/observations", nil, body)
end
"""


def posts(runtime: Runtime, settings: dict[str, str], scratch: Path) -> Iterator[Result]:
    """The floor is one durable commit of as many values, plus the ONNX runs for the stations."""
    bundle = runtime.current_view().forecaster.bundle
    stations, ensemble = bundle.manifest.stations, bundle.ensembles[Issue.MORNING]
    today = stations[0].calendar.last_rain_day(system_clock())
    days = (str(date(1800, 1, 1) + timedelta(n)) for n in range(10**5))
    random = np.random.default_rng(0)
    create_table(runtime.database)

    def floor(ids: list[str], each: int) -> float:
        inputs = random.normal(size=(len(ids), len(ensemble.features))).astype(np.float32)

        def commit_and_run(_: int) -> None:
            dated = [next(days) for _ in range(each)]
            commit(
                runtime.database, [(id_, day, "rain_mm", 1.0, 0) for id_ in ids for day in dated]
            )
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
            wait_for_jobs(runtime)
            ours = spans_ms(lambda turn: post(ids, each, turn), turns, 10)  # noqa: B023
            wait_for_jobs(runtime)
            yield timed(name, ours, floor(ids, each))

        def shown(url: str, turn: int) -> None:
            before = client.get(url).content
            post(["sylhet"], 1, 100 * (turn % 2))
            eventually(lambda: client.get(url).content != before)

        def follows(name: str, url: str) -> Result:
            spans = []
            for turn in range(4):
                wait_for_jobs(runtime)
                time.sleep(turn / 40)  # so that they fall all over a tick
                spans += spans_ms(lambda _: shown(url, turn), 1)  # noqa: B023
            return Result(f"{name}, slowest (floor: the promise)", max(spans), 1000, "ms")

        yield follows("A neighbour follows", "/stations/srimangal/forecast")
        wait_for_jobs(runtime)
        new = client.get("/stations/sylhet").json() | {"wmo": None, "aliases": []}
        if len(runtime.current_view().register.stations) < MAX_STATIONS:
            adding = spans_ms(
                lambda n: client.post("/stations", json=new | {"id": f"n{n}", "name": f"N{n}"}), 3
            )
            yield Result("Adding a station, slowest (floor: the promise)", max(adding), 1000, "ms")

        processes = family(server.process.pid)
        yield Result(
            "The largest process's peak (floor: 2 GB)", max(map(peak_mb, processes)), 2000, "MB"
        )
        yield Result("The whole service (floor: 600 MB)", sum(map(shared_mb, processes)), 600, "MB")

        script = scratch / "reports.lua"
        script.write_text(_REPORTS % (", ".join(map(repr, everyone)), KEY, today))
        with serving(settings, command=BARE) as bare:

            def flood(url: str) -> Load:
                wait_for_jobs(runtime)
                return load(url, "-s", str(script), seconds=2)

            ours_load, theirs = in_turns([partial(flood, url) for url in (server.url, bare.url)])
        name = "Minimal POSTs, 32 connections (floor: a route that commits a row)"
        yield Result(name, ours_load.rate, theirs.rate, "/s", *ours_load[1:])
