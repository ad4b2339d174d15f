"""Values that are doubted, that contradict the store, or that must not be learnt."""

from datetime import date

import numpy as np
import pytest

from app.science.simulator import simulate
from tests.harness import processes
from tests.helpers import STATIONS, SUNAMGANJ, as_json, as_rows, failed, ok, on_sqlite, succeeded
from tests.storms import TODAY, TOMORROW, alert_at, day, judge, network_day, post, upload, values

pytestmark = on_sqlite


def causes(receipt):
    return [(flag["field"], flag["check"]) for flag in receipt["flags"]]


@pytest.mark.parametrize(
    ("station", "others_mm", "checks"),
    [("sandwip", None, ["range"]), ("coxs-bazar", 65, ["neighbours"]), ("coxs-bazar", 240, [])],
)
def test_hundreds_of_millimetres_need_a_peer_to_bear_them_out(service, station, others_mm, checks):
    post(service, network_day(others_mm, but=[station]) if others_mm else [])
    flags = service.report(station, date=TODAY, rain_mm=550)["flags"]
    assert [flag["check"] for flag in flags] == checks
    assert alert_at(service, station)["unconfirmed"] == bool(checks)


def test_so_do_totals_rain_so_far_and_stations_without_a_forecast(service):
    assert causes(service.report("sandwip", date=TODAY, rain_mm=550, rain_days=2))
    so_far = {"date": TOMORROW, "rain_so_far_mm": 550, "as_of": f"{TODAY}T06:50+06:00"}
    assert causes(service.report("teknaf", **so_far)) == [("rain_so_far_mm", "range")]
    far = SUNAMGANJ | {"id": "far", "name": "Far", "latitude": 10.0, "rain_day_hour": 6}
    ok(service.admin.post("/stations", json=far))
    assert causes(service.report("far", date=TODAY, rain_mm=550)) == [("rain_mm", "range")]
    service.at(f"{TODAY}T07:01+06:00")
    assert alert_at(service, "far")["unconfirmed"]
    assert len(ok(service.admin.get("/flags"))["flags"]) == 3


@pytest.mark.parametrize("false_witness", ["rejected", "modelled"])
def test_neither_a_rejected_value_nor_model_output_vouches_for_another(service, false_witness):
    post(service, network_day(10, but=["rangpur", "dinajpur"]))
    service.report("rangpur", date=TODAY, rain_mm=550, modelled=false_witness == "modelled")
    if false_witness == "rejected":
        ok(judge(service, "rangpur", "rejected"))
    assert service.report("dinajpur", date=TODAY, rain_mm=900)["flags"]


@pytest.mark.parametrize(
    "stored", [{"rain_mm": 4, "modelled": True}, {"rain_mm": 9, "rain_days": 30}]
)
def test_a_value_is_checked_as_it_will_stand(service, stored):
    service.report(date=TODAY, **stored)
    assert causes(service.report(date=TODAY, rain_mm=900)) == [("rain_mm", "range")]


def test_a_minimum_above_the_stored_maximum_is_flagged(service):
    service.report(date=day(1), temp_max_c=25)
    assert causes(service.report(date=day(1), temp_min_c=31)) == [("temp_min_c", "contradiction")]
    assert len(ok(service.admin.get("/flags"))["flags"]) == 2
    service.report(date=day(1), temp_max_c=35)
    assert ok(service.admin.get("/flags"))["flags"] == []


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        ({"rain_mm": 90, "rain_days": 3}, {"rain_mm": 30}, {"rain_mm": 30}),
        ({"rain_mm": 90, "rain_days": 3}, {"trace": True}, {"trace": True}),
        ({"rain_mm": 90, "rain_days": 3}, {"rain_mm": None}, {}),
        ({"rain_mm": 90, "rain_days": 3}, {"rain_mm": 90}, {"rain_mm": 90, "rain_days": 3}),
        ({"rain_days": 3}, {"rain_mm": 90}, {"rain_mm": 90, "rain_days": 3}),
        ({"rained": True}, {"rain_mm": 0}, {"rain_mm": 0}),
        ({"rained": True}, {"rain_mm": 12}, {"rain_mm": 12}),
        ({"rain_mm": 0}, {"rained": True}, {"rained": True}),
        ({"rain_mm": 55}, {"rained": True}, {"rain_mm": 55, "rained": True}),
    ],
)
def test_a_new_word_on_a_days_rain_clears_what_it_makes_false(service, first, second, whole):
    service.report(date=TODAY, **first)
    service.report(date=TODAY, **second)
    assert values(service) == [whole]


