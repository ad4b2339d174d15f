"""Delivery, to receivers that the tests run on loopback."""

import ssl
import subprocess
import sys
import threading
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network
from itertools import count
from pathlib import Path

import httpx
import pytest
import trustme
from standardwebhooks import Webhook, WebhookVerificationError

from app.webhooks import sending
from app.webhooks.addresses import refusal
from app.webhooks.delivery import GIVE_UP_S, settled
from app.webhooks.delivery_queries import Delivery
from tests.harness.processes import eventually, free_port, serving
from tests.harness.receiver import receiving
from tests.helpers import ADMIN_KEY, STATIONS, ok, on_sqlite, refused

LOOPBACK = "127.0.0.1/32"
HEAVY = {"date": "2022-06-16", "rain_mm": 60}


@pytest.fixture
def service(start):
    return start(webhook_allow=LOOPBACK)


def subscribe(service, url, *events, **more):
    return ok(service.admin.post("/webhooks", json={"url": url, "events": events or ["*"]} | more))


def log(service, webhook, **query):
    return ok(service.admin.get(f"/webhooks/{webhook['id']}/deliveries", params=query))[
        "deliveries"
    ]


def attempt_at_test(service, webhook):
    event = ok(service.admin.post(f"/webhooks/{webhook['id']}/test"))["event"]
    logged = eventually(
        lambda: [d for d in log(service, webhook) if d["event"] == event and d["attempts"]]
    )
    return logged[0]["attempts"][0]


def test_standardwebhooks_verifies_each_event_and_the_feed_has_the_same(service):
    with receiving() as everything, receiving() as few:
        cursor = ok(service.admin.get("/events"))["next"]
        webhook = subscribe(service, everything.url)
        subscribe(service, few.url, "alert.*")
        service.report(**HEAVY)
        service.at("2022-06-16T07:05+06:00")
        feed = ok(service.admin.get("/events", params={"after": cursor}))["events"]
        eventually(lambda: len(everything.calls) >= len(feed) and few.calls)
    verified = [Webhook(webhook["secret"]).verify(c.body, c.headers) for c in everything.calls]
    assert sorted(verified, key=lambda event: event["cursor"]) == feed
    kinds = {"alert.issued", "forecast.issued", "review.requested", "heartbeat"}
    assert {event["type"] for event in feed} == kinds
    assert {event["type"] for event in few.events()} == {"alert.issued"}
    assert all(call.headers["webhook-id"] == call.event["id"] for call in everything.calls)
    assert webhook["secret"] not in service.admin.get("/webhooks").text
    with pytest.raises(WebhookVerificationError):
        Webhook(webhook["secret"]).verify(few.calls[0].body, few.calls[0].headers)


def test_a_failure_is_retried_under_its_id_and_a_hang_delays_nobody_else(service):
    released, turns = threading.Event(), count()
    with (
        receiving(lambda _: (released.wait(60) and 204, {})) as hanging,
        receiving(lambda _: (204, {}) if next(turns) else (503, {})) as failing,
    ):
        subscribe(service, hanging.url)
        webhook = subscribe(service, failing.url, "alert.issued")
        service.report(**HEAVY)
        eventually(failing.events)
        assert hanging.calls
        assert not hanging.accepted
        released.set()
    first, second = failing.calls
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)
    (entry,) = eventually(lambda: log(service, webhook, status="delivered"))
    assert [attempt["status_code"] for attempt in entry["attempts"]] == [503, 204]


def test_the_waits_grow_heed_retry_after_and_end():
    delivery, waits = Delivery("wh", 1, "pending", 0, 0, 0, []), []
    while delivery.status == "pending":
        now_s = delivery.due_s
        delivery = settled(delivery, sending.Attempt(now_s, 0, 500, None), now_s)
        waits.append((delivery.due_s or now_s) - now_s)
    assert waits[0] < 10
    assert waits[:11] == sorted(waits[:11])
    assert 3 * 3600 < max(waits) < 5 * 3600
    assert (delivery.status, sum(waits) > GIVE_UP_S) == ("failed", True)
    fresh = delivery._replace(tries=0)
    assert settled(fresh, sending.Attempt(0, 0, 429, None, 90), 0).due_s == 90


@on_sqlite
def test_a_heartbeat_that_gets_through_brings_waiting_alerts_with_it(service):
    with receiving(lambda _: (429, {"Retry-After": "3000"})) as receiver:
        webhook = subscribe(service, receiver.url, "alert.*", "heartbeat")
        service.report(**HEAVY)
        (entry,) = eventually(lambda: [d for d in log(service, webhook) if d["attempts"]])
        due = datetime.fromisoformat(entry["next_attempt_at"]) - datetime.now(UTC)
        assert 2900 < due.total_seconds() <= 3000
        receiver.answer = lambda _: (200, {})
        service.at("2022-06-16T07:05+06:00")
        eventually(lambda: receiver.events("alert.issued"))
    assert receiver.events("heartbeat")[0]["data"]["active_alerts"] == 1


