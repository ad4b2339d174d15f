"""A flood centre's own gauges, and model output, beside BMD's network. All rain is simulated."""

import random

import pytest

from tests.helpers import as_rows, ok, on_sqlite
from tests.storms import (
    BY_ID,
    TODAY,
    TOMORROW,
    alert_at,
    day,
    gauges_near,
    network_day,
    post,
    register,
    wet_spell,
)


def skill(service, station_id):
    return service.forecast(station_id)["days"][0]["skill"]


@on_sqlite
@pytest.mark.parametrize("time", ["07:00", "11:10"])
def test_gauges_that_are_read_later_take_no_warning_or_skill_away(service, brishti, tmp_path, time):
    register(brishti, tmp_path, gauges := gauges_near("feni", 80, 9))
    service.at(f"{TODAY}T{time}+06:00")
    days = range(0 if time > "09:00" else 1, 4)
    theirs = [{"station": g["id"], "date": day(n), "rain_mm": 80 + n} for g in gauges for n in days]
    post(service, theirs + wet_spell(silent=["feni"]))
    service.at(f"{TODAY}T{time}+06:00")
    assert alert_at(service, "feni")["certainty"] in ("possible", "likely")
    assert skill(service, "dhaka") == pytest.approx(0.108, abs=0.001)


@on_sqlite
def test_stations_that_never_reported_are_neither_neighbours_nor_silent(service, brishti, tmp_path):
    register(brishti, tmp_path, gauges := gauges_near("feni", 64, 6))
    post(service, wet_spell(silent=["feni"]))
    service.at(f"{TODAY}T11:10+06:00")
    assert alert_at(service, "feni")
    assert skill(service, "dhaka") == pytest.approx(0.108, abs=0.001)
    listed = ok(service.anyone.get("/alerts"))
    assert listed["silent"] == ["feni"]
    assert set(listed["never_reported"]) == {gauge["id"] for gauge in gauges}
    assert "Silent stations (1)" in service.anyone.get("/").text

    service.report("gauge-0", date="2022-05-01", rain_mm=3)
    service.report("gauge-1", date=TODAY, rain_mm=3, modelled=True)
    service.at(f"{TODAY}T11:11+06:00")
    assert ok(service.anyone.get("/alerts"))["silent"] == ["feni", "gauge-0"]


@on_sqlite
def test_a_few_close_gauges_speak_for_an_overdue_station(service):
    """Most of BMD's stations are registered here, and never report."""
    close = "chandpur", "cumilla", "sitakunda", "sandwip", "hatiya", "rangamati"
    post(service, [report for report in wet_spell(120) if report["station"] in close])
    service.at(f"{TODAY}T11:10+06:00")
    assert alert_at(service, "feni")
    assert not alert_at(service, "rangpur")


@on_sqlite
def test_silent_stations_do_not_stand_between_a_value_and_its_peers(service, brishti, tmp_path):
    register(brishti, tmp_path, gauges_near("sandwip", 8, 6, degrees=0.1))
    post(service, network_day(250, but=["sandwip"]))
    assert service.report("sandwip", date=TODAY, rain_mm=560)["flags"] == []
    assert service.report("sandwip", date=TODAY, rain_mm=0)["flags"][0]["check"] == "neighbours"


@on_sqlite
def test_a_live_forecast_uses_later_reports_and_the_archive_does_not(service):
    for gauge in (gauges := gauges_near("feni", 4, 9, degrees=0.2)):
        ok(service.admin.post("/stations", json=gauge))
    post(service, wet_spell(8, silent=["feni"]))
    service.at(f"{TODAY}T09:30+06:00")
    before, hindcast = service.forecast("feni"), service.hindcast(TODAY, station="feni")
    assert before["days"] == hindcast["days"]
    storm = zip(gauges, (210, 240, 280, 305), strict=True)
    post(service, [{"station": g["id"], "date": TODAY, "rain_mm": mm} for g, mm in storm])
    service.at(f"{TODAY}T09:31+06:00")

    after = service.forecast("feni")
    mean_mm = after["days"][0]["rain_mm"]["mean"]
    assert mean_mm > 1.3 * before["days"][0]["rain_mm"]["mean"]
    assert after["stations_reported"] == before["stations_reported"] + 4
    explained = ok(service.anyone.get("/stations/feni/forecast/explanation"))["days"][0]["rain_mm"]
    assert explained["forecast"] == mean_mm
    assert service.hindcast(TODAY, station="feni")["days"] == hindcast["days"]

    service.at(f"{TOMORROW}T07:00+06:00")
    service.report("feni", date=TOMORROW, rain_mm=0)
    (archived,) = ok(service.admin.get("/verification?station=feni"))["reliability"]
    assert archived["chance"] == pytest.approx(before["days"][0]["exceedance"]["44"], abs=1e-3)


