import csv
import io
from datetime import date, timedelta

import pytest

from app.forecasts.schemas import Forecast
from tests.harness import processes
from tests.harness.processes import eventually
from tests.helpers import STATIONS, known, ok, on_sqlite, refused, succeeded, write_csv

MORNING = "2022-06-16", "2022-06-15"  # the last rain and the last weather that the clock allows


def situation(forecast):
    return tuple(forecast[name] for name in ("basis", "origin", "issue", "stale"))


def test_an_empty_store_gives_climatology_and_says_so(service):
    forecast = service.forecast()
    assert situation(forecast) == ("climatology", "2022-06-16", "morning", True)
    assert forecast["stations_reported"] == 0
    assert [day["lead"] for day in forecast["days"]] == list(range(1, 11))
    first = forecast["days"][0]
    assert (first["date"], first["valid_from"], first["valid_to"]) == (
        "2022-06-17",
        "2022-06-16T06:00:00+06:00",
        "2022-06-17T06:00:00+06:00",
    )
    for day in forecast["days"]:
        assert day["skill"] == 0
        assert 20 < day["rain_mm"]["mean"] == day["rain_mm"]["normal"] < 40


def test_silence_in_winter_is_never_an_automatic_no_rain(service, clock):
    clock.set("2023-01-10T07:00+06:00")
    silent = service.forecast()["days"][0]["intensity"]
    assert (silent["class"], silent["tier"], silent["route"]) == ("no_rain", "high", "review")
    informed = service.report(date="2023-01-10", rain_mm=0)["forecast"]["days"][0]["intensity"]
    assert informed["route"] == "auto"


def test_each_days_figures_agree(service, monsoon):
    service.report_all(known(monsoon, *MORNING))
    forecast = service.forecast()
    assert situation(forecast) == ("observations", "2022-06-16", "morning", False)
    assert forecast["stations_reported"] == 35
    for day in forecast["days"]:
        chance, intensity = day["exceedance"], day["intensity"]
        classes, quantiles = intensity["probabilities"], day["rain_mm"]["quantiles"]
        assert list(chance) == ["1", "11", "23", "44", "89"]
        assert list(quantiles) == [f"0.{n}" for n in (*range(1, 10), 95, 99)]
        assert sum(classes.values()) == pytest.approx(1)
        assert classes["heavy"] == chance["44"]
        assert classes["no_rain"] == pytest.approx(1 - chance["1"])
        assert intensity["confidence"] == classes[intensity["class"]] == max(classes.values())
        for level, amount in quantiles.items():
            assert (amount >= 44) == (chance["44"] >= 1 - float(level))


def test_a_wet_spell_raises_the_forecast_and_a_dry_one_lowers_it(service):
    def after(rain_mm):
        days = [
            {"station": station.id, "date": f"2022-06-{day}", "rain_mm": rain_mm}
            for station in STATIONS
            for day in (14, 15, 16)
        ]
        ok(service.admin.post("/observations", json=days))
        rain = service.forecast()["days"][0]["rain_mm"]
        return rain["mean"] / rain["normal"]

    assert after(0) < 0.8
    assert after(90) > 1.25


def test_a_post_returns_the_new_forecast_and_neighbours_follow(service):
    far = service.forecast("saidpur")
    receipt = service.report("teknaf", date="2022-06-16", rain_mm=120)
    assert receipt["forecast"] == service.forecast("teknaf")
    assert (receipt["forecast"]["basis"], receipt["forecast"]["revision"]) == ("observations", 2)
    eventually(lambda: service.forecast("coxs-bazar")["basis"] == "neighbours")
    assert service.forecast("saidpur") == far


def test_the_forecast_follows_the_clock_as_reports_stop(service, clock, monsoon):
    service.report_all(known(monsoon, "2022-06-16", "2022-06-16"))
    for now, expected, first_day in [
        ("2022-06-16T23:59:59", ("observations", "2022-06-16", "morning", False), 17),
        ("2022-06-17T00:00:00", ("observations", "2022-06-16", "evening", False), 17),
        ("2022-06-17T06:00:00", ("observations", "2022-06-16", "evening", False), 18),
        ("2022-06-17T09:00:00", ("observations", "2022-06-16", "evening", True), 18),
        ("2022-06-18T06:00:00", ("observations", "2022-06-16", "evening", True), 19),
        ("2022-06-25T06:00:00", ("observations", "2022-06-16", "evening", True), 26),
        ("2022-06-26T06:00:00", ("climatology", "2022-06-26", "morning", True), 27),
        ("2022-06-16T12:00:00", ("observations", "2022-06-16", "morning", False), 17),
    ]:
        clock.set(f"{now}+06:00")
        assert ok(service.anyone.get("/forecasts"))["forecasts"][0]["days"][0]["date"] == (
            f"2022-06-{first_day}"
        )
        forecast = service.forecast()
        assert situation(forecast) == expected, now
        assert forecast["days"][0]["date"] == f"2022-06-{first_day}"


def test_an_older_origin_is_the_same_forecast_at_longer_leads(service, clock, monsoon):
    service.report_all(known(monsoon, *MORNING))
    fresh = service.forecast()
    clock.set("2022-06-17T06:30+06:00")
    late = service.forecast()
    assert (late["origin_age_days"], late["issue"]) == (1, "morning")
    assert late["days"][:9] == fresh["days"][1:]
    last = late["days"][9]
    assert (last["lead"], last["skill"]) == (11, 0)
    assert last["rain_mm"]["mean"] == last["rain_mm"]["normal"]


