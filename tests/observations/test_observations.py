import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest

from app.api.inputs import MAX_BODY_BYTES, MAX_OBSERVATIONS
from app.forecasts.cache import ForecastCache
from app.observations.schemas import Observation
from app.science.variables import VARIABLES
from tests.helpers import STATIONS, ok, refused

PATH = "/stations/sylhet/observations"
DAY = "2022-06-15"
GOOD = '{"date": "2022-06-01", "rain_mm": 1}'


def counts(receipt):
    return receipt["stored"], receipt["corrected"], receipt["unchanged"]


def history(service, day=DAY):
    return ok(service.admin.get(f"{PATH}/{day}/history"))["history"]


def test_every_variable_can_be_posted():
    assert set(Observation.model_fields) == {"date", *VARIABLES}


def test_fields_are_kept_corrected_and_cleared(service):
    assert counts(service.report(date=DAY, rain_mm=550, humidity_pct=96)) == (1, 0, 0)
    assert counts(service.report(date=DAY, rain_mm=550, sunshine_h=None)) == (0, 0, 1)
    assert counts(service.report(date=DAY)) == (0, 0, 1)
    assert counts(service.report(date=DAY, rain_mm=55)) == (0, 1, 0)
    assert service.observations() == [{"date": DAY, "rain_mm": 55, "humidity_pct": 96}]
    cleared = service.report(date=DAY, rain_mm=None)
    assert (counts(cleared), cleared["forecast"]["basis"]) == ((0, 1, 0), "climatology")
    assert counts(service.report(date=DAY, rain_mm=None)) == (0, 0, 1)
    assert service.observations() == [{"date": DAY, "rain_mm": None, "humidity_pct": 96}]
    rain = [entry for entry in history(service) if entry["field"] == "rain_mm"]
    assert [entry["value"] for entry in rain] == [550, 55, None]
    assert rain[0]["received_at"] == "2022-06-16T07:00:00+06:00"


def test_each_kind_of_report_comes_back_as_it_was_posted(service):
    days = [
        {"date": "2022-06-10", "rain_mm": 0.0},
        {"date": "2022-06-11", "trace": True},
        {"date": "2022-06-12", "rained": True},
        {"date": "2022-06-14", "rain_mm": 28.2, "rain_days": 2},
        {"date": "2022-06-16", "temp_min_c": 24.1, "pressure_hpa": 999.0},
        {"date": "2022-06-17", "rain_so_far_mm": 12.0, "as_of": "2022-06-16T06:45:00+06:00"},
    ]
    assert counts(ok(service.admin.post(PATH, json=days))) == (6, 0, 0)
    assert json.dumps(service.observations()) == json.dumps(days)
    assert counts(ok(service.admin.post(PATH, json=days))) == (0, 0, 6)
    service.report(date="2022-06-17", rain_so_far_mm=None)
    assert service.observations()[-1] == {"date": "2022-06-17"} | dict.fromkeys(
        ("rain_so_far_mm", "as_of")
    )


def test_a_trace_and_an_amount_correct_each_other(service):
    trace = service.report(date=DAY, trace=True)["forecast"]
    assert counts(service.report(date=DAY, rain_mm=55)) == (0, 1, 0)
    assert service.observations() == [{"date": DAY, "rain_mm": 55, "trace": None}]
    assert service.report(date=DAY, trace=True)["forecast"]["days"] == trace["days"]
    assert service.observations() == [{"date": DAY, "rain_mm": None, "trace": True}]


def test_many_stations_by_any_of_their_names(service):
    names = ["BOGRA", "Cox's Bazar", "41891", "sylhet"]
    days = [{"station": name, "date": DAY, "rain_mm": 4} for name in names]
    receipt = ok(service.admin.post("/observations", json=days))
    assert receipt == {"stored": 3, "corrected": 0, "unchanged": 0, "kept": 0, "flags": []}
    assert service.observations("bogura") == [{"date": DAY, "rain_mm": 4}]
    assert service.forecast("coxs-bazar")["basis"] == "observations"
    assert counts(ok(service.admin.post("/observations", json=[]))) == (0, 0, 0)


def test_a_value_out_of_season_is_flagged_and_still_counts(service, clock):
    assert service.report(date=DAY, rain_mm=240)["flags"] == []
    clock.set("2023-01-10T07:00+06:00")
    receipt = service.report(date="2023-01-10", rain_mm=240, temp_mean_c=-5)
    assert [flag["field"] for flag in receipt["flags"]] == ["rain_mm", "temp_mean_c"]
    rain = receipt["forecast"]["days"][0]["rain_mm"]
    assert rain["mean"] > rain["normal"]


