"""Every route and page, a request at a time, beside a bare route that returns the same bytes."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from statistics import median
from typing import Any

import httpx

from app.science.raindays import system_clock
from app.science.simulator import LABEL
from benchmarks.common import KEY, Result, median_ms, spans_ms, timed
from benchmarks.polls import bare_route
from tests.harness.processes import serving
from tests.harness.receiver import receiving

TURNS, WITHIN_S = 50, 1

_PAGES = (
    *("/", "/console/stations/sylhet", "/console/reviews", "/console/data", "/console/files"),
    *("/console/skill", "/console/data/sylhet/{today}", "/console/areas/sylhet-division"),
)
_QUERIES = {
    "/observations": "?from={since}",
    "/forecast": "?latitude=25.07&longitude=91.4",
    "/traces": "?stations=sylhet,dhaka&areas=sylhet-division",
}
_VARIANTS = (
    *(f"/forecasts?format={form}" for form in ("csv", "totals-csv", "geojson", "pi-xml")),
    *("/stations/sylhet/forecast?origin={past}", "/stations/sylhet/observations?format=csv"),
)


def measure(settings: dict[str, str]) -> Iterator[Result]:
    today = system_clock().date()
    with ExitStack() as stack:
        server = stack.enter_context(serving(settings | {"BRISHTI_WEBHOOK_ALLOW": "127.0.0.1/32"}))
        holding, receiver = stack.enter_context(bare_route()), stack.enter_context(receiving())
        client = stack.enter_context(httpx.Client(base_url=server.url, auth=("", KEY), timeout=900))
        client.event_hooks["response"] = [httpx.Response.raise_for_status]

        def result(name: str, spans: list[float], body: bytes) -> Result:
            bare = holding(body)
            return timed(name, spans, median_ms(lambda _: client.get(bare), 5))

        def write(method: str, route: str, id_: object = "", **given: Any) -> httpx.Response:
            path = route.format(id=id_, date=today + timedelta(1))
            answer = client.request(method, path, **given)
            spans = [answer.elapsed.total_seconds() * 1000]
            writes.append(result(f"`{method} {route}`, once", spans, answer.content))
            return answer

        writes: list[Result] = []
        hook = write("POST", "/webhooks", json={"url": receiver.url, "events": ["alert.*"]}).json()[
            "id"
        ]
        write("POST", "/rules", json={"id": "timed", "threshold_mm": 700})
        upload = f"# {LABEL}\nstation,date,rain_mm\nsylhet,{today},120\n"
        imported = write("POST", "/observations", content=upload, params={"overwrite": True}).json()
        verdict = {"date": str(today), "field": "rain_mm", "verdict": "accepted"}
        write("POST", "/stations/{id}/verdicts", "sylhet", json=verdict)
        write(
            "POST",
            "/reviews/{id}/{date}",
            "sylhet",
            json={"decision": "confirmed", "reason": "Timed"},
        )

        alert = client.get("/alerts?station=sylhet").json()["alerts"][0]["id"]
        ids = {"alerts": alert, "cap": f"{alert}-1", "rules": "timed", "webhooks": hook}
        ids["areas"] = "sylhet-division"
        paths = client.get("/openapi.json").json()["paths"]
        for route in (*(path for path in paths if "get" in paths[path]), *_VARIANTS, *_PAGES):
            kind = route.split("/")[1]
            day = today + timedelta(kind == "reviews")
            path = route.format(
                id=ids.get(kind, "sylhet"), date=day, today=today, past=today - timedelta(999)
            )
            path += _QUERIES.get(route, "").format(since=today - timedelta(30))
            first = client.get(path)
            spans = spans_ms(lambda _: client.get(path), TURNS, WITHIN_S)  # noqa: B023
            name = f"`GET {re.sub('{(today|past)}', 'DATE', route)}`"
            yield result(name, spans, first.content)
            if (first_ms := first.elapsed.total_seconds() * 1000) > 50 + 3 * median(spans):
                yield result(f"{name}, first", [first_ms], first.content)
            if route == "/":
                yield Result(
                    "The overview's size (floor: the promise)", _page_kb(client), 300, "kB"
                )

        write("PATCH", "/rules/{id}", "timed", json={"threshold_mm": 800})
        write("DELETE", "/rules/{id}", "timed")
        write("PATCH", "/webhooks/{id}", hook, json={"events": ["heartbeat"]})
        for action in ("rotate", "test", "replay"):
            write("POST", f"/webhooks/{{id}}/{action}", hook, json={})
        write("DELETE", "/webhooks/{id}", hook)
        write("DELETE", "/imports/{id}", imported["import_id"])
        new = client.get("/stations/sylhet").json() | {"id": "timed", "name": "Timed"}
        write("POST", "/stations", json=new | {"wmo": None, "aliases": []})
        write("PATCH", "/stations/{id}", "timed", json={"active": False})
        yield from writes


def _page_kb(client: httpx.Client) -> float:
    page = client.get("/")
    files = map(client.get, set(re.findall(r'"(/console/static/.+?)"', page.text)))
    return sum(each.num_bytes_downloaded for each in (page, *files)) / 1000
