"""After a restore, receivers and pollers hear what the service now holds."""

import random
from datetime import UTC, datetime

import pytest

from examples import flood_backend
from tests.harness import processes
from tests.harness.processes import eventually
from tests.harness.receiver import receiving
from tests.helpers import SUNAMGANJ, ok, refused, succeeded

POLL = "/stations/sylhet/forecast"
NEAR = {"webhook_allow": "127.0.0.1/32"}


@pytest.fixture
def today(clock):
    """The commands run on the system's clock, so the service does too."""
    clock.now = datetime.now(UTC)
    return str(clock.now.date())


@pytest.fixture
def receiver():
    with receiving() as running:
        yield running


def subscribe(service, receiver):
    events = ["alert.*", "heartbeat"]
    return ok(service.admin.post("/webhooks", json={"url": receiver.url, "events": events}))["id"]


def settle(service, webhook):
    """Wait until the service has caught up and delivered, and return its active alerts."""
    service.at(service.runtime.clock().isoformat())
    pending = f"/webhooks/{webhook}/deliveries?status=pending"
    eventually(lambda: not ok(service.admin.get(pending))["deliveries"])
    return {alert["id"]: alert["headline"] for alert in service.alerts(None)}


def believed(events):
    """The active alerts, as the example backend has them after these events."""
    backend = flood_backend.Alerts()
    for event in events:
        backend.take(event)
    latest = (event["data"] for event in backend.latest.values())
    return {alert["id"]: alert["headline"] for alert in latest if alert["status"] == "active"}


def test_no_count_falls_and_the_next_warning_is_heard(today, start, brishti, receiver, tmp_path):
    service = start(**NEAR)
    webhook = subscribe(service, receiver)
    service.report(date=today, rain_mm=60)
    settle(service, webhook)
    succeeded(brishti("backup", backup := tmp_path / "copy.backup"))
    for rain_mm in (50, 0):
        service.report(date=today, rain_mm=rain_mm)
        settle(service, webhook)
    before, cursor = service.anyone.get(POLL), service.events()[-1]["cursor"]

    succeeded(brishti("restore", backup, "--replace"))
    settle(service, webhook)
    after = service.anyone.get(POLL, headers={"If-Modified-Since": before.headers["last-modified"]})
    assert after.status_code == 200
    assert after.json()["revision"] > before.json()["revision"]
    service.report(date=today, rain_mm=85)
    settle(service, webhook)
    # Even a receiver that knows nothing of restores keeps the highest sequence.
    of_rule = (e["data"] for e in receiver.events("alert.") if e["data"]["rule"] == "heavy-rain")
    assert "85 mm fell" in max(of_rule, key=lambda alert: alert["sequence"])["headline"]
    later = ok(service.admin.get("/events", params={"after": cursor, "type": "alert.*"}))["events"]
    assert [event["data"]["cause"] for event in later][:2] == ["restore", "reports"]


def test_what_the_backup_lacks_is_withdrawn_and_a_revoked_key_stays_so(
    today, start, brishti, receiver, tmp_path
):
    service = start(**NEAR)
    webhook, key = subscribe(service, receiver), service.key("reader")
    succeeded(brishti("backup", backup := tmp_path / "copy.backup"))
    succeeded(brishti("keys", "revoke", 1))
    ok(service.admin.post("/stations", json=SUNAMGANJ | {"rain_day_hour": 6}))
    for station in ("dhaka", "sunamganj"):
        service.report(station, date=today, rain_mm=60)
    lost = settle(service, webhook)

    succeeded(brishti("restore", backup, "--replace"))
    assert settle(service, webhook) == {}
    withdrawn = [event["data"] for event in receiver.events("alert.cancelled")]
    assert {(alert["id"], alert["cause"]) for alert in withdrawn} == {(i, "restore") for i in lost}
    dhaka = next(alert for alert in withdrawn if alert["station"] == "dhaka")
    cancel = service.anyone.get(f"/cap/{dhaka['id']}-{dhaka['sequence']}.xml").text
    assert f"{dhaka['id']}-1," in cancel
    refused(service.anyone.get("/rules", headers=key), 401)


@pytest.mark.parametrize("old_store", ["replaced", "lost"])
def test_a_receiver_ends_with_the_services_own_alerts(
    today, start, store, receiver, tmp_path, request, old_store
):
    def run(*arguments):
        succeeded(processes.run("brishti", *arguments, settings=store))

    def report():
        for _ in range(8):
            station = draw.choice(["sylhet", "dhaka", "teknaf", "rangpur"])
            service.report(station, date=today, rain_mm=draw.choice([None, 0, 50, 60, 95, 550]))
            service.alerts()

    def check():
        active = settle(service, webhook)
        for _ in range(20):  # events can come twice, and in any order
            heard = receiver.events() * 2
            assert believed(draw.sample(heard, len(heard))) == active
        return active

    draw, service = random.Random(1), start(**NEAR)
    webhook = subscribe(service, receiver)
    for turn in range(2):
        report()
        at_backup = check()
        run("backup", backup := tmp_path / f"{turn}.backup")
        report()
        assert check().keys() != at_backup.keys()
        if old_store == "replaced":
            run("restore", backup, "--replace")
        else:
            ok(service.admin.patch(f"/webhooks/{webhook}", json={"active": False}))
            store["BRISHTI_HOME"] = str(tmp_path / f"home-{turn}")
            if "BRISHTI_DATABASE_URL" in store:
                store["BRISHTI_DATABASE_URL"] = request.getfixturevalue("cluster").new_database()
            run("restore", backup)
            service = start(**NEAR)
        assert check().keys() == at_backup.keys()
    report()
    check()
