"""Simulated days, in the layouts of the five papers' data. No value here was observed."""

from datetime import date
from functools import cache

import numpy as np
import pandas as pd

from app.science.simulator import simulate
from tests.helpers import REGISTER


@cache
def _days(stations, first, last):
    readings = simulate([REGISTER.find(id_) for id_ in stations], first, last, seed=3)
    rows = pd.DataFrame(readings.rows(), columns=["station", "date", "name", "value"])
    days = rows.pivot(index=["station", "date"], columns="name", values="value").reset_index()
    return days.assign(date=pd.to_datetime(days.date))


def bmd_daily(stations=("sylhet", "dhaka"), first=date(2015, 1, 1), last=date(2016, 8, 31)):
    days = _days(stations, first, last)
    return pd.DataFrame(
        {
            **{"Station": days.station, "Year": days.date.dt.year, "Month": days.date.dt.month},
            **{"Day": days.date.dt.day, "Rainfall": days.rain_mm, "Sunshine": days.sunshine_h},
            **{"Humidity": days.humidity_pct, "Temperature": days.temp_mean_c},
        }
    )


def bmd_years():
    return bmd_daily(("sylhet", "dhaka", "tangail"), date(2001, 1, 1), date(2007, 12, 31))


def bmd_monthly():
    months = bmd_years().groupby(["Station", "Year", "Month"])
    table = {
        **{"Max Temp": months.Temperature.max(), "Min Temp": months.Temperature.min()},
        **{"Rainfall": months.Rainfall.sum(), "Relative Humidity": months.Humidity.mean()},
        **{"Wind Speed": months.Sunshine.std(), "Cloud Coverage": 8 - months.Sunshine.mean() / 2},
        "Bright Sunshine": months.Sunshine.mean(),
    }
    titles = {"Station": "Station Names", "Year": "YEAR"}
    return pd.DataFrame(table).round(1).reset_index().rename(columns=titles)


def weather_aus(location="SydneyAirport"):
    days = _days(("sylhet",), date(2015, 1, 1), date(2015, 12, 31))
    temp, humidity = days.temp_mean_c, days.humidity_pct
    return pd.DataFrame(
        {
            **{"Date": days.date, "Location": location, "MinTemp": temp - 4, "MaxTemp": temp + 4},
            **{"Rainfall": days.rain_mm, "Evaporation": days.sunshine_h / 2},
            **{
                "Humidity9am": humidity,
                "Humidity3pm": humidity - 9,
                "Pressure3pm": 1090 - humidity,
            },
            **{"Temp9am": temp - 1, "Temp3pm": temp + 3, "RISK_MM": days.rain_mm.shift(-1)},
        }
    ).round({"MinTemp": 1, "MaxTemp": 1, "Temp9am": 1, "Temp3pm": 1})


def gsod():
    days = _days(("sylhet", "dhaka"), date(2015, 1, 1), date(2016, 8, 31))
    number, fahrenheit = (days.station == "dhaka") * 1, (days.temp_mean_c * 1.8 + 32).round(1)
    # The rain digit is of the calendar day, which holds most of the next rain day.
    rained = days.groupby("station").rain_mm.shift(-1) > 5
    return pd.DataFrame(
        {
            **{"STATION": 99001099999 + number * 10**6, "DATE": days.date, "LATITUDE": 20 + number},
            **{"LONGITUDE": 45, "NAME": "SIMULATED " + number.astype(str), "TEMP": fahrenheit},
            **{"DEWP": (fahrenheit - (100 - days.humidity_pct) / 2).round(1)},
            **{"VISIB": (2 + days.sunshine_h / 2).round(1), "PRCP": 0.0, "PRCP_ATTRIBUTES": "I"},
            "FRSHTT": np.where(rained, "010000", "000000"),
        }
    )


TABLES = {
    "monthly-rain": bmd_monthly,
    "intensity": bmd_daily,
    "kxdf": weather_aus,
    "dry-days": bmd_years,
    "flann": gsod,
}


def saved(table, folder, name="simulated.csv", **options):
    table.to_csv(folder / name, index=False, **options)
    return folder / name
