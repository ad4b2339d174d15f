"""How soon an alert reaches a receiver, beside the two seconds that are promised."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import median

import httpx

from app.science.raindays import system_clock
from app.science.stations import Station
from benchmarks.common import KEY, Result
from tests.harness.processes import eventually, serving
from tests.harness.receiver import Answer, Call, Receiver, receiving

PROMISE_MS = 2_000
HANG_S = 10


def arrival_s(receiver: Receiver, station: Station) -> float:
    marks = f'"station":"{station.id}"'.encode(), b'"rule":"timed"'
    return next((c.at_s for c in receiver.calls if all(mark in c.body for mark in marks)), 0)


def _hang(_: Call) -> Answer:
    time.sleep(HANG_S)
    return 500, {}


def measure(stations: list[Station], settings: dict[str, str]) -> Iterator[Result]:
    """From the start of a POST, while a second receiver hangs on every event."""
    today, spans = str(stations[0].calendar.last_rain_day(system_clock())), []
    with (
        receiving() as receiver,
        receiving(_hang) as hanging,
        serving(settings | {"BRISHTI_WEBHOOK_ALLOW": "127.0.0.1/32"}) as server,
        httpx.Client(base_url=server.url, auth=("", KEY), timeout=60) as client,
    ):
        client.event_hooks["response"] = [httpx.Response.raise_for_status]
        made = [client.post("/webhooks", json={"url": r.url}) for r in (hanging, receiver)]
        made.append(
            client.post("/rules", json={"id": "timed", "threshold_mm": 700, "lead_days": 0})
        )
        for turn, station in enumerate(stations[:30]):
            time.sleep(turn % 5 / 20)  # so that the POSTs fall all over a tick
            start_s = time.time()
            client.post(
                f"/stations/{station.id}/observations", json={"date": today, "rain_mm": 700}
            )
            spans.append(1000 * (eventually(partial(arrival_s, receiver, station)) - start_s))
        for response in made:
            client.delete(response.headers["location"])
    yield Result("An alert arrives, median (floor: the promise)", median(spans), PROMISE_MS, "ms")
    yield Result("An alert arrives, slowest (floor: the promise)", max(spans), PROMISE_MS, "ms")
