"""What other programs expect of HTTP, and of a database client."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
import pytest

from tests.harness import pgbouncer
from tests.harness.processes import eventually, serving
from tests.harness.receiver import receiving
from tests.helpers import ADMIN_KEY, STATIONS, ok, on_sqlite, refused
from tests.storms import TODAY, post

POLL = "/stations/sylhet/forecast"
ELSEWHERE = {"Origin": "https://maps.example"}


@on_sqlite
def test_a_parameter_is_honoured_or_refused(service):
    for path, name in [
        ("/forecasts?origin=2022-06-15", "origin"),
        ("/alerts?level=severe", "level"),
        ("/alerts?station=dhaka&station=feni", "station: is given twice"),
        ("/observations?format=pi-xml", "format"),
        (f"{POLL}?format=csv", "format"),
        (f"{POLL}/explanation?origin=2022-06-15", "origin"),
        ("/stations/sylhet/observations?format=csv&limit=1", "limit"),
    ]:
        refused(service.admin.get(path), 422, name)
    report = [{"station": "sylhet", "date": TODAY, "rain_mm": 5}]
    for query in ("dryrun=true", "station=dhaka"):
        refused(service.admin.post(f"/observations?{query}", json=report), 422, query[:6])
    assert service.observations() == []
    for path in ("/alerts?_=1", "/events?type=alert.*&type=heartbeat", "/healthz?probe=1"):
        ok(service.admin.get(path))
    assert ok(service.admin.post("/observations?_at=1&dry-run=true", json=report))["stored"] == 1
    assert service.observations() == []


@on_sqlite
def test_no_documented_route_ignores_an_unknown_parameter(service):
    examples = {"id": "1", "date": TODAY}
    for path, methods in ok(service.anyone.get("/openapi.json"))["paths"].items():
        for method in [] if path in ("/healthz", "/readyz", "/metrics") else methods:
            answer = service.admin.request(method, path.format(**examples) + "?colour=red")
            refused(answer, 422, "colour")


@on_sqlite
def test_last_modified_is_never_after_date_and_never_gives_a_false_304(store):
    today = str(datetime.now(UTC).date())
    with (
        serving(store) as server,
        httpx.Client(base_url=server.url, timeout=60, auth=("", ADMIN_KEY)) as client,
    ):
        held = []
        for rain_mm in range(10, 20):
            ok(
                client.post(
                    "/stations/sylhet/observations", json={"date": today, "rain_mm": rain_mm}
                )
            )
            for since in held:
                assert client.get(POLL, headers={"If-Modified-Since": since}).status_code == 200
            for path in ("/alerts", "/forecasts", "/stations/sylhet/dry-days", POLL):
                headers = client.get(path).headers
                (date,) = headers.get_list("date")
                assert parsedate_to_datetime(headers["last-modified"]) <= parsedate_to_datetime(
                    date
                )
            held.append(headers["last-modified"])


@on_sqlite
def test_any_site_may_read_what_is_open_and_nothing_else(start):
    service = start()
    for path in (POLL, "/forecasts?format=geojson", "/alerts", "/cap/rss.xml", "/stations/none"):
        headers = service.anyone.get(path, headers=ELSEWHERE).headers
        assert headers["access-control-allow-origin"] == "*"
        assert "ETag" in headers["access-control-expose-headers"]
        assert "access-control-allow-credentials" not in headers
    asking = ELSEWHERE | {"Access-Control-Request-Method": "GET"}
    allowed = service.anyone.options(POLL, headers=asking).headers["access-control-allow-headers"]
    assert "If-None-Match" in allowed
    assert "Authorization" not in allowed

    private = start(private=True)
    for answer in (
        service.admin.get("/rules", headers=ELSEWHERE),
        service.admin.get(f"{POLL}?origin=2022-06-15", headers=ELSEWHERE),
        service.anyone.get("/", headers=ELSEWHERE),
        service.anyone.options(
            "/observations", headers=asking | {"Access-Control-Request-Method": "POST"}
        ),
        private.admin.get(POLL, headers=ELSEWHERE),
        private.anyone.options(POLL, headers=asking),
    ):
        assert "access-control-allow-origin" not in answer.headers


@on_sqlite
def test_a_405_names_every_method_of_its_path(service):
    for path, methods in [
        ("/stations", {"GET", "POST"}),
        ("/rules/heavy-rain", {"GET", "PATCH", "DELETE"}),
        (POLL, {"GET", "HEAD"}),
    ]:
        refused(answer := service.admin.put(path), 405)
        assert set(answer.headers["allow"].split(", ")) == methods


@pytest.mark.parametrize("status", [429, 503])
def test_a_receivers_retry_after_holds_all_its_deliveries(start, status):
    service = start(webhook_allow="127.0.0.1/32")
    with receiving(lambda _: (status, {"Retry-After": "600"})) as busy, receiving() as sound:
        webhook, _ = (
            ok(service.admin.post("/webhooks", json={"url": each.url, "events": ["alert.*"]}))["id"]
            for each in (busy, sound)
        )
        log = f"/webhooks/{webhook}/deliveries"
        service.report("dhaka", date=TODAY, rain_mm=45)
        eventually(lambda: any(d["attempts"] for d in ok(service.admin.get(log))["deliveries"]))
        post(service, [{"station": s.id, "date": TODAY, "rain_mm": 50} for s in STATIONS[:18]])
        eventually(lambda: len(sound.calls) >= 18)
        assert len(busy.calls) == 1
        for delivery in ok(service.admin.get(log))["deliveries"]:
            assert (
                datetime.fromisoformat(delivery["next_attempt_at"]).timestamp() > time.time() + 500
            )

        busy.answer = lambda _: (204, {})
        ok(service.admin.post(f"/webhooks/{webhook}/test"))
        eventually(lambda: len(busy.events("alert.")) >= 17)


@pytest.mark.skipif(not pgbouncer.find_program(), reason="PgBouncer is not installed")
@on_sqlite
def test_reports_are_stored_behind_pgbouncers_transaction_mode(cluster, start):
    with pgbouncer.pooling(cluster, cluster.new_database()) as url:
        service = start(database_url=url)

        def report(number):
            path = f"/stations/{STATIONS[number % 35].id}/observations"
            return service.admin.post(path, json={"date": TODAY, "rain_mm": number}).status_code

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(report, range(80))) == [200] * 80