def test_rain_that_contradicts_other_rain_is_flagged(service):
    service.post([{"date": day(5), "rain_mm": 40}])
    service.report(date=day(1), rain_so_far_mm=30, as_of=f"{day(2)}T18:00+06:00")
    for report in (
        {"date": day(4), "rain_mm": 20, "rain_days": 3},
        {"date": day(3), "rain_mm": 0, "rained": True},
        {"date": day(1), "rain_mm": 3},
    ):
        assert causes(service.post(report)) == [("rain_mm", "contradiction")]


def test_an_export_holds_no_rejected_value(service):
    service.report(date=day(2), rain_mm=550, rain_days=2, humidity_pct=90)
    service.report(date=day(1), trace=True)
    service.report(date=TODAY, rain_mm=5)
    for back in (1, 2):
        ok(judge(service, "sylhet", "rejected", on=day(back)))
    exported = service.admin.get("/stations/sylhet/observations?format=csv")
    assert [row["rain_mm"] for row in as_rows(exported)] == ["", "5"]
    upload(service, exported.text.replace("sylhet", "dhaka"))
    assert values(service, "dhaka") == [{"humidity_pct": 90}, {"rain_mm": 5}]


def test_fit_learns_nothing_from_model_output(store, tmp_path):
    def fit(name, rows):
        lines = (f"ambagan,{r['date']},{r['rain_mm']},{r.get('modelled', '')}" for r in rows)
        (path := tmp_path / f"{name}.csv").write_text(
            "station,date,rain_mm,modelled\n" + "\n".join(lines)
        )
        periods = "--train-until", "2019-12-31", "--validate-until", "2020-12-31"
        options = *periods, "--members", "lightgbm", "--out", tmp_path / name
        return processes.run("brishti-train", "fit", path, *options, settings=store)

    days = as_json(simulate(STATIONS[:1], date(2016, 1, 1), date(2020, 12, 31)))
    deluge = [each | {"rain_mm": 200 + n % 97, "modelled": "true"} for n, each in enumerate(days)]
    mixed = fit("mixed", deluge[:366] + days[366:])
    assert "model output" in mixed.stderr
    succeeded(mixed)
    with np.load(tmp_path / "mixed" / "tables.npz") as tables:
        assert tables["mean"][0, 0, 0] < 1  # the root of a January day's rain
    failed(fit("modelled", deluge), "only model output")


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ("name,latitude,longitude\nSylhet,24.95,91.95", ["--rain-day-hour", 9], "not 9"),
        ("name,latitude,longitude\nSylhet,24.95,91.95", ["--rain-day-hour", 6], "km away"),
        ("name,latitude,longitude,rain_day_hour\nSylhet,24.9,91.88,9", [], "not 9"),
        ("id,latitude,longitude\nSylhet,24.95,91.95", ["--rain-day-hour", 9], "km away"),
    ],
)
def test_another_networks_gauge_does_not_take_a_stations_place(
    service, brishti, tmp_path, row, options, words
):
    before = ok(service.anyone.get("/stations/sylhet"))
    (path := tmp_path / "ours.csv").write_text(row)
    result = brishti("stations", "import", path, "--timezone", "Asia/Dhaka", *options)
    failed(result, "line 2", "'Sylhet' already names the station sylhet", words)
    service.at(f"{TODAY}T07:01+06:00")
    assert ok(service.anyone.get("/stations/sylhet")) == before


def test_a_registers_dry_run_lists_its_changes_and_makes_none(brishti, tmp_path):
    (path := tmp_path / "ours.csv").write_text(
        "id,latitude,longitude\nsylhet,24.95,91.95\nnew,25,91"
    )
    options = "--timezone", "Asia/Dhaka", "--rain-day-hour", 6
    said = succeeded(brishti("stations", "import", path, *options, "--dry-run"))
    assert "Add new" in said
    assert "Update sylhet: latitude 24.9 to 24.95" in said
    assert "1 added, 1 updated" in succeeded(brishti("stations", "import", path, *options))
