"""The layout of `weatherAUS.csv`, with made-up values."""

from datetime import date

import pytest

from app.errors import InvalidError
from app.imports.readers.files import read_files
from app.science.raindays import system_clock
from app.science.stations import Register
from app.science.variables import CALENDAR_DAY
from tests.helpers import ok, refused, station

ROW = {
    **{"Date": "2015-03-02", "Location": "SydneyAirport", "MinTemp": "17.5", "MaxTemp": "28"},
    **{"Rainfall": "4.2", "Evaporation": "NA", "Sunshine": "7.1", "WindGustSpeed": "70"},
    **{"WindDir9am": "W", "WindSpeed9am": "18", "WindSpeed3pm": "36"},
    **{"Humidity9am": "70", "Humidity3pm": "51", "Pressure9am": "1012.4", "Pressure3pm": "1010"},
    **{"Temp9am": "20", "Temp3pm": "NA", "RISK_MM": "33", "RainTomorrow": "Yes"},
}


def read(tmp_path, hour=9, **changes):
    (path := tmp_path / "aus.csv").write_text(
        f"{','.join(ROW)}\n{','.join((ROW | changes).values())}\n"
    )
    airport = station(id="sydney-airport", timezone="Australia/Sydney", rain_day_hour=hour)
    reading = read_files([path], Register([airport]), system_clock())
    assert set(reading.readings.day.tolist()) == {date(2015, 3, 2)}
    return {name: value for _, _, name, value in reading.readings.rows()}, reading


def test_its_columns_become_variables_in_their_units(tmp_path):
    values, reading = read(tmp_path)
    assert values == {
        **{"rain_mm": 4.2, "temp_min_c": 17.5, "temp_max_c": 28, "sunshine_h": 7.1},
        **{"humidity_pct": 60.5, "pressure_hpa": 1011.2, "wind_speed_ms": 7.5},
        **{
            "temp_at_reading_c": 20,
            "humidity_at_reading_pct": 70,
            "pressure_at_reading_hpa": 1012.4,
        },
        **{"eastward_wind_at_reading_ms": 5, "northward_wind_at_reading_ms": 0},
    }
    assert reading.unused_columns == ["RISK_MM", "RainTomorrow", "WindGustSpeed"]


def test_nothing_from_the_afternoon_is_known_in_the_morning(tmp_path):
    afternoon = {name: "22" for name in ROW if name.endswith("3pm")} | {"Pressure3pm": "990"}
    later = afternoon | {"MaxTemp": "35", "Sunshine": "0", "WindGustSpeed": "9", "RISK_MM": "0"}
    before, after = read(tmp_path)[0], read(tmp_path, **later)[0]
    changed = {name for name in after if after[name] != before.get(name)}
    assert len(changed) == 6
    assert changed <= set(CALENDAR_DAY)


def test_a_calm_has_no_wind_and_a_bad_cell_is_set_aside(tmp_path):
    assert read(tmp_path, WindDir9am="NA", WindSpeed9am="0")[0]["eastward_wind_at_reading_ms"] == 0
    for changes, lost, cause in [
        ({"WindDir9am": "up"}, "eastward_wind_at_reading_ms", "'up' is not a point of the compass"),
        ({"Humidity3pm": "damp"}, "humidity_pct", "'damp' is not a number"),
        ({"Humidity3pm": "120"}, "humidity_pct", "120 is outside 0 to 100"),
        ({"Pressure3pm": "-9999"}, "pressure_hpa", "-9999 is outside"),
    ]:
        values, reading = read(tmp_path, **changes)
        assert lost not in values
        assert cause in reading.set_aside[0].cause


def test_another_reading_hour_is_refused(tmp_path):
    with pytest.raises(InvalidError, match="read at 09:00"):
        read(tmp_path, hour=6)


def test_values_at_the_reading_wait_for_it_and_make_no_evening(service, clock):
    clock.set("2022-06-17T01:00+06:00")
    url, taken = "/stations/sylhet/observations", {"humidity_at_reading_pct": 97}
    refused(service.admin.post(url, json={"date": "2022-06-17"} | taken), 422, "in the future")
    receipt = ok(service.admin.post(url, json={"date": "2022-06-16", "rain_mm": 3} | taken))
    assert receipt["forecast"]["issue"] == "morning"
    assert service.observations()[0]["humidity_at_reading_pct"] == 97
