from datetime import date

import numpy as np
import pytest
from fewsio.pi import Timeseries

from app.models.forecaster import Forecaster
from app.science.reader import observed_record
from app.science.simulator import simulate
from app.science.traces import DEFAULT_SHARES, Shuffle, correlation_parts
from tests.helpers import REGISTER, STATIONS, as_rows, known, month_of, ok, on_sqlite, refused
from training.dependence import learn_shares

pytestmark = on_sqlite


def test_traces_agree_with_the_forecast_and_with_each_other(service, monsoon, tmp_path):
    service.report_all(known(monsoon, "2022-06-16", "2022-06-15"))
    service.report(date="2022-06-17", rain_so_far_mm=30, as_of="2022-06-16T07:00+06:00")
    service.monitor.finish_due_jobs()
    paths = "/stations/sylhet", "/stations/srimangal", "/areas/sylhet-division"
    found = [ok(service.anyone.get(f"{path}/traces")) for path in paths]
    sylhet, srimangal, division = (np.array(each["traces"]) for each in found)
    forecast = service.forecast()
    assert found[0]["dates"] == [day["date"] for day in forecast["days"]]
    assert sylhet.shape == (50, 10)
    assert sylhet[:, 0].min() >= 30
    assert sylhet.sum(axis=1).mean() == pytest.approx(
        forecast["totals"][-1]["rain_mm"]["mean"], rel=0.01
    )
    for amounts, day in zip(sylhet.T, forecast["days"], strict=True):
        assert (amounts >= 44).mean() == pytest.approx(day["exceedance"]["44"], abs=0.011)
    assert division == pytest.approx((sylhet + srimangal) / 2)
    assert len({each["set_id"] for each in found}) == 1

    both = "/traces?stations=sylhet,srimangal&areas=sylhet-division"
    assert ok(service.anyone.get(both))["places"] == found
    rows = as_rows(service.anyone.get(f"{both}&format=csv"))
    assert [float(row["t7"]) for row in rows[:10]] == sylhet[6].tolist()
    (path := tmp_path / "traces.xml").write_bytes(
        service.anyone.get(f"{both}&format=pi-xml").content
    )
    read = Timeseries(path, binary=False, pi_validate_times=True)
    assert read.ensemble_size == 50
    assert {i.location_id: list(v) for i, v in read.items(6)}["sylhet"] == sylhet[6].tolist()

    service.report("dhaka", date="2022-06-16", rain_mm=99)
    assert ok(service.anyone.get(both))["set_id"] != found[0]["set_id"]
    refused(service.anyone.get("/traces"), 422, "1 to 100")


def test_a_dry_spell_runs_across_months(service):
    service.runtime.clock.set("2022-03-16T07:00+06:00")
    days = [*month_of("2022-01", {10: {"rain_mm": 9}}), *month_of("2022-02"), *month_of("2022-03")]
    service.post([day for day in days if day["date"] <= "2022-03-16"], "rajshahi")
    spell = ok(service.admin.get("/stations/rajshahi/dry-spell"))
    assert (spell["days_so_far"], spell["may_be_longer"]) == (21 + 28 + 16, False)
    chances = [each["chance"] for each in spell["lasts"]]
    assert chances == sorted(chances, reverse=True)
    assert 0.3 < chances[-1] < chances[0]
    months = ok(service.admin.get("/stations/rajshahi/months?from=2022-01&to=2022-02"))["months"]
    assert [month["longest_dry_spell"] for month in months] == [21, 49]
    assert ok(service.admin.get("/stations/dhaka/dry-spell"))["days_so_far"] is None


def test_close_stations_and_days_go_together_whoever_else_is_asked_for(store):
    near, other, far = map(REGISTER.find, ("chattogram", "ambagan", "rangpur"))
    ranks = Shuffle(DEFAULT_SHARES, STATIONS, 400).ranks([near, other, far])
    assert (Shuffle(DEFAULT_SHARES, STATIONS, 400).ranks([far]) == ranks[2]).all()
    alike = np.corrcoef([*ranks[:, 5], ranks[0, 6]])[0]
    assert alike[1] > 0.65 > alike[3] > 0.25 > alike[2] > 0


def test_the_dependence_is_learnt_from_a_record(store, bundle):
    days, network = (date(2018, 1, 1), date(2021, 12, 31)), Forecaster(bundle, STATIONS).network
    record = observed_record(simulate(STATIONS, *days, seed=0), ["rain_mm"], network.ids, *days)

    def at_50_km():
        return (
            correlation_parts(np.array(50.0), np.array(0.0)) * learn_shares(record, network)
        ).sum()

    together = at_50_km()
    for place in range(35):  # each station gets another year's weather, a few days off
        record.rain[:, place] = np.roll(record.rain[:, place], 365 * place + place % 9 * 3)
    assert together > at_50_km() + 0.25
