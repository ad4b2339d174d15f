"""A gauge's own reading, then a relay, then model output. All values are made up."""

from datetime import date

import pytest

from tests import layouts
from tests.helpers import ok, on_sqlite

DAY = date(2022, 6, 15)
GSOD = "STATION,DATE,PRCP,PRCP_ATTRIBUTES,FRSHTT\n"


def upload(service, content, **options):
    return ok(service.admin.post("/observations", content=content, params=options))


def gauge(mm, day=DAY):
    return f"station,date,rain_mm\ndhaka,{day},{mm}\n"


def relay(mm):
    return layouts.gsod({DAY: 10 * mm})


def rain(service):
    return [day["rain_mm"] for day in service.observations("dhaka")]


def test_a_relay_replaces_a_gauges_own_only_with_overwrite(service):
    own = upload(service, gauge(96))
    report = upload(service, relay(1))
    assert (report["kept"], report["files"][0]["source"], rain(service)) == (1, "relay", [96])
    assert "a gauge's own is better" in report["findings"][0]["cause"]
    forced = upload(service, relay(2), overwrite=True)
    assert rain(service) == [2]
    ok(service.admin.delete(f"/imports/{forced['import_id']}"))
    assert rain(service) == [96]
    ok(service.admin.delete(f"/imports/{own['import_id']}"))
    assert rain(service) == [1]
    upload(service, relay(3))
    assert rain(service) == [3]


@pytest.mark.parametrize("posted", [True, False])
def test_a_gauge_that_agrees_with_a_relay_makes_the_value_its_own(service, posted):
    upload(service, relay(5))
    said = (
        service.report("dhaka", date=str(DAY), rain_mm=5) if posted else upload(service, gauge(5))
    )
    assert said["unchanged"] == 1
    upload(service, relay(50))
    assert rain(service) == [5]


@on_sqlite
def test_meteostat_without_sources_never_replaces_a_reading(service):
    upload(service, gauge(255))
    content = layouts.meteostat({DAY: 971, date(2022, 6, 16): 40})
    assert upload(service, content, station="dhaka")["kept"] == 1
    assert service.observations("dhaka") == [
        {"date": "2022-06-15", "rain_mm": 255},
        {"date": "2022-06-16", "rain_mm": 4, "modelled": True},
    ]


def test_meteostats_source_columns_tell_a_relay_from_a_model(files):
    content = (
        "year,month,day,temp,temp_source,prcp,prcp_source,wspd,wspd_source\n"
        "2024,6,1,28,metar,9.5,ghcnd,,\n2024,6,2,27,dwd_mosmix,60,metar dwd_mosmix,,\n"
    )
    rows = files.archive(content, station="dhaka").readings.rows()
    assert {(day.day, name, value) for _, day, name, value in rows} == {
        *((1, "temp_mean_c", 28), (2, "rain_mm", 9.5), (3, "rain_mm", 60), (3, "modelled", 1))
    }


def test_meteostats_bulk_files_have_no_header(files):
    content = "2024-06-01,28.0,25.0,31.0,9.5,,,7.2,,1004.0,\n"
    assert files.values(content, station="dhaka") == {"dhaka 2024-06-02": 9.5}


def test_of_one_imports_files_the_better_source_counts(files):
    assert files.values(relay(1), gauge(96)) == {"dhaka 2022-06-15": 96}


def test_part_of_a_day_is_no_day(files):
    rows = ("01,0.04,A", "02,0.00,B", "03,0.50,E", "04,1.00,G", "05,1.00,D")
    content = GSOD + "".join(f"41923099999,2024-06-{row},000000\n" for row in rows)
    assert files.values(content) == {"dhaka 2024-06-05": 25.4, "dhaka 2024-06-06": 25.4}
    assert [*files.values(content, field="rained")] == ["dhaka 2024-06-02", "dhaka 2024-06-04"]
    assert "covers 6 hours" in files.archive(content).set_aside[0].cause


def test_ghcn_relays_gsod_by_its_days_and_ids_hold_wmo_numbers(files):
    content = 'STATION,DATE,NAME,PRCP,PRCP_ATTRIBUTES\nBGM00041891,2024-06-01,X,8.5,",,S"\n'
    content += 'BGM00041923,2024-06-01,Y,3.5,",,I"\n'
    assert files.values(content, units="metric") == {
        "sylhet 2024-06-02": 8.5,
        "dhaka 2024-06-01": 3.5,
    }
    sheets = files.archive(content, units="metric").sheets
    assert [(s.source, s.stations_read()) for s in sheets] == [
        ("gauge", ["dhaka"]),
        ("relay", ["sylhet"]),
    ]
    assert files.values(gauge(4).replace("dhaka", "0-20000-0-41923")) == {"dhaka 2022-06-15": 4}


def test_open_meteos_rain_has_its_showers_and_its_hours_are_passed_over(files):
    heading = "latitude,longitude,utc_offset_seconds,timezone\n23.8,90.4,21600,Asia/Dhaka\n\n"
    hours = "time,temperature_2m (°C)\n2024-06-01T00:00,26\n2024-06-01T01:00,25\n\n"
    days = "time,rain_sum (mm),showers_sum (mm)\n2024-06-01,1.5,40.0\n"
    assert files.values(heading + hours + days, station="dhaka") == {"dhaka 2024-06-02": 41.5}
    assert "km from sylhet" in files.refusal(heading + days, station="sylhet")


def test_with_overwrite_a_blank_erases_a_zero_and_nothing_else(service):
    def days(*cells):
        return "date,rain_mm\n" + "".join(f"2022-06-0{n},{c}\n" for n, c in enumerate(cells, 1))

    upload(service, days(0, 0, 7, "T", 4), station="dhaka")
    mended = days("NA", "", "NA", "NA", 4, "NA")
    upload(service, mended, station="dhaka")
    assert rain(service) == [0, 0, 7, 0, 4]
    report = upload(service, mended, station="dhaka", overwrite=True)
    assert (report["corrected"], rain(service)) == (2, [None, None, 7, 0, 4])
    ok(service.admin.delete(f"/imports/{report['import_id']}"))
    assert rain(service) == [0, 0, 7, 0, 4]
    assert upload(service, days("NA"), station="dhaka", overwrite=True)["corrected"] == 1
