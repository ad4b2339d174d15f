"""Alerts, from reports to their end. The clock starts on 16 June 2022, at 07:00 in Dhaka."""

import random
from collections import Counter
from datetime import timedelta
from itertools import pairwise

import pytest

from app.jobs import worker
from tests.harness.processes import eventually
from tests.helpers import STATIONS, SUNAMGANJ, as_json, known, ok, on_sqlite, refused, succeeded

TODAY, TOMORROW = "2022-06-16", "2022-06-17"


def days(first, amounts):
    return [
        {"date": f"2022-06-{day:02}", "rain_mm": mm}
        for day, mm in enumerate(amounts, first)
        if mm is not None
    ]


def test_observed_rain_alerts_once_and_follows_its_corrections(service):
    service.rule(threshold_mm=44, lead_days=0)
    service.report(date=TODAY, rain_mm=43.9)
    assert service.alerts() == []
    for _ in range(2):
        service.report(date=TODAY, rain_mm=44)
    (alert,) = service.alerts()
    assert (alert["certainty"], alert["sequence"], alert["exercise"]) == ("observed", 1, False)
    assert alert["expires_at"] == "2022-06-17T10:00:00+06:00"
    assert alert["headline"].endswith("Sylhet: 44 mm fell in the 24 hours to 06:00 on 2022-06-16.")
    cause = ok(service.anyone.get(f"/alerts/{alert['id']}/forecast"))
    assert cause["revision"] == alert["forecast"]["revision"]

    service.report(date=TODAY, rain_mm=46)
    assert service.alerts()[0]["windows"][0]["observed_mm"] == 46
    service.report(date=TODAY, rain_mm=4.6)
    assert service.alerts() == []
    assert service.story() == [
        ("issued", "reports"),
        ("updated", "reports"),
        ("cancelled", "correction"),
    ]
    messages = ok(service.anyone.get(f"/alerts/{alert['id']}/messages"))["messages"]
    assert [message["sequence"] for message in messages] == [1, 2, 3]
    assert ok(service.anyone.get(f"/alerts/{alert['id']}")) == messages[-1]
    assert messages[-1] in ok(service.anyone.get("/alerts/history?station=41891"))["alerts"]
    assert ok(service.anyone.get(f"/alerts/{alert['id']}/forecast")) == cause


@on_sqlite
@pytest.mark.parametrize("field", ["rain_mm", "rain_so_far_mm"])
@pytest.mark.parametrize("ending", ["accepted", "corrected", "rejected", "removed"])
def test_550_for_55_goes_out_unconfirmed_until_someone_settles_it(service, field, ending):
    def report(value):
        so_far = {"date": TOMORROW, "as_of": value and "2022-06-16T06:50:00+06:00"}
        return service.report(
            **({"date": TODAY} if field == "rain_mm" else so_far), **{field: value}
        )

    (flag,) = report(550)["flags"]
    (alert,) = service.alerts("heavy-rain")
    assert (alert["unconfirmed"], alert["certainty"]) == (True, "observed")
    assert [doubt["value"] for doubt in ok(service.admin.get("/reviews"))["flags"]] == [550]
    if ending in ("accepted", "rejected"):
        verdict = {"date": flag["date"], "field": field, "verdict": ending}
        ok(service.admin.post("/stations/sylhet/verdicts", json=verdict))
    else:
        report(55 if ending == "corrected" else None)
    if ending in ("accepted", "corrected"):
        (after,) = service.alerts("heavy-rain")
        assert (after["id"], after["sequence"], after["unconfirmed"]) == (alert["id"], 2, False)
    else:
        assert service.alerts(None) == []


def test_neither_silence_nor_the_rollover_cancels(service, clock):
    service.post(days(10, [30, 40, 20, 30, 41, 35, 43]))
    (alert,) = service.alerts("heavy-rain")
    assert (alert["certainty"], alert["windows"][0]["observed_mm"]) == ("possible", None)
    assert alert["windows"][0]["chance"] == service.forecast()["days"][0]["exceedance"]["44"]
    for time in ("2022-06-17T00:00", "2022-06-17T06:00", "2022-06-17T09:59"):
        service.at(f"{time}+06:00")
        assert [each["id"] for each in service.alerts("heavy-rain")] == [alert["id"]]
    for day in range(17, 23):
        service.at(f"2022-06-{day}T10:00+06:00")
    assert service.alerts(None) == []
    assert service.story("heavy-rain")[-1] == ("expired", "time")
    assert "cancelled" not in dict(service.story("heavy-rain"))
    (silent,) = service.events("station.silent")
    assert (silent["data"]["station"], silent["data"]["last_report"]) == ("sylhet", TODAY)
    assert "sylhet" in ok(service.anyone.get("/alerts"))["silent"]
    service.report(date="2022-06-22", rained=True)
    eventually(lambda: service.events("station.resumed"))
    assert "sylhet" not in ok(service.anyone.get("/alerts"))["silent"]


