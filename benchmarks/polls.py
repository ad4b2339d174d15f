"""Polls beside a bare route that returns the same bytes, both on one uvicorn worker."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from tempfile import TemporaryDirectory

import httpx

from app.runtime import Runtime
from app.science.raindays import system_clock
from benchmarks.common import KEY, Load, Result, in_turns, load, wait_for_jobs
from tests.harness.processes import SCRIPTS, serving

POLL = "/stations/sylhet/forecast"

BARE = [
    str(SCRIPTS / "uvicorn"),
    "benchmarks.bare:create_app",
    "--factory",
    "--no-access-log",
    "--no-server-header",
]


@contextmanager
def bare_route() -> Iterator[Callable[[bytes], str]]:
    """Gives a function from a body to an address that returns it."""
    with TemporaryDirectory() as home, serving({"BRISHTI_HOME": home}, command=BARE) as bare:

        def holding(body: bytes) -> str:
            httpx.put(url := f"{bare.url}/bare", content=body).raise_for_status()
            return url

        yield holding


def measure(runtime: Runtime, settings: dict[str, str]) -> Iterator[Result]:
    with (
        serving(settings) as public,
        serving(settings | {"BRISHTI_PRIVATE": "1"}) as private,
        bare_route() as holding,
    ):
        wait_for_jobs(runtime)
        poll = public.url + POLL
        for name, url, headers in [
            ("Poll", poll, {}),
            ("Poll, 304", poll, {"If-None-Match": httpx.get(poll).headers["etag"]}),
            ("Poll, private", private.url + POLL, {"Authorization": f"Bearer {KEY}"}),
            ("Poll, with members", f"{poll}?members=true", {}),
            ("Poll of an explanation", f"{poll}/explanation", {}),
            ("Poll of an outlook", f"{public.url}/stations/sylhet/dry-days", {}),
            ("Poll of all forecasts", f"{public.url}/forecasts", {}),
            ("Poll of the stations", f"{public.url}/stations", {}),
            ("Poll of alerts", f"{public.url}/alerts", {}),
            ("Poll of the CAP feed", f"{public.url}/cap/rss.xml", {}),
        ]:
            bare = holding(httpx.get(url, headers=headers, timeout=60).content)
            options = [f"-H{header}: {value}" for header, value in headers.items()]
            ours, floor = in_turns([partial(load, each, *options) for each in (url, bare)])
            yield Result(name, ours.rate, floor.rate, "/s", ours.p50_ms, ours.p99_ms)

        stored: list[int] = []
        quiet, busy = in_turns(
            [partial(load, poll, seconds=3), partial(_amid_reports, public.url, stored)]
        )
        yield Result("Polls' p99 amid reports (floor: with none)", busy.p99_ms, quiet.p99_ms, "ms")
        yield Result("Polls amid reports (floor: with none)", busy.rate, quiet.rate, "/s")
        yield Result("Reports stored meanwhile (floor: 1 a second)", len(stored) / 9, 1, "/s")


def _amid_reports(url: str, stored: list[int]) -> Load:
    """One client corrects today's rain at one station after another, as fast as it is answered."""
    done = threading.Event()
    with httpx.Client(base_url=url, auth=("", KEY), timeout=60) as client:
        ids = [station["id"] for station in client.get("/stations").json()["stations"]]

        def report() -> None:
            for turn in count(len(stored)):
                if done.is_set():
                    return
                day = {"date": str(system_clock().date()), "rain_mm": turn % 37}
                client.post(
                    f"/stations/{ids[turn % len(ids)]}/observations", json=day
                ).raise_for_status()
                stored.append(turn)

        (reporter := threading.Thread(target=report)).start()
        try:
            return load(url + POLL, seconds=3)
        finally:
            done.set()
            reporter.join()
            client.get("/alerts")  # waits for what the reports set off
