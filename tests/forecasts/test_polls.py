from datetime import timedelta

import pytest

from tests.harness.processes import eventually
from tests.helpers import SUNAMGANJ, ok

POLL = "/stations/sylhet/forecast"


@pytest.mark.parametrize(
    ("validator", "condition"),
    [("etag", "If-None-Match"), ("last-modified", "If-Modified-Since")],
)
def test_304_until_the_forecast_changes_even_within_a_second(service, validator, condition):
    for rain_mm in (5, 50, 150):
        held = {condition: service.anyone.get(POLL).headers[validator]}
        same = service.anyone.get(POLL, headers=held)
        assert (same.status_code, same.content) == (304, b"")
        assert same.headers[validator] == held[condition]
        service.report(date="2022-06-16", rain_mm=rain_mm)
        assert service.anyone.get(POLL, headers=held).status_code == 200


def test_conditions_as_proxies_send_them(service):
    first = service.anyone.head(POLL).headers
    for headers, status in [
        ({"If-None-Match": f'"other", W/{first["etag"]}'}, 304),
        ({"If-None-Match": "*"}, 304),
        ({"If-None-Match": '"other"', "If-Modified-Since": first["last-modified"]}, 200),
        ({"If-Modified-Since": "yesterday"}, 200),
    ]:
        assert service.anyone.get(POLL, headers=headers).status_code == status


def test_the_list_changes_its_tag_with_any_station(service):
    held = {"If-None-Match": service.anyone.get("/forecasts").headers["etag"]}
    assert service.anyone.get("/forecasts", headers=held).status_code == 304
    assert service.anyone.get("/forecasts?format=csv", headers=held).status_code == 200
    service.report(date="2022-06-16", rain_mm=5)
    assert service.anyone.get("/forecasts", headers=held).status_code == 200


def test_a_repeat_and_a_restart_change_no_byte(start, clock):
    first = start()
    first.report(date="2022-06-16", rain_mm=5)
    before = first.anyone.get(POLL)
    clock.now += timedelta(minutes=10)
    first.report(date="2022-06-16", rain_mm=5)
    for after in (first.anyone.get(POLL), start().anyone.get(POLL)):
        assert (after.content, after.headers["etag"]) == (before.content, before.headers["etag"])


def test_replicas_show_each_others_writes(start):
    one, other = start(), start()
    posted = one.report(date="2022-06-16", rain_mm=70)["forecast"]
    eventually(lambda: other.forecast() == posted)
    eventually(lambda: other.forecast("dhaka")["basis"] == "neighbours")
    assert other.forecast("dhaka")["revision"] == 2
    ok(one.admin.post("/stations", json=SUNAMGANJ))
    assert other.report("sunamganj", date="2022-06-15", rain_mm=4)["forecast"]
    assert other.forecast("sunamganj")["stations_reported"] == 2  # with Sylhet's later day