@on_sqlite
def test_the_mornings_report_carries_a_forecast_alert_on(service):
    service.post(days(10, [30, 40, 20, 30, 41, 35, 43]))
    (alert,) = service.alerts("heavy-rain")
    service.at("2022-06-17T06:20+06:00")
    service.report(date=TOMORROW, rain_mm=70)
    (after,) = service.alerts("heavy-rain")
    assert (after["id"], after["sequence"], after["certainty"]) == (alert["id"], 2, "observed")


@on_sqlite
def test_one_gauge_raises_nothing_at_stations_that_never_reported(service):
    service.rule(threshold_mm=1, chance=0.1)
    service.report(date=TODAY, rain_mm=60)
    service.at("2022-06-16T12:00+06:00")
    assert {alert["station"] for alert in service.alerts(None)} == {"sylhet"}


@on_sqlite
def test_climatology_and_old_records_raise_nothing(service):
    service.rule(threshold_mm=1, chance=0.1)
    service.post([{"date": "2017-06-16", "rain_mm": 300}, {"date": "2022-06-01", "rain_mm": 300}])
    assert service.alerts(None) == []
    assert service.events("alert.*") == service.events("station.*") == []
    assert len(ok(service.anyone.get("/alerts"))["silent"]) == 35


def test_any_value_in_the_window_counts_however_it_arrived(service, brishti, tmp_path):
    service.rule(threshold_mm=100, days=10, lead_days=0)
    service.post(days(6, [40, 30.1, None, 30.2, 0, 0, 0, 0, 0, 0, 0]))
    assert service.alerts() == []  # the first 40 mm lie outside
    (path := tmp_path / "late.csv").write_text("station,date,rain_mm\nsylhet,2022-06-08,39.7\n")
    succeeded(brishti("import", path))
    (window,) = eventually(service.alerts)[0]["windows"]
    assert (window["observed_mm"], window["days_missing"]) == (100, 0)
    assert window["valid_from"] == "2022-06-06T06:00:00+06:00"


@on_sqlite
def test_a_gap_makes_a_window_incomplete_and_a_total_counts_once(service):
    service.rule(threshold_mm=100, days=5, lead_days=0)
    service.post([*days(14, [30]), {"date": "2022-06-13", "rain_mm": 90, "rain_days": 3}])
    assert service.alerts() == []  # that total began before the window did
    service.report(date="2022-06-15", rain_mm=110, rain_days=2)
    (window,) = service.alerts()[0]["windows"]
    assert (window["observed_mm"], window["days_missing"]) == (110, 3)
    assert "Days without a full report: 3" in service.alerts()[0]["headline"]


@on_sqlite
def test_a_window_joins_observed_and_forecast_rain(service):
    service.rule(threshold_mm=150, days=3, chance=0.01)
    forecast = service.post(days(15, [56, 50]))["forecast"]
    chances = [window["chance"] for window in service.alerts()[0]["windows"]]
    two, three = (total["exceedance"] for total in forecast["totals"][:2])
    assert chances == pytest.approx(
        [forecast["days"][0]["exceedance"]["44"], two["100"], three["150"]], abs=2e-4
    )


@on_sqlite
def test_a_group_means_any_member_in_its_season(service):
    service.rule(threshold_mm=20, lead_days=0, divisions=["SYLHET"], stations=["41923"])
    reports = [
        {"station": id_, "date": TODAY, "rain_mm": 25} for id_ in ("srimangal", "dhaka", "feni")
    ]
    ok(service.admin.post("/observations", json=reports))
    assert [alert["station"] for alert in service.alerts()] == ["dhaka", "srimangal"]
    for season, count in [
        (("11-01", "06-16"), 2),
        (("06-17", "06-15"), 0),
        (("06-16", "06-16"), 2),
    ]:
        change = {"season": dict(zip(("from", "to"), season, strict=True))}
        ok(service.admin.patch("/rules/mine", json=change))
        assert len(service.alerts()) == count
    assert service.admin.delete("/rules/mine").status_code == 204
    assert service.story()[-2:] == [("cancelled", "rule")] * 2


@on_sqlite
def test_a_usual_wet_spell_at_sylhet_is_no_ten_day_alert(service):
    spell = [31, 29, 35, 28, 33, 30, 36, 27, 34, 32]
    service.post(days(7, spell))
    service.post(days(7, spell), "rajshahi")
    assert [alert["station"] for alert in service.alerts("ten-day-rain")] == ["rajshahi"]