def test_bad_observations_are_refused_whole_with_their_field(service):
    for fields, field, cause in [
        ('"rain_mm": -1', "rain_mm", "greater than or equal to 0"),
        ('"rain_mm": NaN', "rain_mm", "finite"),
        ('"rain_mm": 1e999', "rain_mm", "finite"),
        (f'"rain_mm": {"9" * 400}', "rain_mm", "number"),
        ('"rain_mm": 2001', "rain_mm", "less than"),
        ('"rain_mm": "5"', "rain_mm", "number"),
        ('"rain_mm": true', "rain_mm", "number"),
        ('"rainfall": 5', "rainfall", "unknown field"),
        ('"rain_mm": 5, "trace": true', "rain_mm", "trace"),
        ('"temp_min_c": 30, "temp_max_c": 20', "temp_min_c", "above"),
        ('"date": "2022-06-17", "rain_mm": 5', "rain_mm", "rain_so_far_mm"),
        ('"date": "2022-06-17", "humidity_pct": 5', "humidity_pct", "future"),
        ('"date": "9999-12-31", "rain_mm": 5', "rain_mm", "future"),
        ('"date": "2022-06-17"', "date", "future"),
        ('"date": "0001-01-01", "rain_mm": 5', "rain_mm", "before 1800"),
        ('"date": "2022-02-30"', "date", "date"),
        ('"date": 1655251200', "date", "date like"),
        ('"rain_so_far_mm": 5, "as_of": "2022-06-16T06:30:00+06:00"', "as_of", "2022-06-17"),
        ('"rain_so_far_mm": 5, "as_of": "2022-06-16T09:00:00+06:00"', "as_of", "future"),
        ('"rain_so_far_mm": 5, "as_of": "2022-06-15T05:00:00"', "as_of", "timezone"),
    ]:
        fields = fields if '"date"' in fields else f'"date": "{DAY}", {fields}'  # noqa: PLW2901
        response = service.admin.post(PATH, content=f"[{GOOD}, {{{fields}}}]")
        fault = refused(response, 422, field, cause)["errors"][0]
        assert fault["field"] == f"[1].{field}"
    assert service.observations() == []


def test_bad_requests_are_refused_whole(service):
    post, other = service.admin.post, GOOD.replace(": 1", ": 2")
    refused(post(PATH, content=f"[{GOOD}, {other}]"), 422, "different values")
    refused(post(PATH, content=GOOD[:-1] + ', "rain_mm": 9}'), 400, "rain_mm", "twice")
    refused(post(PATH, content=f"[{GOOD}, {{"), 400, "not valid JSON")
    refused(post(PATH, content=b""), 400, "not valid JSON")
    refused(post(PATH, content=b'{"date": "\xff"}'), 400, "not valid JSON")
    refused(post(PATH, content="[" * 5000 + "]" * 5000), 400, "not valid JSON")
    refused(post(PATH, content='{"\\ud800": 1}'), 422)
    refused(post(PATH, content="7"), 422, "dictionary")
    unpaired = '[{"station": "\\ud800", "date": "2022-06-01"}]'
    refused(post("/observations", content=unpaired), 422, "station")
    refused(post("/observations", content=GOOD), 422, "list")
    refused(post(PATH, json={"rain_mm": 5}), 422, "date")
    refused(post(PATH, json={"date": DAY, "rain_so_far_mm": 5}), 422, "as_of")
    refused(post("/stations/atlantis/observations", content=GOOD), 404, "atlantis")
    days = [{"station": name, "date": DAY, "rain_mm": 1} for name in ("sylhet", "atlantis")]
    refused(post("/observations", json=days), 422, "[1].station", "atlantis")
    assert service.observations() == []


def test_limits_on_size(service):
    padded = GOOD.encode().ljust(MAX_BODY_BYTES + 1)
    refused(service.admin.post(PATH, content=padded), 413, "20 MB")
    refused(service.admin.post(PATH, content=iter([padded])), 413, "20 MB")
    too_many = f"[{','.join([GOOD] * (MAX_OBSERVATIONS + 1))}]"
    refused(service.admin.post(PATH, content=too_many), 413, "50,000")
    refused(service.admin.post(PATH, json=dict.fromkeys(map(str, range(101)))), 413, "100 fields")
    assert len(refused(service.admin.post(PATH, json=[{}] * 9000), 422)["errors"]) == 20
    assert service.observations() == []
    days = [
        {"station": STATIONS[n % 35].id, "date": str(date(2015, 1, 1) + timedelta(n // 35))}
        for n in range(MAX_OBSERVATIONS)
    ]
    full = service.admin.post("/observations", json=[day | {"rain_mm": 1} for day in days])
    assert counts(ok(full)) == (MAX_OBSERVATIONS, 0, 0)


def test_a_fault_while_issuing_loses_no_report(service, monkeypatch):
    monkeypatch.setattr(ForecastCache, "reissue", None)
    failing = service.admin.post(
        PATH, json={"date": DAY, "rain_mm": 1}, headers={"Connection": "close"}
    )
    refused(failing, 500)
    assert len(service.observations()) == 1
    monkeypatch.undo()
    again = service.report("sylhet", date=DAY, rain_mm=1)
    assert (counts(again), again["forecast"]["stations_reported"]) == ((0, 0, 1), 1)


@pytest.mark.parametrize("limit", [1, 3, 100])
def test_pages_cover_a_range_with_both_its_ends(service, limit):
    days = [{"date": f"2022-06-{n:02}", "rain_mm": n, "sunshine_h": 1} for n in range(1, 11)]
    ok(service.admin.post(PATH, json=days[::-1]))
    seen, address = [], f"{PATH}?from=2022-06-03&to=2022-06-08&limit={limit}"
    while address:
        page = ok(service.admin.get(address))
        assert len(page["observations"]) <= limit
        seen, address = seen + page["observations"], page["next"]
    assert seen == days[2:8]
    refused(service.admin.get(f"{PATH}?from=2022-06-08&to=2022-06-03"), 422, "from")


def test_racing_corrections_on_two_replicas_lose_no_value(start):
    replicas = start(), start()
    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda n: replicas[n % 2].report(date=DAY, rain_mm=n), range(24)))
    assert sorted(map(counts, receipts)) == [(0, 1, 0)] * 23 + [(1, 0, 0)]
    values = [entry["value"] for entry in history(replicas[0])]
    assert sorted(values) == list(range(24))
    assert replicas[1].observations() == [{"date": DAY, "rain_mm": values[-1]}]
