"""NOAA's Global Surface Summary of the Day: UTC days, in inches, °F, knots and miles."""

from datetime import UTC, date, datetime, time

import numpy as np

from app.imports.readers.cells import Cells, Hints, Parsed, dated, measured
from app.imports.readers.quantities import FAHRENHEIT, INCH, KNOT, MILE, SAME
from app.imports.readers.table import Column, Table, Titles
from app.science.raindays import DAY
from app.science.stations import Station
from app.science.variables import RAIN

# With the number that marks a gap.
_COLUMNS = {
    "prcp": (RAIN, INCH, 99.99),
    "temp": ("temp_mean_c", FAHRENHEIT, 9999.9),
    "max": ("temp_max_c", FAHRENHEIT, 9999.9),
    "min": ("temp_min_c", FAHRENHEIT, 9999.9),
    "dewp": ("dew_point_c", FAHRENHEIT, 9999.9),
    "slp": ("pressure_hpa", SAME, 9999.9),
    "stp": ("station_pressure_hpa", SAME, 999.9),
    "visib": ("visibility_km", MILE, 999.9),
    "wdsp": ("wind_speed_ms", KNOT, 999.9),
}
_OTHERS = ("station", "name", "date", "prcpattributes", "frshtt")


def fits(titles: Titles) -> bool:
    return titles.keys >= {"station", "date", "prcp", "prcpattributes", "frshtt"}


def read(table: Table, hints: Hints) -> Cells:
    columns, unused = table.pick({key: key for key in (*_COLUMNS, *_OTHERS)})
    given = {name: (columns[k], unit) for k, (name, unit, _) in _COLUMNS.items() if k in columns}
    parsed = measured(given, {name: mark for name, _, mark in _COLUMNS.values()})
    values = {each.name: each.values for each in parsed}
    if (pressure := values.get("station_pressure_hpa")) is not None:
        pressure[pressure < 100] = (pressure[pressure < 100] + 1000).round(
            1
        )  # its first digit is cut
    rain = values[RAIN]
    rain[(rain == 0) & columns["prcpattributes"].where(lambda flag: flag.upper() in ("H", "I"))] = (
        np.nan
    )
    # The second of six digits, whose leading zeros a spreadsheet drops.
    rained = np.isnan(rain) & columns["frshtt"].where(lambda digits: digits.zfill(6)[1] == "1")
    return Cells(
        "NOAA GSOD",
        table.lines,
        dated(columns, hints.order),
        noaa_stations(columns),
        [*parsed, Parsed("rained", np.where(rained, 1, np.nan), str)],
        unused,
        day_end=end_of_utc_day,
    )


def end_of_utc_day(_: Station, day: date) -> datetime:
    return datetime.combine(day + DAY, time(), UTC)


def noaa_stations(columns: dict[str, Column]) -> Column:
    """Return a column of the names to try for each row's station.

    They are its id, the WMO number that a GSOD id starts with, and its name with and without its
    country.
    """
    joined = Column.joined([columns[key] for key in ("station", "name") if key in columns], "\n")

    def names(id_: str, name: str = "") -> list[str]:
        wmo = [id_.zfill(11)[:5]] * (id_.isdigit() and id_.zfill(11)[5] == "0")
        return [id_, *wmo, name, name.partition(",")[0]]

    texts = ("\n".join(filter(None, names(*text.split("\n", 1)))) for text in joined.texts)
    return joined._replace(texts=list(texts))
