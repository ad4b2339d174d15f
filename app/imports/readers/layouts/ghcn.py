"""NOAA's GHCN-Daily, as `.dly` and as CSV. Its rain is dated by the day on which it was read."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import NOT_DAYS, Cells, Dated, Hints, Parsed, dated, marks_in, parse
from app.imports.readers.layouts.gsod import noaa_stations
from app.imports.readers.numbers import is_missing, parse_number
from app.imports.readers.quantities import SAME, Unit, Units, assumed
from app.imports.readers.sources import Text
from app.imports.readers.table import Column, Table, Titles
from app.science.variables import RAIN

_ELEMENTS = {
    "prcp": RAIN,
    "mdpr": RAIN,  # a total over `dapr` days
    "dapr": "rain_days",
    "tmax": "temp_max_c",
    "tmin": "temp_min_c",
    "tavg": "temp_mean_c",
    "awnd": "wind_speed_ms",
    "evap": "evaporation_mm",
}
_MONTHLY = {"emxp", "emxt", "dp01", "dp10"}
_MISSING = -9999

# Its id, year, month and element; then for each of 31 days, five places and three flags.
_DLY = re.compile(r"(\w{11})(\d{4})(0[1-9]|1[0-2])(\w{4})((?:[ \d-]{4}\d.{3}){31})")
_DLY_DAYS, _DLY_WIDTH = 31, 269


def fits_csv(titles: Titles) -> bool:
    marked = titles.keys & {"name", "prcpattributes", "mdpr"} and titles.keys & _ELEMENTS.keys()
    return titles.keys >= {"station", "date"} and bool(marked) and "rainmm" not in titles.keys


def read_csv(table: Table, hints: Hints) -> Cells:
    if table.pick({key: key for key in _MONTHLY})[0]:
        raise InvalidError(NOT_DAYS)
    keys = ("station", "name", "date", *_ELEMENTS, *(f"{key}attributes" for key in _ELEMENTS))
    columns, unused = table.pick({key: key for key in keys})
    days = dated(columns, hints.order)
    if hints.units is None:
        raise InvalidError(
            "GHCN's CSV does not say its units; give --units imperial, metric or tenths"
        )
    given = {key: columns[key] for key in _ELEMENTS if key in columns}
    if hints.units is not Units.TENTHS and _is_in_tenths(columns):
        raise InvalidError("its values are all whole, as GHCN's tenths are; give --units tenths")
    cells = {
        key: Column.joined([column, columns.get(f"{key}attributes", column.only(False))], "\n")
        for key, column in given.items()
    }
    values = _values(cells, hints.units, marks_in(given.values()))
    return Cells("NOAA GHCN", table.lines, days, noaa_stations(columns), values, unused)


def is_dly(text: Text) -> bool:
    first = text.utf8[:10_000].decode(errors="replace").strip().splitlines()[:1]
    return bool(first and _DLY.fullmatch(first[0].rstrip().ljust(_DLY_WIDTH)))


def read_dly(text: Text) -> tuple[Cells, dict[int, str]]:
    rows, broken, unused = [], {}, set()
    for number, line in enumerate(text.lines(), 1):
        if match := _DLY.fullmatch(line.rstrip().ljust(_DLY_WIDTH)):
            id_, year, month, element, days = match.groups()
            if element.lower() in _ELEMENTS:
                rows.append((number, id_, f"{year}-{month}", element.lower(), days))
            else:
                unused.add(element)
        elif line.strip():
            broken[number] = f"the line is cut short, or is not GHCN's {_DLY_WIDTH} characters"
    # A total's days are put on its own line.
    spans = {(id_, month): days for _, id_, month, element, days in rows if element == "dapr"}
    rows = [row for row in rows if row[3] != "dapr"]

    def column(element: str) -> Column:
        lines = (
            spans.get((id_, month), "")
            if (element, its) == ("dapr", "mdpr")
            else days * (its == element)
            for _, id_, month, its, days in rows
        )
        cells = (line[8 * day : 8 * day + 7] for line in lines for day in range(_DLY_DAYS))
        found = Column.of(element, cells)
        return found._replace(texts=[f"{t[:5].strip()}\n{','.join(t[5:])}" for t in found.texts])

    months = np.array([row[2] for row in rows], "M8[M]")
    dates = months.astype("M8[D]")[:, None] + np.arange(_DLY_DAYS)
    dates[dates.astype("M8[M]") > months[:, None]] = np.datetime64("NaT")
    elements = {row[3] for row in rows} | ({"dapr"} if spans else set())
    cells = Cells(
        "NOAA GHCN .dly",
        np.array([row[0] for row in rows], np.int32).repeat(_DLY_DAYS),
        Dated(dates.ravel(), {}),
        Column.of("station", (row[1] for row in rows)).repeated(_DLY_DAYS),
        _values({key: column(key) for key in _ELEMENTS if key in elements}, Units.TENTHS, set()),
        sorted(unused),
    )
    return cells, broken


def _is_in_tenths(columns: Mapping[str, Column]) -> bool:
    """Say whether a GHCN CSV's values look like tenths.

    Downloads in mm or inches have decimals. The archive's own files have flags, and no decimals.
    """
    amounts = [text for text in columns["prcp"].texts if text] if "prcp" in columns else []
    return "prcpattributes" in columns and len(amounts) > 2 and all(map(str.isdigit, amounts))


def _values(cells: Mapping[str, Column], units: Units, marks: set[str]) -> list[Parsed]:
    """Parse the cells of each GHCN element into its variable.

    A cell's text is its value, a line break, and its flags between commas.
    """
    parsed = {
        key: parse(name, cells[key], partial(_value, assumed(name, units) or SAME, marks))
        for key, name in _ELEMENTS.items()
        if key in cells
    }
    total, span = parsed.pop("mdpr", None), parsed.pop("dapr", None)
    values = list(parsed.values())
    if "prcp" in cells:
        traces = cells["prcp"].where(lambda text: text.partition("\n")[2].upper().startswith("T"))
        values.append(
            Parsed("trace", np.where(traces & (parsed["prcp"].values == 0), 1, np.nan), str)
        )
    if total:
        days = np.where(np.isfinite(total.values), span.values if span else np.nan, np.nan)
        days[np.isfinite(total.values) & np.isnan(days)] = np.inf
        values += [
            total,
            Parsed("rain_days", days, lambda _: "DAPR does not give this total's days"),
        ]
    return values


def _value(unit: Unit, marks: set[str], text: str) -> float:
    number, _, flags = text.partition("\n")
    measurement, quality, *_ = (flag.strip() for flag in f"{flags},".upper().split(","))
    # P is "missing, presumed zero".
    if (
        is_missing(number)
        or measurement == "P"
        or (value := parse_number(number, marks)) == _MISSING
    ):
        return np.nan
    if quality:
        raise ValueError(f"{number} failed NOAA's quality check {quality[:1]}")
    return unit.convert(value)
