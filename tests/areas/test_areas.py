"""Adding areas, and their observed and forecast rain."""

import json

import pytest
from fewsio.pi import Timeseries

from tests.areas.shapes import HAOR, box, feature
from tests.helpers import SUNAMGANJ, as_json, failed, known, ok, on_sqlite, refused, succeeded


def add(service, body, **options):
    return ok(service.admin.post("/areas", json=body, params=options))["areas"]


def observed(service, area="haor-basin"):
    query = {"from": "2022-06-14"}
    days = ok(service.admin.get(f"/areas/{area}/rain", params=query))["days"]
    return [(day["rain_mm"], day["estimated"]) for day in days]


def test_an_areas_forecast_agrees_with_its_gauges_and_follows_a_report(service):
    (area,) = add(service, HAOR)
    weights = area["coverage"]["gauges"]
    assert (area["id"], area["km2"]) == ("haor-basin", pytest.approx(6746, abs=10))
    assert weights == pytest.approx({"sylhet": 0.5, "srimangal": 0.5}, abs=0.04)
    before = ok(service.anyone.get("/areas/Haor Basin/forecast"))
    assert (before["basis"], before["stale"]) == ("climatology", True)
    service.report(date="2022-06-16", rain_mm=140)
    service.report("srimangal", date="2022-06-16", rain_mm=90)
    service.monitor.finish_due_jobs()
    answer = service.anyone.get("/areas/haor-basin/forecast")
    after, gauges = ok(answer), {id_: service.forecast(id_) for id_ in weights}
    assert (after["share_reported"], after["stale"]) == (1, False)
    assert after["revision"] > before["revision"]
    for part in "days", "totals":
        for n, period in enumerate(after[part]):
            theirs = {id_: its[part][n] for id_, its in gauges.items()}
            mean = sum(weights[id_] * its["rain_mm"]["mean"] for id_, its in theirs.items())
            assert period["rain_mm"]["mean"] == pytest.approx(mean, rel=0.01)
            assert period["exceedance"]["89"] <= sum(t["exceedance"]["89"] for t in theirs.values())
    again = {"If-None-Match": answer.headers["etag"]}
    assert service.anyone.get("/areas/haor-basin/forecast", headers=again).status_code == 304
    assert "haor-basin" not in ok(service.anyone.get("/alerts"))["silent"]


@on_sqlite
def test_observed_rain_is_missing_or_marked_and_never_dry_for_want_of_reports(service, tmp_path):
    add(service, {"name": "Haor basin", "gauges": {"Sylhet": 3, "srimangal": 1}})
    service.post([{"date": f"2022-06-{day}", "rain_mm": 40} for day in (14, 15)])
    service.report("srimangal", date="2022-06-14", rain_mm=80)
    assert observed(service) == [(50, False), (None, False), (None, False)]
    near = {"latitude": 24.35, "longitude": 91.7, "rain_day_hour": 6}
    ok(service.admin.post("/stations", json=SUNAMGANJ | near))
    service.report("sunamganj", date="2022-06-15", rain_mm=0)
    assert observed(service)[1] == (30, True)

    service.report("srimangal", date="2022-06-13", rain_mm=30, rain_days=2)
    query = {"from": "2022-06-12", "format": "pi-xml"}
    xml = service.admin.get("/stations/srimangal/rain", params=query)
    (path := tmp_path / "rain.xml").write_bytes(xml.content)
    ((_, values),) = Timeseries(path, binary=False, pi_validate_times=True).items()
    assert list(values[:3]) == [15, 15, 80]
    assert values[3] > 0
    assert [each[0] for each in xml.text.split('flag="')[1:]] == [*"22022"]


@on_sqlite
def test_divisions_are_areas_from_the_start(service):
    areas = {each["id"]: each for each in ok(service.anyone.get("/areas"))["areas"]}
    assert areas["sylhet-division"]["coverage"]["gauges"] == {"srimangal": 0.5, "sylhet": 0.5}
    assert len(areas) == 8
    refused(service.admin.delete("/areas/sylhet-division"), 409, "division")