@on_sqlite
def test_a_gauge_read_at_nine_uses_the_rain_that_was_read_at_six(service):
    ok(service.admin.post("/stations", json=gauges_near("feni", 1, 9, degrees=0.1)[0]))
    post(service, [report for report in wet_spell(3) if report["date"] != TODAY])
    before = service.report("gauge-0", date=day(1), rain_mm=3)["forecast"]["days"][0]
    post(service, network_day(120))
    service.at(f"{TODAY}T07:01+06:00")
    after = service.forecast("gauge-0")["days"][0]
    assert after["date"] == before["date"] == TODAY
    assert after["exceedance"]["44"] > 3 * before["exceedance"]["44"]


def test_model_output_cancels_no_alert_and_is_never_called_an_observation(service):
    post(service, [report for report in wet_spell(silent=["teknaf"]) if report["date"] != TODAY])
    service.at(f"{TODAY}T07:00+06:00")
    alert = alert_at(service, "teknaf")
    post(service, network_day(0, but=["teknaf"]))
    service.at(f"{TODAY}T13:00+06:00")
    dry = [{"date": day(back), "rain_mm": 0, "modelled": True} for back in (0, 1)]
    forecast = service.post(dry, "teknaf")["forecast"]
    assert (forecast["basis"], forecast["stand_in"]) == ("neighbours", True)
    assert alert_at(service, "teknaf")["id"] == alert["id"]
    rows = as_rows(service.anyone.get("/forecasts?format=csv"))
    marks = {(row["basis"], row["stand_in"]) for row in rows if row["station"] == "teknaf"}
    assert marks == {("neighbours", "true")}
    assert "from neighbours, stale, stand_in" in service.anyone.get("/forecasts?format=pi-xml").text


@on_sqlite
def test_model_output_moves_only_the_forecast_that_says_so(service):
    usual = service.forecast("srimangal")["days"]
    forecast = service.report(date=TODAY, rain_mm=150, modelled=True)["forecast"]
    assert (forecast["basis"], forecast["stations_reported"]) == ("guidance", 0)
    assert (forecast["days"][0]["skill"], forecast["days"][0]["intensity"]["route"]) == (
        0,
        "review",
    )
    explained = ok(service.anyone.get("/stations/sylhet/forecast/explanation"))["days"][0]
    assert explained["rain_mm"]["parts"]["recent_rain"] > 0
    service.at(f"{TODAY}T07:01+06:00")
    assert service.forecast("srimangal")["days"] == usual


@pytest.mark.parametrize("seed", range(2))
def test_neither_new_stations_nor_model_output_ever_end_an_alert(service, seed):
    draw = random.Random(seed)
    silent = draw.sample(sorted(BY_ID), 8)
    post(service, wet_spell(draw.choice([45, 60]), silent=silent))
    service.at(f"{TODAY}T07:00+06:00")
    post(service, network_day(30, but=silent))  # so that many chances lie near the rule's
    service.at(f"{TODAY}T13:00+06:00")
    active, added = {alert["id"] for alert in service.alerts(None)}, []
    assert len(active) > 10
    for step in range(12):
        if step % 3 == 0:
            (gauge,) = gauges_near(
                draw.choice(silent), 1, draw.choice([0, 6, 9]), prefix=f"g{step}"
            )
            ok(service.admin.post("/stations", json=gauge))
            added.append(gauge["id"])
        else:
            chosen = draw.sample([*silent, *added, "dhaka"], 6)
            rain = {"date": day(draw.randrange(2)), "rain_mm": draw.choice([0, 0, 200])}
            post(service, [{"station": id_, "modelled": True} | rain for id_ in chosen])
        service.at(f"{TODAY}T13:00+06:00")
        assert active <= (active := {alert["id"] for alert in service.alerts(None)})
