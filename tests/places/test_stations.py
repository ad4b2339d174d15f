from tests.helpers import SUNAMGANJ, ok, refused

SYDNEY = {"id": "sydney", "name": "Sydney", "latitude": -33.9, "longitude": 151.2}


def test_a_new_store_holds_bmds_stations_under_all_their_names(service):
    assert len(ok(service.anyone.get("/stations"))["stations"]) == 35
    for name in ("chattogram", "CHITTAGONG", "Chittagong (IAP-Patenga)", "41978"):
        assert ok(service.anyone.get(f"/stations/{name}"))["id"] == "chattogram"
        assert service.forecast(name)["station"] == "chattogram"
    refused(service.anyone.get("/stations/atlantis/forecast"), 404, "atlantis")
    refused(service.anyone.get("/stations/%00/forecast"), 404)
    refused(service.anyone.get("/nowhere"), 404)
    refused(service.anyone.delete("/stations"), 405)


def test_a_new_station_borrows_normals_and_keeps_its_own_hours(service):
    name = "সুনামগঞ্জ <b>'; DROP TABLE stations"
    created = service.admin.post("/stations", json=SUNAMGANJ | {"name": name})
    assert created.status_code == 201
    assert ok(service.anyone.get(created.headers["location"]))["name"] == name
    forecast = service.forecast("sunamganj")
    assert not forecast["trained_station"]
    assert forecast["days"][0]["valid_to"] == "2022-06-16T09:00:00+06:00"
    assert 15 < forecast["days"][0]["rain_mm"]["normal"] < 35
    early = {"date": "2022-06-16", "rain_mm": 1}
    refused(service.admin.post("/stations/sunamganj/observations", json=early), 422, "09:00")


def test_a_station_in_another_climate_gets_no_forecast(service):
    ok(service.admin.post("/stations", json=SUNAMGANJ | SYDNEY))
    receipt = service.report("sydney", date="2022-06-15", rain_mm=3)
    assert (receipt["stored"], receipt["forecast"]) == (1, None)
    refused(service.anyone.get("/stations/sydney/forecast"), 409, "200 km")
    (without,) = ok(service.anyone.get("/forecasts"))["without_forecast"]
    assert without["station"] == "sydney"


def test_an_inactive_station_neither_gets_nor_feeds_forecasts(service):
    before = service.report(date="2022-06-16", rain_mm=90)["forecast"]
    assert ok(service.admin.patch("/stations/sylhet", json={"active": False}))["wmo"] == "41891"
    refused(service.anyone.get("/stations/sylhet/forecast"), 409, "inactive")
    assert service.forecast("srimangal")["basis"] == "climatology"
    ok(service.admin.patch("/stations/sylhet", json={"active": True}))
    assert service.forecast() == before


def test_with_every_station_inactive_the_service_still_answers(service):
    for station in ok(service.anyone.get("/stations"))["stations"]:
        ok(service.admin.patch(f"/stations/{station['id']}", json={"active": False}))
    assert ok(service.anyone.get("/forecasts"))["forecasts"] == []
    assert service.report(date="2022-06-16", rain_mm=9)["forecast"] is None


def test_a_change_outlives_a_restart(start):
    changes = {"name": "Sylhet Airport", "rain_day_hour": 9}
    changed = ok(start().admin.patch("/stations/sylhet", json=changes))
    assert ok(start().anyone.get("/stations/sylhet")) == changed


def test_bad_stations_are_refused(service):
    for changes, status, cause in [
        ({"id": "Sylhet"}, 409, "sylhet"),
        ({"aliases": ["Bogra"]}, 409, "bogura"),
        ({"id": "=cmd()"}, 422, "id"),
        ({"id": "line\n"}, 422, "id"),
        ({"name": "a\0b"}, 422, "name"),
        ({"timezone": "../etc/passwd"}, 422, "timezone"),
        ({"latitude": 91}, 422, "latitude"),
        ({"rain_day_hour": 24}, 422, "rain_day_hour"),
        ({"colour": "red"}, 422, "colour"),
    ]:
        refused(service.admin.post("/stations", json=SUNAMGANJ | changes), status, cause)
    for changes, status in [({"id": "x"}, 422), ({"name": None}, 422), ({"name": "Dhaka"}, 409)]:
        refused(service.admin.patch("/stations/sylhet", json=changes), status)
    assert len(ok(service.anyone.get("/stations"))["stations"]) == 35


def test_a_station_that_comes_back_brings_its_reports(service):
    service.report("srimangal", date="2022-06-16", rain_mm=9)
    before = service.report(date="2022-06-16", rain_mm=70)["forecast"]["days"]
    ok(service.admin.patch("/stations/srimangal", json={"active": False}))
    ok(service.admin.post("/stations", json=SUNAMGANJ | {"id": "a-first", "name": "A first"}))
    assert service.forecast()["stations_reported"] == 1
    ok(service.admin.patch("/stations/a-first", json={"active": False}))
    ok(service.admin.patch("/stations/srimangal", json={"active": True}))
    assert service.forecast()["days"] == before