@on_sqlite
def test_a_wrong_area_is_refused_with_its_cause_and_adds_none(service):
    bow_tie = [[[91, 24], [92, 25], [92, 24], [91, 25], [91, 24]]]
    for geometry, words in [
        (box(500_000, 2_600_000, 510_000, 2_610_000), "projected"),
        (box(24, 91, 25, 92), "swapped"),
        (box(24, 88.5, 25, 89), "swapped"),
        (box(10, 40, 11, 41), "no gauge with a forecast is within 200 km"),
        (box(60, 0, 120, 40), "larger than"),
        ({"type": "Polygon", "coordinates": bow_tie}, "broken"),
        ({"type": "Polygon", "coordinates": [[[91, 24], [92, "x"]]]}, "no polygon"),
        ({"type": "Point", "coordinates": [91, 24]}, "no Polygon"),
        (None, "no Polygon"),
    ]:
        body = {"type": "FeatureCollection", "features": [HAOR, feature(geometry, name="Other")]}
        refused(service.admin.post("/areas", json=body), 422, "'Other'", words)
    ok(service.admin.post("/stations", json=SUNAMGANJ))
    for gauges, words in ({"nowhere": 1}, "unknown"), ({"sylhet": 1, "sunamganj": 1}, "times"):
        refused(service.admin.post("/areas", json={"name": "A", "gauges": gauges}), 422, words)
    refused(service.admin.post("/areas", json={"features": [HAOR, HAOR]}), 409, "two areas")
    refused(service.anyone.post("/areas", json=HAOR), 401)
    assert len(ok(service.anyone.get("/areas"))["areas"]) == 8


@on_sqlite
def test_the_command_finds_the_names_or_asks_for_them(service, brishti, tmp_path, visitor):
    def district(name, west):
        return feature(box(west, 24, west + 0.5, 24.5), ADM2=name, ADM1="East", code=f"c{west}")

    features = [district("<b>One", 90), district("Two", 90.5)]
    (path := tmp_path / "districts.geojson").write_text(json.dumps({"features": features}))
    failed(brishti("areas", "import", path), "ADM2, ADM1, code")
    assert "b-one" in succeeded(brishti("areas", "import", path, "--name-field", "adm2"))
    for page in "/", "/console/areas/b-one":
        text = visitor(service).get(page).text
        assert ("&lt;b&gt;One" in text, "<b>One" in text, 'class="area"' in text) == (1, 0, 1)
    assert service.admin.delete("/areas/two").status_code == 204
    refused(service.anyone.get("/areas/two/forecast"), 404)


@on_sqlite
def test_an_areas_forecasts_are_verified(service, monsoon):
    for day in range(16, 20):
        service.runtime.clock.set(f"2022-06-{day}T06:30+06:00")
        rows = as_json(known(monsoon, f"2022-06-{day}", f"2022-06-{day - 1}"))
        ok(service.admin.post("/observations", json=[r for r in rows if r["date"] > "2022-06-12"]))
    first, *_ = ok(service.admin.get("/areas/dhaka-division/verification"))["by_lead"]
    assert (first["issue"], first["lead"], first["forecasts"]) == ("morning", 1, 3)
    assert first["skill"] == pytest.approx(
        1 - first["crps_mm"] / first["climatology_crps_mm"], abs=0.01
    )


@on_sqlite
def test_any_place_has_a_forecast_and_is_no_station(service, monsoon):
    service.report_all(known(monsoon, "2022-06-16", "2022-06-15"))
    where = {"latitude": 25.07, "longitude": 91.4}
    place = ok(service.anyone.get("/forecast", params=where))
    assert (place["basis"], place["nearest_station"], place["stale"]) == ("neighbours", "sylhet", 0)
    assert len(ok(service.anyone.get("/stations"))["stations"]) == 35
    ok(service.admin.post("/stations", json=SUNAMGANJ | {"rain_day_hour": 6}))
    gauge = service.forecast("sunamganj")
    assert [(d["rain_mm"], d["skill"]) for d in place["days"]] == [
        (d["rain_mm"], d["skill"]) for d in gauge["days"]
    ]
    assert 0 < place["days"][0]["skill"] < service.forecast()["days"][0]["skill"]
    refused(service.anyone.get("/forecast?latitude=50&longitude=8"), 422, "out of reach")
    refused(service.anyone.get("/forecast?latitude=91.4&longitude=25"), 422, "latitude")