def test_410_disables_it_and_a_replay_sends_what_it_missed(service):
    with receiving(lambda _: (410, {})) as receiver:
        webhook = subscribe(service, receiver.url, "alert.*")
        path = f"/webhooks/{webhook['id']}"
        service.report(**HEAVY)
        eventually(lambda: not ok(service.admin.get(path))["active"])
        service.report(**HEAVY | {"rain_mm": 70})
        ids = [event["id"] for event in service.events("alert.*")]
        refused(service.admin.post(f"{path}/replay"), 409, "disabled")
        receiver.answer = lambda _: (204, {})
        assert ok(service.admin.patch(path, json={"active": True}))["url"] == receiver.url
        for asked, sent in [
            (None, ids[:1]),
            ({"since": "2022-06-16T00:00:00Z"}, ids),
            ({"event": ids[1]}, ids[1:]),
        ]:
            receiver.accepted.clear()
            assert ok(service.admin.post(f"{path}/replay", json=asked)) == {"queued": len(sent)}
            eventually(lambda: not log(service, webhook, status="pending"))
            assert sorted(event["id"] for event in receiver.events()) == sorted(sent)
    refused(service.admin.post(f"{path}/replay", json={"event": "evt_00"}), 404, "evt_00")
    assert service.admin.delete(path).status_code == 204
    refused(service.admin.get(f"{path}/deliveries"), 404)


@on_sqlite
def test_after_a_rotation_both_secrets_verify(service):
    with receiving() as receiver:
        old = subscribe(service, receiver.url, "alert.*")
        new = ok(service.admin.post(f"/webhooks/{old['id']}/rotate"))
        assert attempt_at_test(service, old)["status_code"] == 204
    (call,) = receiver.calls
    assert old["secret"] != new["secret"]
    for webhook in (old, new):
        assert Webhook(webhook["secret"]).verify(call.body, call.headers)["type"] == "webhook.test"
    assert "webhook.test" not in service.admin.get("/events").text


