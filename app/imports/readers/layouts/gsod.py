"""NOAA's Global Surface Summary of the Day: UTC days, in inches, °F, knots and miles."""

from datetime import UTC, date, datetime, time

import numpy as np

from app.imports.readers.cells import Cells, Codes, LeftOut, Measure, marked, measured
from app.imports.readers.heading import Heading
from app.imports.readers.options import Hints
from app.imports.readers.quantities import FAHRENHEIT, INCH, KNOT, MILE, SAME, Units
from app.imports.readers.table import Column, Table, Titles
from app.imports.readers.timing import dated
from app.observations.merging import Provenance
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
_OTHERS = ("station", "name", "latitude", "longitude", "date", "prcpattributes", "frshtt")


# The hours that an amount covers, by its flag, where they are not a whole day.
_PART_DAY_HOURS = {"A": 6, "B": 12, "C": 18, "E": 12}
_NOT_MEASURED = ("H", "I")


def fits(titles: Titles, _: Hints) -> bool:
    return titles.keys >= {"station", "date", "prcp", "prcpattributes", "frshtt"}


def read(table: Table, _: Heading, hints: Hints) -> Cells:
    columns, unused = table.pick({key: key for key in (*_COLUMNS, *_OTHERS)})
    given = {n: Measure(columns[k], unit) for k, (n, unit, _) in _COLUMNS.items() if k in columns}
    parsed = measured(given, {name: Codes([str(mark)]) for name, _, mark in _COLUMNS.values()})
    if hints.options.units is Units.IMPERIAL:
        hints.take("units")
    values = {each.name: each.values for each in parsed}
    if (pressure := values.get("station_pressure_hpa")) is not None:
        cut = pressure < 100  # its first digit is left out
        pressure[cut] = (pressure[cut] + 1000).round(1)
    rain, flags = values[RAIN], columns["prcpattributes"]
    rain[(rain == 0) & flags.where(lambda flag: flag.upper() in _NOT_MEASURED)] = np.nan
    part_day = np.isfinite(rain) & flags.where(lambda flag: flag.upper() in _PART_DAY_HOURS)
    # The second of six digits, whose leading zeros a spreadsheet drops.
    rained = columns["frshtt"].where(lambda digits: digits.zfill(6)[1] == "1") | (rain > 0)
    left_out = [
        LeftOut(
            part_day & flags.where({flag, flag.lower()}.__contains__),
            f"flag {flag} covers {hours} hours, which is no day's total",
        )
        for flag, hours in _PART_DAY_HOURS.items()
    ]
    rain[part_day] = np.nan
    return Cells(
        "NOAA GSOD",
        table.lines,
        dated(columns, hints.options.date_order, hints.now.date()),
        noaa_stations(columns),
        [*parsed, marked("rained", rained & np.isnan(rain))],
        unused,
        day_end=end_of_utc_day,
        source=Provenance.RELAY,
        positions=noaa_positions(columns),
        rain_unit="inches",
        left_out=left_out,
    )


def end_of_utc_day(_: Station, day: date) -> datetime:
    return datetime.combine(day + DAY, time(), UTC)


def noaa_stations(columns: dict[str, Column]) -> Column:
    """Return a column of each row's id, and its name with and without its country."""
    joined = Column.joined([columns[key] for key in ("station", "name") if key in columns], "\n")
    short = (text.partition("\n")[2].partition(",")[0] for text in joined.texts)
    return joined._replace(texts=[f"{a}\n{b}" for a, b in zip(joined.texts, short, strict=True)])


def noaa_positions(columns: dict[str, Column]) -> Column | None:
    stated = [columns[key] for key in ("latitude", "longitude") if key in columns]
    return Column.joined(stated, "\n") if len(stated) == 2 else None
