"""Polls beside a bare route that returns the same bytes, both on one uvicorn worker."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import httpx

from benchmarks.common import KEY, Result
from tests.harness.processes import SCRIPTS, serving

ROUNDS = 3
SECONDS = 1
CONNECTIONS = 32

_BARE = [str(SCRIPTS / "uvicorn"), "benchmarks.bare:create_app", "--factory", "--no-access-log"]


def measure(settings: dict[str, str], scratch: Path) -> Iterator[Result]:
    with serving(settings) as public, serving(settings | {"BRISHTI_PRIVATE": "1"}) as private:
        poll = "/stations/sylhet/forecast"
        etag = httpx.get(public.url + poll).headers["etag"]
        for name, url, header in [
            ("Poll", public.url + poll, None),
            ("Poll, 304", public.url + poll, f"If-None-Match: {etag}"),
            ("Poll, private", private.url + poll, f"Authorization: Bearer {KEY}"),
            ("Poll, with members", f"{public.url}{poll}?members=true", None),
            ("Outlook", f"{public.url}/stations/sylhet/dry-days", None),
            ("Outlook, CSV", f"{public.url}/stations/sylhet/dry-days?format=csv", None),
            ("All forecasts, JSON", f"{public.url}/forecasts", None),
            ("All forecasts, CSV", f"{public.url}/forecasts?format=csv", None),
            ("Alerts", f"{public.url}/alerts", None),
            ("CAP feed", f"{public.url}/cap/rss.xml", None),
        ]:
            body = httpx.get(url, headers=[_split(header)] if header else []).content
            (scratch / "body").write_bytes(body)
            options = {"BODY_FILE": str(scratch / "body")}
            with serving(options, "--no-server-header", command=_BARE) as bare:
                # In turns, so that a busy moment does not fall on one side alone.
                rates = [
                    [rate(u, header) for u in (url, f"{bare.url}/bare")] for _ in range(ROUNDS)
                ]
            ours, floor = map(median, zip(*rates, strict=True))
            yield Result(name, ours, floor, "/s")


def _split(header: str) -> tuple[str, str]:
    name, _, value = header.partition(": ")
    return name, value


def rate(url: str, header: str | None) -> float:
    command = [
        "wrk",
        "-t1",
        f"-c{CONNECTIONS}",
        f"-d{SECONDS}s",
        *(["-H", header] if header else []),
    ]
    report = subprocess.run([*command, url], capture_output=True, text=True, check=True).stdout
    found = re.search(r"Requests/sec:\s*([\d.]+)", report)
    if found is None or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"requests failed, so the rate means nothing:\n{report}")
    return float(found[1])