@on_sqlite
def test_redirects_are_not_followed_and_a_hang_times_out(service, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_S", 0.5)
    released = threading.Event()
    with receiving() as other, receiving(lambda _: (307, {"Location": other.url})) as receiver:
        webhook = subscribe(service, receiver.url, "alert.*")
        assert attempt_at_test(service, webhook)["status_code"] == 307
        receiver.answer = lambda _: (released.wait(60) and 204, {})
        assert "no answer" in attempt_at_test(service, webhook)["error"]
        released.set()
    assert other.calls == []


@on_sqlite
def test_https_verifies_the_name_though_it_connects_by_address(start, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    service = start(webhook_allow=LOOPBACK)
    with receiving(tls=context) as receiver:
        named, unnamed = (
            subscribe(service, f"https://{host}:{receiver.server_port}/hook?a=1", "alert.*")
            for host in ("localhost", "127.0.0.1")
        )
        assert attempt_at_test(service, named)["status_code"] == 204
        assert "CERTIFICATE_VERIFY_FAILED" in attempt_at_test(service, unnamed)["error"]
    assert [call.headers["host"] for call in receiver.calls] == [
        f"localhost:{receiver.server_port}"
    ]


@on_sqlite
def test_loopback_is_refused_by_default_when_adding_and_when_sending(store, start):
    with receiving() as receiver:
        with serving(store | {"BRISHTI_WEBHOOK_ALLOW": LOOPBACK}) as allowing:
            body = {"url": receiver.url, "events": ["station.resumed"]}
            webhook = ok(httpx.post(f"{allowing.url}/webhooks", json=body, auth=("", ADMIN_KEY)))
        service = start()
        for host in ("127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"):
            body = {"url": f"https://{host}:{receiver.server_port}/"}
            refused(service.admin.post("/webhooks", json=body), 422, "url", "BRISHTI_WEBHOOK_ALLOW")
        assert "BRISHTI_WEBHOOK_ALLOW" in attempt_at_test(service, webhook)["error"]
    assert receiver.calls == []


def test_which_addresses_may_be_reached():
    """A pure function: nothing is looked up or contacted."""
    inside = "10.1.2.3 172.16.0.9 192.168.0.9 100.64.0.9 169.254.0.9 0.0.0.0 224.0.0.9 192.0.0.100"
    inside += " :: ::1 fe80::9 fd00::9 fec0::9 ff0e::9 ::10.1.2.3 64:ff9b::a01:203 2002:a01:203::"
    for address in map(ip_address, inside.split()):
        assert "private or loopback" in refusal(address, "https", [])
    assert refusal(ip_address("::ffff:10.1.2.3"), "http", [ip_network("10.0.0.0/8")]) is None
    for address in map(ip_address, ("11.0.0.9", "2400::9")):
        assert refusal(address, "https", []) is None
        assert "plain HTTP" in refusal(address, "http", [ip_network("10.0.0.0/8")])


@on_sqlite
def test_a_bad_webhook_is_refused_by_its_cause(service):
    with receiving() as receiver:
        here = f"127.0.0.1:{receiver.server_port}"
        for change, *words in [
            ({"url": "nowhere"}, "url", "https://"),
            ({"url": f"ftp://{here}/"}, "url", "https://"),
            ({"url": f"http://me:secret@{here}/"}, "url", "password"),
            ({"url": f"http://{here}/a\r\nX: y"}, "url"),
            ({"url": "http://127.0.0.1:99999/"}, "url", "port"),
            ({"url": "https://a..b/"}, "url"),
            ({"url": "https://[/"}, "url"),
            ({"events": ["alert.isued"]}, "events[0]", "alert.issued"),
            ({"events": []}, "events"),
        ]:
            refused(
                service.admin.post("/webhooks", json={"url": receiver.url} | change), 422, *words
            )
    assert ok(service.admin.get("/webhooks")) == {"webhooks": []}


def test_the_feed_pages_and_says_how_to_catch_up(service):
    service.report(**HEAVY)
    service.at("2022-06-16T07:01+06:00")
    whole, paged, page = service.events(), [], {"next": 0, "more": True}
    while page["more"]:
        page = ok(service.admin.get("/events", params={"after": page["next"], "limit": 2}))
        paged += page["events"]
    assert paged == whole
    service.runtime.clock.set("2022-07-20T07:00+06:00")
    service.report(date="2022-07-20", rain_mm=0)  # nothing is pruned on the clock's word alone
    service.at("2022-07-20T07:06+06:00")
    last = ok(service.admin.get("/events"))["next"]
    refused(service.admin.get("/events?after=1"), 410, "/alerts", f"after={last}")
    refused(service.admin.get(f"/events?after={last + 9}"), 410, "not in this log")
    refused(service.admin.get("/events?type=alerts"), 422, "alert.issued")


@on_sqlite
def test_the_example_backend_acts_on_a_signed_alert(service):
    port, example = free_port(), Path(__file__).parents[2] / "examples" / "flood_backend.py"
    webhook = subscribe(service, f"http://127.0.0.1:{port}/", "alert.*")
    command, env = [sys.executable, "-u", example, str(port)], {"WEBHOOK_SECRET": webhook["secret"]}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as backend:
        try:
            service.runtime.clock.now = now = datetime.now(UTC)
            service.report(date=str(now.date()), rain_mm=44)
            eventually(lambda: log(service, webhook, status="delivered"))
            assert backend.stdout.readline().startswith("WARN moderate")
            assert httpx.post(f"http://127.0.0.1:{port}/", json={}).status_code == 401
        finally:
            backend.terminate()


def test_every_event_arrives_through_failures_hangs_and_kill_9(cluster):
    store = {"BRISHTI_DATABASE_URL": cluster.new_database(), "BRISHTI_ADMIN_KEY": ADMIN_KEY}
    store |= {"BRISHTI_WEBHOOK_ALLOW": LOOPBACK}
    released, tried, admin = threading.Event(), set(), ("", ADMIN_KEY)

    def fail_once(call):
        first = call.body not in tried
        tried.add(call.body)
        return 500 if first else 204, {}

    def hang(_):
        return (204 if released.is_set() else released.wait(60) and 500), {}

    with receiving(fail_once) as failing, receiving(hang) as hanging, receiving() as sound:
        receivers = failing, hanging, sound
        with serving(store) as one, serving(store) as other:
            for receiver in receivers:
                ok(httpx.post(f"{one.url}/webhooks", json={"url": receiver.url}, auth=admin))
            cursor = ok(httpx.get(f"{one.url}/events", auth=admin))["next"]
            report = {"date": str(datetime.now(UTC).date()), "rain_mm": 50}
            for station, server in zip(STATIONS[:20], [one, other] * 10, strict=True):
                path = f"{server.url}/stations/{station.id}/observations"
                ok(httpx.post(path, json=report, auth=admin))
            eventually(lambda: len(hanging.calls) > 8)  # so both are in mid-delivery
            one.kill()
            other.kill()
        released.set()
        with serving(store) as one, serving(store):
            query = {"after": cursor, "limit": 1000}
            feed = ok(httpx.get(f"{one.url}/events", params=query, auth=admin))["events"]
            for receiver in receivers:
                eventually(lambda r=receiver: all(event in r.events() for event in feed), 60)
    issued = [e["data"] for e in feed if e["type"] == "alert.issued"]
    heavy = [alert["station"] for alert in issued if alert["rule"] == "heavy-rain"]
    assert len(heavy) == len(set(heavy)) >= 20
    for receiver in (failing, hanging):
        repeats = {(call.headers["webhook-id"], call.body) for call in receiver.calls}
        assert len(repeats) == len(dict(repeats)) < len(receiver.calls)
