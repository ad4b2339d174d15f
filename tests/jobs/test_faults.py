"""The service, broken on purpose."""

import os
import random
import resource
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx
import pytest
import sqlalchemy as sa

from app.api import inputs
from app.forecasts import polls
from tests.harness.processes import eventually, serving
from tests.harness.receiver import receiving
from tests.helpers import ADMIN_KEY, STATIONS, as_rows, ok, on_sqlite, refused

ADMIN = ("", ADMIN_KEY)
PATH, POLL = "/stations/sylhet/observations", "/stations/sylhet/forecast"
KILL_ROUNDS = int(os.environ.get("KILL_ROUNDS", "2"))


def days_ago(days):
    return str(datetime.now(UTC).date() - timedelta(days))


def begun(url, length, start=b""):
    """A POST whose body has yet to come."""
    connection = socket.create_connection((url.host, url.port), timeout=30)
    head = f"POST {PATH} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + start)
    return connection


def test_no_acknowledged_write_or_event_is_lost_to_kill_9(store, request):
    acknowledged, storms, numbers, draw = [], set(), count(), random.Random(0)
    store |= {"BRISHTI_WEBHOOK_ALLOW": "127.0.0.1/32"}

    def write(url):
        with suppress(httpx.TransportError), httpx.Client(base_url=url, auth=ADMIN) as client:
            while (n := next(numbers)) < 4900:
                pair = [{"date": days_ago(2 * n + i), "rain_mm": n % 50} for i in (1, 2)]
                if client.post(PATH, json=pair).is_success:
                    acknowledged.extend(pair)

    with receiving() as receiver:
        for turn in range(KILL_ROUNDS):
            level, place = divmod(turn, len(STATIONS))
            with (
                serving(store) as server,
                httpx.Client(base_url=server.url, timeout=60, auth=ADMIN) as client,
            ):
                if not turn:
                    cursor = ok(client.get("/events"))["next"]
                    ok(client.post("/webhooks", json={"url": receiver.url}))
                rule, amount = f"storm-{level}", 700 + 100 * level
                if not place:
                    ok(
                        client.post(
                            "/rules", json={"id": rule, "threshold_mm": amount, "lead_days": 0}
                        )
                    )
                enough = len(acknowledged) + 20
                writers = [threading.Thread(target=write, args=(server.url,)) for _ in range(3)]
                for writer in writers:
                    writer.start()
                eventually(lambda enough=enough: len(acknowledged) >= enough)
                storm = {"station": STATIONS[place].id, "date": days_ago(0), "rain_mm": amount}
                ok(client.post("/observations", json=[storm]))
                storms.add((rule, storm["station"]))
                time.sleep(draw.uniform(0, 0.5))  # before its alert, amid its delivery, or after
                server.kill()
                for writer in writers:
                    writer.join()
            if "BRISHTI_DATABASE_URL" in store and turn % 2:
                request.getfixturevalue("cluster").crash()
                request.getfixturevalue("cluster").start()

        with (
            serving(store) as server,
            httpx.Client(base_url=server.url, timeout=60, auth=ADMIN) as client,
        ):
            stored = ok(client.get(f"{PATH}?limit=10000&to={days_ago(1)}"))["observations"]
            assert [day for day in acknowledged if day not in stored] == []
            assert len(stored) % 2 == 0, "a request was half stored"
            feed, page = [], {"more": True, "next": cursor}
            while page["more"]:
                page = ok(client.get("/events", params={"after": page["next"], "limit": 1000}))
                feed += page["events"]
            alerts = [event["data"] for event in feed if event["type"] == "alert.issued"]
            assert storms <= {(alert["rule"], alert["station"]) for alert in alerts}
            ids = {event["id"] for event in feed}
            eventually(lambda: ids <= {event["id"] for event in receiver.events()}, 90)


