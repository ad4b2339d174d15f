"""Areas and places, beside the same work for a station."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import numpy as np

from app.runtime import Runtime
from app.science.raindays import system_clock
from benchmarks.common import KEY, Result, in_turns, load, spans_ms, timed, wait_for_jobs
from tests.harness.processes import eventually, serving

AREAS, SIDE_DEGREES, ASKING = 500, 0.4, 8


def measure(runtime: Runtime, settings: dict[str, str]) -> Iterator[Result]:
    today, random = system_clock().date(), np.random.default_rng(0)
    corners = [(91.7, 24.7), *random.uniform((88.5, 22), (92, 25.5), (AREAS - 1, 2)).tolist()]
    square = SIDE_DEGREES * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    features = [
        {
            "properties": {"name": f"Square {n}"},
            "geometry": {"type": "Polygon", "coordinates": [(square + corner).tolist()]},
        }
        for n, corner in enumerate(corners)
    ]
    with (
        serving(settings) as server,
        httpx.Client(base_url=server.url, auth=("", KEY), timeout=300) as client,
        ThreadPoolExecutor(ASKING) as pool,
    ):
        client.event_hooks["response"] = [httpx.Response.raise_for_status]

        def report(turn: int) -> None:
            client.post("/stations/sylhet/observations", json={"date": str(today), "rain_mm": turn})

        def place(turn: int) -> None:
            client.get("/forecast", params={"latitude": 23 + turn / 100, "longitude": 90.2})

        def followed(turn: int) -> None:
            before = client.get(area).content
            report(30 + 5 * turn)
            eventually(lambda: client.get(area).content != before)

        def alerted(_: int) -> None:
            report(700)
            eventually(lambda: client.get("/alerts?station=sylhet").text.count("700 mm"))

        wait_for_jobs(runtime)
        post_ms, area = float(np.median(spans_ms(report, 20))), "/areas/square-0/forecast"
        client.post("/areas", json={"features": features})
        wait_for_jobs(runtime)
        yield timed("A POST with 500 areas (floor: with none)", spans_ms(report, 20), post_ms)
        wait_for_jobs(runtime)
        yield timed("A place's forecast (floor: a POST)", spans_ms(place, 20), post_ms)
        yield timed(
            "A station's traces (floor: a POST)",
            spans_ms(lambda n: client.get(f"/stations/sylhet/traces?_={n}"), 20),
            post_ms,
        )
        ours, theirs = in_turns(
            [partial(load, server.url + path) for path in (area, "/stations/sylhet/forecast")]
        )
        yield Result("An area's polls (floor: a station's)", ours.rate, theirs.rate, "/s")
        slowest_ms = max(spans_ms(followed, 4))
        yield Result(
            "An area follows a report, slowest (floor: the promise)", slowest_ms, 2000, "ms"
        )

        wait_for_jobs(runtime)
        asking = [pool.submit(spans_ms, place, 200, 3) for _ in range(ASKING)]
        time.sleep(0.5)
        (alert_ms,) = spans_ms(alerted, 1)
        yield Result("An alert amid requests for places (floor: the promise)", alert_ms, 1000, "ms")
        for each in asking:
            each.result()
        report(0)
