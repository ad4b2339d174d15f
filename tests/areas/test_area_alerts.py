"""Rules on areas, webhooks' filters, and news of corrections."""

import json
from xml.etree import ElementTree

import capvalidator

from app.alerts.cap import NAMESPACE
from tests.areas.shapes import HAOR
from tests.harness.processes import eventually
from tests.harness.receiver import receiving
from tests.helpers import SUNAMGANJ, ok, on_sqlite, refused, succeeded

OBSERVED = {"threshold_mm": 150, "days": 3, "lead_days": 0}


def both_report(service, day, sylhet, srimangal):
    amounts = {"sylhet": sylhet, "srimangal": srimangal}
    rows = [
        {"station": id_, "date": f"2022-06-{day}", "rain_mm": mm} for id_, mm in amounts.items()
    ]
    ok(service.admin.post("/observations", json=rows))


def test_one_alert_with_its_polygon_follows_corrections_and_a_restore(service, brishti, tmp_path):
    ok(service.admin.post("/areas", json=HAOR))
    service.rule(areas=["Haor basin"], **OBSERVED)
    both_report(service, 15, 100, 60)
    assert not service.alerts()
    both_report(service, 16, 120, 80)
    (alert,) = service.alerts()
    assert (alert["area"], alert["station"], alert["certainty"]) == ("haor-basin", None, "observed")
    assert "Haor basin: 18" in alert["headline"]
    message = service.anyone.get(f"/cap/{alert['id']}-1.xml").content
    assert capvalidator.validate_cap_message(message, strict=False).passed
    polygon = next(ElementTree.fromstring(message).iter(f"{{{NAMESPACE}}}polygon")).text
    assert {*polygon.split()} == {f"{y:.4f},{x:.4f}" for x, y in HAOR["geometry"]["coordinates"][0]}
    refused(service.admin.delete("/areas/haor-basin"), 409, "the rule mine")

    # Gauges that have never reported take nothing away.
    for n in range(8):
        gauge = {"id": f"new-{n}", "name": f"New {n}", "latitude": 24.2 + n / 9, "longitude": 91.8}
        ok(service.admin.post("/stations", json=SUNAMGANJ | gauge | {"rain_day_hour": 6}))
    assert [each["id"] for each in service.alerts()] == [alert["id"]]

    succeeded(brishti("backup", backup := tmp_path / "backup"))
    both_report(service, 16, 12, 8)
    assert not service.alerts()
    assert service.story()[-1] == ("cancelled", "correction")
    succeeded(brishti("restore", backup, "--replace"))
    service.at("2022-06-16T07:05+06:00")
    assert [each["id"] for each in service.alerts()] == [alert["id"]]
    assert ("updated", "restore") in service.story()


@on_sqlite
def test_a_forecast_warns_and_one_gauges_rain_counts_while_the_other_is_silent(service):
    service.rule(areas=["sylhet-division"], threshold_mm=150, days=3, chance=0.3)
    both_report(service, 15, 60, 60)
    both_report(service, 16, 80, 80)
    (alert,) = service.alerts()
    assert alert["certainty"] != "observed"
    assert ok(service.anyone.get(f"/alerts/{alert['id']}/forecast"))["area"] == "sylhet-division"
    service.at("2022-06-17T07:00+06:00")
    service.report(date="2022-06-17", rain_mm=40)
    reached = [window for window in service.alerts()[0]["windows"] if window["reached"]]
    assert [(w["observed_mm"], w["days_missing"]) for w in reached] == [(160, 1)]
    service.at("2022-06-22T07:00+06:00")
    assert service.story()[-1] == ("expired", "time")


@on_sqlite
def test_an_areas_rule_is_replayed_and_drilled(service, brishti, monsoon):
    service.at("2022-07-01T07:00+06:00")
    service.report_all(monsoon)
    service.rule(areas=["dhaka-division", "khulna-division"], threshold_mm=60, days=3)
    (report,) = json.loads(succeeded(brishti("rules", "replay", "mine", "--json")))
    assert report["stations"] == 2
    assert report["scores"][0]["hits"] > 0
    days = "--from", "2022-06-01", "--to", "2022-06-25", "--pause", "0"
    assert "Dhaka division" in succeeded(brishti("drill", *days, "--station", "dhaka"))
    wrong = {"threshold_mm": 9, "areas": ["nowhere"]}
    refused(service.admin.post("/rules", json=wrong), 422, "unknown area")


@on_sqlite
def test_webhooks_are_filtered_and_hear_of_corrections(start):
    service = start(webhook_allow="127.0.0.1/32")
    service.rule(areas=["sylhet-division"], threshold_mm=50, lead_days=0)
    with receiving() as by_area, receiving() as by_level:
        hook = {"events": ["alert.*", "observation.corrected"]}
        ok(
            service.admin.post(
                "/webhooks", json=hook | {"url": by_area.url, "areas": ["Sylhet division"]}
            )
        )
        ok(service.admin.post("/webhooks", json=hook | {"url": by_level.url, "levels": ["severe"]}))
        refused(
            service.admin.post("/webhooks", json={"url": by_area.url, "rules": ["nope"]}),
            422,
            "unknown rule",
        )
        both_report(service, 16, 100, 60)
        assert len(service.alerts(None)) >= 4
        both_report(service, 16, 101, 60)
        for receiver in by_area, by_level:
            eventually(lambda r=receiver: r.events("observation") and r.events("alert"))
        assert {event["data"]["rule"] for event in by_area.events("alert")} == {"mine"}
        assert {event["data"]["level"] for event in by_level.events("alert")} == {"severe"}
        (corrected,) = by_area.events("observation")
        day = {"from": "2022-06-16", "to": "2022-06-16"}
        assert corrected["data"] == {"corrections": [{"station": "sylhet"} | day]}
