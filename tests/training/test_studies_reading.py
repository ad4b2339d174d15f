"""The studies' files, simulated and then spoilt."""

import numpy as np
import pandas as pd
import pytest

from app.errors import InvalidError
from tests.study_files import TABLES, bmd_daily, bmd_monthly, bmd_years, gsod, saved, weather_aus
from training.studies import STUDIES, find_study
from training.studies.reading.bureau import read_one_station
from training.studies.reading.gsod import read_gsod
from training.studies.reading.monthly import read_monthly
from training.studies.study import Request

NEEDED = {
    "monthly-rain": ["Station Names", "YEAR", "Rainfall", "Cloud Coverage"],
    "intensity": ["Station", "Day", "Rainfall", "Sunshine"],
    "kxdf": ["Date", "Rainfall", "Evaporation", "Humidity3pm"],
    "dry-days": ["Month", "Rainfall"],
    "flann": ["DATE", "DEWP", "FRSHTT"],
}


def planned(name, *paths):
    return list(find_study(name).steps(Request(paths, quick=True)))


@pytest.mark.parametrize(("name", "title"), [(n, t) for n in STUDIES for t in NEEDED[n]])
def test_a_missing_column_is_named(name, title, tmp_path):
    with pytest.raises(InvalidError, match=f"simulated.csv: it lacks the column '{title}'"):
        planned(name, saved(TABLES[name]().head(60).drop(columns=title), tmp_path))


def test_in_the_products_own_layout_too_and_in_one_file_of_many(tmp_path):
    fields = {"Rainfall": "rain_mm", "Humidity": "humidity_pct", "Sunshine": "sunshine_h"}
    days = bmd_daily().rename(columns=fields | {"Temperature": "temp_mean_c"})
    whole = saved(days[days.Station == "dhaka"], tmp_path, "whole.csv")
    part = saved(days[days.Station != "dhaka"].drop(columns="sunshine_h"), tmp_path, "part.csv")
    with pytest.raises(InvalidError, match=r"part\.csv: no column gives sunshine_h"):
        planned("intensity", whole, part)
    rest = saved(days[["Station", "Year", "Month", "Day", "sunshine_h"]], tmp_path, "rest.csv")
    assert planned("intensity", whole, part, rest)


@pytest.mark.parametrize("name", ["monthly-rain", "intensity", "kxdf", "flann"])
def test_too_few_rows_are_refused(name, tmp_path):
    with pytest.raises(InvalidError, match="too short a record"):
        planned(name, saved(TABLES[name]().head(10), tmp_path))


def test_dry_days_needs_a_second_station(tmp_path):
    with pytest.raises(InvalidError, match="two stations"):
        planned("dry-days", saved(bmd_daily(("sylhet",)), tmp_path))


def test_dry_days_says_what_a_short_record_leaves_out(tmp_path):
    days = bmd_years()
    request = Request([saved(days[days.Year < 2003], tmp_path)])
    variants = {step.label.split(", ")[1] for step in find_study("dry-days").steps(request)}
    assert variants == {"same month", "a year ahead", "a month ahead"}
    assert "Left out of forecast, a year ahead: sylhet has too short a record" in request.notes[-1]
    with pytest.raises(InvalidError, match="too short a record"):
        planned("dry-days", saved(days[days.Year < 2002], tmp_path))


def test_months_are_read_as_spreadsheets_save_them(tmp_path):
    table = bmd_monthly()
    plain = read_monthly(Request([saved(table, tmp_path)]))
    assert plain["rain_mm"].loc["2001-07-01", "dhaka"] == table.Rainfall[6]
    table = table.sample(frac=1, random_state=0).rename(columns=str.upper)
    other = read_monthly(Request([saved(table, tmp_path, sep=";", decimal=",", encoding="utf-16")]))
    for name, frame in plain.items():
        pd.testing.assert_frame_equal(frame, other[name])


def test_a_faulty_month_is_missing_and_reported(tmp_path):
    table = bmd_monthly().head(12).astype({"Rainfall": object})
    table.loc[[4, 5, 6], "Rainfall"] = ["heavy", -999, None]
    table.loc[7, "Month"] = 13
    twins = table.loc[[8, 9]].assign(Rainfall=[1234, table.Rainfall[9]])
    request = Request([saved(pd.concat([table, twins]), tmp_path)])
    rain = read_monthly(request)["rain_mm"].dhaka
    assert rain.isna().tolist() == [False] * 4 + [True] * 5 + [False] * 3
    assert rain.iloc[9] == table.Rainfall[9]
    assert [note.split(":")[2] for note in request.notes] == ["6", "7", "9", "10", "14"]


def test_gsods_rain_is_its_indicator_and_an_unreadable_one_is_missing(tmp_path):
    table = gsod().head(5).assign(FRSHTT=["010000", "10010", "100000", "", "rain"])
    table = table.astype({"STATION": float})  # as a spreadsheet may save it
    request = Request([saved(table, tmp_path)])
    _, rain = read_gsod(request, ["temp_mean_c"], [])
    np.testing.assert_array_equal(rain.iloc[:, 0], [1, 1, 0, np.nan, np.nan])
    assert "simulated.csv:6: FRSHTT" in request.notes[0]


@pytest.mark.parametrize(
    ("locations", "asked", "days"),
    [
        (["Albury", "SydneyAirport"], None, 30),
        (["Albury", "SydneyAirport"], "albury", 40),
        (["Albury", "Cobar"], None, 40),
    ],
)
def test_kxdf_takes_one_station_of_many(locations, asked, days, tmp_path):
    table = pd.concat(
        weather_aus(name).head(n) for name, n in zip(locations, (40, 30), strict=True)
    )
    request = Request([saved(table.assign(Evaporation="NA"), tmp_path)], station=asked)
    record = read_one_station(request, ["rain_mm", "evaporation_mm"], []).record
    assert record.rain.shape == (days, 1)
    assert ["albury" in note.lower() for note in request.notes] == [True] * (days == 40)