@pytest.mark.parametrize("private", [False, True])
def test_without_its_store_it_serves_the_last_forecast_with_its_age(start, clock, private):
    clock.set("2022-01-16T07:00+06:00")
    service = start(private=private)
    service.anyone.headers.update(service.key("reader"))
    before = service.report(date="2022-01-16", rain_mm=0)["forecast"]
    assert (service.forecast(), before["days"][0]["intensity"]["route"]) == (before, "auto")

    def unreachable(*_):
        raise sa.exc.OperationalError(None, None, OSError("secret-host is down"))

    sa.event.listen(service.runtime.database.engine, "engine_connect", unreachable)
    clock.set("2022-01-16T07:10+06:00")
    eventually(lambda: service.forecast() == before | {"age_seconds": 600})
    assert service.anyone.get("/healthz").status_code == 200
    for path in ("/readyz", "/alerts"):
        refused(service.anyone.get(path), 503)
    assert "brishti_store_up 0.0" in service.anyone.get("/metrics").text
    write = service.admin.post(PATH, json={"date": "2022-01-16"})
    assert "secret-host" not in refused(write, 503)["detail"]
    assert write.headers["retry-after"]

    clock.set("2022-01-17T07:00+06:00")
    old = ok(service.anyone.get(f"{POLL}?members=true"))
    assert (old["age_seconds"], old["stale"], old["totals"]) == (86_400, True, [])
    assert [day["date"] for day in old["days"]] == [day["date"] for day in before["days"][1:]]
    assert {day["intensity"]["route"] for day in old["days"]} == {"review"}
    assert {row["stale"] for row in as_rows(service.anyone.get("/forecasts?format=csv"))} == {
        "true"
    }
    for path in (
        "/forecasts?format=pi-xml",
        "/forecasts?format=geojson",
        "/stations/sylhet/dry-days",
    ):
        assert service.anyone.get(path).is_success
    for path in ("/?day=10", "/console/stations/sylhet?day=10"):
        page = service.admin.get(path).text
        assert "This is the last one, from 16 Jan 07:00" in page
        assert "Alerts cannot be checked" in page
    clock.set("2022-01-27T07:00+06:00")
    refused(service.anyone.get(POLL), 503)

    sa.event.remove(service.runtime.database.engine, "engine_connect", unreachable)
    eventually(lambda: service.anyone.get("/readyz").is_success)
    assert service.forecast()["days"][0]["date"] == "2022-01-28"
    assert "age_seconds" not in service.forecast()


@on_sqlite
def test_polls_do_not_wait_for_a_long_write_at_a_rollover(service, clock, monkeypatch):
    monkeypatch.setattr(polls, "_ROLLOVER_WAIT_S", 1)
    with service.runtime.database.write():
        clock.set("2022-06-17T06:01+06:00")
        held = service.forecast()
        assert (held["stale"], held["days"][0]["date"], len(held["days"])) == (
            True,
            "2022-06-18",
            9,
        )
    eventually(lambda: len(service.forecast()["days"]) == 10)


@on_sqlite
def test_a_full_disk_refuses_writes_and_loses_nothing(store):
    with (
        serving(store) as server,
        httpx.Client(base_url=server.url, timeout=60, auth=ADMIN) as client,
    ):
        ok(client.post(PATH, json={"date": days_ago(2), "rain_mm": 1}))
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (20_000, limits[1]))
        refused(client.post(PATH, json={"date": days_ago(1), "rain_mm": 2}), 503)
        refused(
            client.post("/observations", content=b"date,rain_mm\n" * 9_000), 503, "disk is full"
        )
        assert client.get(POLL).is_success
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        eventually(lambda: client.post(PATH, json={"date": days_ago(0), "rain_mm": 3}).is_success)
        assert [day["rain_mm"] for day in ok(client.get(PATH))["observations"]] == [1, 3]


@on_sqlite
@pytest.mark.parametrize("wrong", ["2031-01-01T12:00+06:00", "2001-01-01T12:00+06:00"])
def test_a_clock_that_jumps_and_comes_back_leaves_no_harm(start, wrong):
    service = start(keep_forecasts_days=30)
    before = service.report(date="2022-06-16", rain_mm=120)["forecast"]
    raised, events = {alert["rule"] for alert in service.alerts(None)}, service.events()
    service.at(wrong)
    assert service.forecast()["days"][0]["date"] == f"{wrong[:4]}-01-02"
    service.at("2022-06-16T07:05+06:00")
    assert service.forecast()["days"] == before["days"]
    assert service.forecast()["revision"] > before["revision"]
    assert {alert["rule"] for alert in service.alerts(None)} == raised != set()
    assert service.events()[: len(events)] == events


def test_racing_corrections_are_each_kept_and_the_last_stands(start):
    replicas = start(), start()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: replicas[n % 2].report(date="2022-06-16", rain_mm=n), range(24)))
    history = ok(replicas[0].admin.get(f"{PATH}/2022-06-16/history"))["history"]
    assert sorted(version["value"] for version in history) == list(range(24))
    last = replicas[1].report(date="2022-06-16", rain_mm=history[-1]["value"])
    assert last["unchanged"] == 1
    eventually(lambda: replicas[0].forecast() == last["forecast"])


@on_sqlite
def test_slow_clients_hold_up_nobody_and_are_cut_off(service, monkeypatch):
    monkeypatch.setattr(inputs, "BODY_PAUSE_S", 3)
    with ExitStack() as stack:
        slow = [stack.enter_context(begun(service.anyone.base_url, 99, b"{")) for _ in range(100)]
        assert service.report(date="2022-06-16", rain_mm=1)["stored"] == 1
        assert {connection.recv(12) for connection in slow} == {b"HTTP/1.1 408"}


@on_sqlite
def test_a_request_under_way_outlasts_the_order_to_stop(store):
    body = f'{{"date": "{days_ago(1)}", "rain_mm": 5}}'.encode()
    with serving(store) as server, begun(httpx.URL(server.url), len(body), body[:5]) as connection:
        assert server.answers()
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: "Shutting down" in server.log.read_text())
        connection.sendall(body[5:])
        assert connection.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(30) == 0
