import numpy as np
import pytest

from app.science.raindays import day_range
from tests.helpers import SUNAMGANJ, as_rows, month_of, ok, refused

DAYS, MONTHS = "/stations/tangail/estimates/days", "/stations/tangail/estimates/months"
AROUND = "dhaka", "mymensingh", "bogura", "faridpur", "ishurdi"
MAY = {"from": "2022-05", "to": "2022-05"}


def days(service, first, last=None, **query):
    return ok(service.admin.get(DAYS, params={"from": first, "to": last or first, **query}))["days"]


def storms(service):
    """Around Tangail, May is dry but for ten days of heavy rain."""
    for number, id_ in enumerate(AROUND):
        wet = {day: {"rain_mm": 50 + number + day} for day in range(11, 21)}
        service.post(month_of("2022-05", wet), id_)


def test_a_silent_station_follows_its_neighbours_and_nothing_is_stored(service):
    storms(service)
    may = days(service, "2022-05-01", "2022-05-31")
    assert {(day["estimate"], day["basis"]) for day in may} == {(True, "neighbours")}
    dry, wet = may[4], may[14]
    assert (dry["intensity"]["class"], dry["rain_mm"]["low"]) == ("no_rain", 0)
    assert wet["dry_chance"] < 0.1 < 0.8 < dry["dry_chance"]
    assert 0 < wet["rain_mm"]["low"] < wet["rain_mm"]["mean"] < wet["rain_mm"]["high"]
    assert wet["rain_mm"]["mean"] > 3 * wet["rain_mm"]["normal"]
    assert sum(wet["intensity"]["probabilities"].values()) == pytest.approx(1)

    (month,) = ok(service.admin.get(MONTHS, params=MAY))["months"]
    assert (month["estimate"], month["basis"], month["days_estimated"]) == (True, "neighbours", 31)
    assert month["low"] <= 20 <= month["high"]
    assert month["expected"] == pytest.approx(sum(day["dry_chance"] for day in may), abs=0.5)
    assert month["rain_mm"]["probabilities"]["above"] > 0.9
    assert service.observations("tangail") == []
    assert (
        ok(service.admin.get("/stations/tangail/months", params=MAY))["months"][0]["dry_days"]
        is None
    )


def test_only_missed_days_are_estimated_unless_the_gauge_is_ignored(service):
    storms(service)
    silent = days(service, "2022-05-01", "2022-05-31")
    may = month_of("2022-05", {14: {"rain_mm": 5}})
    service.post([day | {"humidity_pct": 60 + n} for n, day in enumerate(may)], "tangail")
    assert days(service, "2022-05-01", "2022-05-31") == []
    assert ok(service.admin.get(MONTHS, params=MAY))["months"] == []
    assert days(service, "2022-05-01", "2022-05-31", ignore="station") == silent

    with_weather = days(service, "2022-05-15", ignore="rain")
    service.report("tangail", date="2022-05-15", rain_mm=None)
    service.report("tangail", date="2022-05-14", rain_mm=250)  # which no estimate may use
    assert days(service, "2022-05-01", "2022-05-31") == with_weather
    assert with_weather[0]["basis"] == "weather_and_neighbours"
    (month,) = ok(service.admin.get(MONTHS, params=MAY))["months"]
    assert (month["days_observed"], month["days_estimated"]) == (30, 1)
    assert 29 == month["low"] <= month["expected"] <= month["high"] <= 30
    assert month["rain_mm"]["low"] >= month["rain_mm"]["observed"] == 250


def test_a_gauge_alone_stands_on_its_weather_or_on_the_normal(service):
    sunny = {"humidity_pct": 62, "sunshine_h": 10.5, "temp_mean_c": 31.5}
    overcast = {"humidity_pct": 96, "sunshine_h": 0, "temp_mean_c": 25}
    service.post([{"date": "2022-06-01"} | sunny, {"date": "2022-06-09"} | overcast], "tangail")
    dry, unknown, wet = (days(service, f"2022-06-{day:02}")[0] for day in (2, 6, 10))
    assert [day["basis"] for day in (dry, unknown, wet)] == ["weather", "normal", "weather"]
    assert dry["dry_chance"] > unknown["dry_chance"] + 0.2 > wet["dry_chance"] + 0.4
    assert unknown["rain_mm"]["mean"] == unknown["rain_mm"]["normal"] > 5


def test_a_day_known_to_have_rained_is_not_called_rainless(service):
    storms(service)
    service.report("tangail", date="2022-05-05", rained=True)
    (day,) = days(service, "2022-05-05")
    assert day["intensity"]["probabilities"]["no_rain"] < 0.05
    assert day["intensity"]["class"] == "light"


def test_a_new_station_is_estimated_and_one_out_of_reach_is_refused(service):
    storms(service)
    ok(service.admin.post("/stations", json=SUNAMGANJ | {"latitude": 24.3, "longitude": 90.3}))
    found = ok(service.admin.get("/stations/sunamganj/estimates/months", params=MAY))
    assert not found["trained_station"]
    assert found["months"][0]["low"] <= 20 <= found["months"][0]["high"]
    ok(service.admin.patch("/stations/sunamganj", json={"latitude": 40}))
    refused(service.admin.get("/stations/sunamganj/estimates/days"), 409, "200 km")
    assert ok(service.admin.get("/stations/sunamganj/months"))["months"]


def test_ranges_end_with_what_has_ended_and_come_as_csv(service):
    rows = as_rows(service.admin.get(f"{DAYS}?from=2022-06-10&to=2022-07-01&format=csv"))
    assert [row["date"] for row in rows] == list(
        day_range(*np.array(["2022-06-10", "2022-06-16"])).astype(str)
    )
    assert {(row["estimate"], row["basis"]) for row in rows} == {("true", "normal")}
    assert days(service, "2022-06-17") == days(service, "9999-12-31") == []
    assert len(days(service, "1800-01-01")) == 1
    rows = as_rows(service.admin.get(f"{MONTHS}?format=csv"))
    assert [row["month"] for row in rows[::11]] == ["2021-06", "2022-05"]
    empty = service.admin.get(f"{MONTHS}?from=2022-06&format=csv").text
    assert empty.splitlines() == [",".join(rows[0])]
    refused(service.anyone.get(DAYS), 401)
    refused(service.admin.get(f"{DAYS}?from=2020-01-01"), 422, "366 days")
    refused(service.admin.get(f"{DAYS}?ignore=weather"), 422, "ignore")