def test_a_late_station_leans_on_its_neighbours_and_claims_less_skill(service, clock, monsoon):
    clock.set("2022-06-16T09:00+06:00")
    readings = known(monsoon, *MORNING)
    service.report_all(
        readings[(readings.station != "sylhet") | (readings.day < date(2022, 6, 16))]
    )
    late = service.forecast()
    assert situation(late) == ("neighbours", "2022-06-16", "morning", True)
    assert late["stations_reported"] == 34
    punctual = service.report(date="2022-06-16", rain_mm=3)["forecast"]
    assert 0 < late["days"][0]["skill"] < punctual["days"][0]["skill"]


def test_evening_waits_for_both_midnight_and_the_weather(service, clock):
    before = service.report(date="2022-06-16", rain_mm=10)["forecast"]
    assert service.report(date="2022-06-16", humidity_pct=99)["forecast"] == before
    service.report("dhaka", date="2022-06-16", rain_mm=10)
    clock.set("2022-06-17T00:00+06:00")
    assert service.forecast()["issue"] == "evening"
    assert service.forecast("dhaka")["issue"] == "morning"


@pytest.mark.parametrize(("issue", "weather_to"), [("morning", 15), ("evening", 16)])
def test_later_reports_leave_a_hindcast_unchanged(service, clock, monsoon, issue, weather_to):
    clock.set("2022-07-05T12:00+06:00")
    service.report_all(known(monsoon, "2022-06-16", f"2022-06-{weather_to}"))
    then = service.hindcast("2022-06-16", issue)
    assert (then["hindcast"], then["issue"]) == (True, issue)
    service.report_all(monsoon)
    assert service.hindcast("2022-06-16", issue) == then
    service.report(date=f"2022-06-{weather_to}", humidity_pct=45, sunshine_h=12)
    assert service.hindcast("2022-06-16", issue)["days"] != then["days"]


@pytest.mark.parametrize(("issue", "now"), [("morning", "16T07"), ("evening", "17T01")])
def test_the_service_and_the_hindcast_command_agree(service, clock, monsoon, tmp_path, issue, now):
    silent = (monsoon.station == "feni") | ((monsoon.station == "dhaka") & (monsoon.value > 20))
    readings = monsoon[~silent | (monsoon.day < date(2022, 6, 12))]
    days, out = write_csv(tmp_path / "days.csv", readings), tmp_path / "cast.csv"
    period = "--from", "2022-06-10", "--to", "2022-06-20"
    arguments = "hindcast", days, *period, "--issue", issue, "--out", out
    succeeded(processes.run("brishti-train", *arguments, settings={}))
    rows = list(csv.reader(io.StringIO(out.read_text())))
    assert ",".join(rows[0]) == (
        "station,origin,lead,mean,q10,q20,q30,q40,q50,q60,q70,q80,q90,"
        "p_no_rain,p_light,p_moderate,p_heavy"
    )
    assert len(rows) == 1 + 35 * 11 * 10
    written = {(r[0], int(r[2])): list(map(float, r[3:])) for r in rows if r[1] == "2022-06-16"}

    clock.set(f"2022-06-{now}:00+06:00")
    service.report_all(known(readings, "2022-06-16", "2022-06-16"))
    for live in ok(service.anyone.get("/forecasts"))["forecasts"]:
        past = service.hindcast("2022-06-16", issue, live["station"])
        for day, same in zip(live["days"], past["days"], strict=True):
            rain, classes = day["rain_mm"], day["intensity"]["probabilities"]
            served = [rain["mean"], *list(rain["quantiles"].values())[:9], *classes.values()]
            assert served == written[live["station"], day["lead"]]
            assert day == same


def test_a_hindcast_must_lie_in_the_past(service):
    for query, cause in [
        ("origin=2022-06-17", "future"),
        ("origin=2022-06-16&issue=evening", "future"),
        ("origin=9999-12-31", "future"),
        ("origin=0001-01-01", "before 1800"),
        ("origin=1655337600", "origin"),
        ("origin=2022-06-01&issue=noon", "issue"),
        ("issue=evening", "origin"),
    ]:
        refused(service.admin.get(f"/stations/sylhet/forecast?{query}"), 422, cause)


def test_all_forecasts_as_json_and_csv(service):
    service.report(date="2022-06-16", rain_mm=80)
    one = service.forecast()
    listed = ok(service.anyone.get("/forecasts"))["forecasts"]
    assert len(listed) == 35
    assert one in listed
    response = service.anyone.get("/forecasts?format=csv")
    assert response.headers["content-type"].startswith("text/csv")
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert len(rows) == 350
    row, day = next(row for row in rows if row["station"] == "sylhet"), one["days"][0]
    assert (row["date"], row["basis"], row["stale"]) == (day["date"], "observations", "false")
    assert float(row["q95"]) == day["rain_mm"]["quantiles"]["0.95"]
    assert float(row["p_ge_89mm"]) == day["exceedance"]["89"]
    assert float(row["p_light"]) == day["intensity"]["probabilities"]["light"]
    refused(service.anyone.get("/forecasts?format=pdf"), 422, "format")


def test_the_stale_hour_is_a_setting(start, clock):
    service = start(stale_after_hours=30)
    service.report(date="2022-06-15", rain_mm=1)
    clock.set("2022-06-17T11:59+06:00")
    assert not service.forecast()["stale"]
    clock.now += timedelta(minutes=1)
    assert service.forecast()["stale"]


@on_sqlite
def test_a_forecast_is_written_just_as_its_schema_would_write_it(service):
    service.report(date="2022-06-17", rain_so_far_mm=30, as_of="2022-06-16T07:00+06:00")
    ok(
        service.admin.post(
            "/reviews/sylhet/2022-06-17", json={"decision": "confirmed", "reason": "x"}
        )
    )
    body = service.anyone.get("/stations/sylhet/forecast").text
    assert '"review":{' in body
    assert Forecast.model_validate_json(body).model_dump_json() == body