@on_sqlite
def test_a_station_without_a_forecast_alerts_on_what_it_observes(service):
    far = SUNAMGANJ | {"id": "sydney", "name": "Sydney", "latitude": -33.9, "longitude": 151.2}
    ok(service.admin.post("/stations", json=far | {"timezone": "Australia/Sydney"}))
    assert service.report("sydney", date=TODAY, rain_mm=60)["forecast"] is None
    (alert,) = eventually(lambda: service.alerts("heavy-rain"))
    assert (alert["forecast"], alert["expires_at"]) == (None, "2022-06-17T13:00:00+10:00")
    refused(service.anyone.get(f"/alerts/{alert['id']}/forecast"), 404, "without a live forecast")


@on_sqlite
def test_a_week_of_reports_in_any_order_does_not_flap(service, monsoon):
    service.report_all(known(monsoon, "2022-06-16", "2022-06-15"))
    order = random.Random(0)
    for day in range(17, 22):
        service.at(f"2022-06-{day}T06:00+06:00")
        reports = [r for r in as_json(monsoon) if r["date"] == f"2022-06-{day}"]
        for report in order.sample(reports, len(reports)):
            service.runtime.clock.now += timedelta(minutes=2)
            service.report(report["station"], date=report["date"], rain_mm=report["rain_mm"])
            service.alerts()
    stories = {}
    for event in service.events("alert.*"):
        stories.setdefault((event["data"]["station"], event["data"]["rule"]), []).append(event)
    counts = Counter(event["type"] for story in stories.values() for event in story)
    assert counts["alert.issued"] > 10
    for was, now in (pair for story in stories.values() for pair in pairwise(story)):
        if was["data"]["status"] == "active":
            assert now["data"]["id"] == was["data"]["id"]
            assert now["data"]["sequence"] == was["data"]["sequence"] + 1
        elif now["data"]["certainty"] != "observed":
            assert now["timestamp"][:10] > was["timestamp"][:10]


@on_sqlite
def test_a_network_larger_than_one_transaction_is_all_issued_and_watched(service, monkeypatch):
    monkeypatch.setattr(worker, "STATIONS_AT_ONCE", 8)
    service.rule(threshold_mm=20, lead_days=0)
    reports = [{"station": s.id, "date": TODAY, "rain_mm": 25} for s in STATIONS]
    ok(service.admin.post("/observations", json=reports))
    assert len(service.alerts()) == 35
    service.at("2022-06-17T10:00+06:00")
    assert service.alerts() == []
    assert service.monitor.forecast_cache.is_current()


@on_sqlite
def test_a_bad_rule_is_refused_by_its_cause(service):
    for change, *words in [
        ({"threshold_mm": -1}, "threshold_mm"),
        ({"threshold_mm": "44"}, "threshold_mm"),
        ({"days": 11}, "days", "10"),
        ({"chance": 20}, "chance"),
        ({"level": "red"}, "level", "severe"),
        ({"days": 3, "lead_days": 4}, "lead_days"),
        ({"season": {"from": "02-30", "to": "03-01"}}, "season.from", "02-30"),
        ({"stations": ["dhaka", "atlantis"]}, "stations[1]", "atlantis"),
        ({"stations": []}, "stations"),
        ({"divisions": ["Narnia"]}, "divisions[0]", "Narnia"),
        ({"name": "a\x00b"}, "name"),
        ({"id": "../up"}, "id"),
        ({"treshold": 4}, "treshold", "unknown field"),
    ]:
        refused(service.admin.post("/rules", json={"threshold_mm": 50} | change), 422, *words)
    refused(service.admin.post("/rules", json=[]), 422)
    refused(service.admin.post("/rules", json={"id": "heavy-rain", "threshold_mm": 1}), 409)
    refused(service.admin.patch("/rules/heavy-rain", json={"id": "other"}), 422, "id")
    refused(service.admin.delete("/rules/heavy-rain"), 409, "active")
    refused(service.admin.get("/rules/none"), 404, "none")
    assert len(ok(service.admin.get("/rules"))["rules"]) == 3


def test_alerts_are_polled_with_tags_and_replicas_raise_each_once(start):
    one, other = start(), start()
    held = {"If-None-Match": other.anyone.get("/alerts").headers["etag"]}
    assert other.anyone.get("/alerts", headers=held).status_code == 304
    one.report(date=TODAY, rain_mm=60)
    eventually(lambda: other.anyone.get("/alerts", headers=held).status_code == 200)
    assert eventually(lambda: other.alerts("heavy-rain")) == one.alerts("heavy-rain")
    assert one.story("heavy-rain") == [("issued", "reports")]
    assert ok(one.anyone.get("/alerts?station=dhaka")) == {"alerts": [], "silent": ["dhaka"]}
