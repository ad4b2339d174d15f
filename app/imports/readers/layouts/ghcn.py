"""NOAA's GHCN-Daily, as `.dly` and as CSV. Its rain is dated by the day on which it was read."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import Cells, Parsed, marked, marks_in, parse
from app.imports.readers.heading import Heading
from app.imports.readers.layouts.gsod import end_of_utc_day, noaa_positions, noaa_stations
from app.imports.readers.numbers import is_missing, parse_number
from app.imports.readers.options import Hints, OptionNeededError
from app.imports.readers.quantities import SAME, Unit, Units, assumed, unit_name
from app.imports.readers.sources import Text
from app.imports.readers.table import Column, Table, Titles
from app.imports.readers.timing import NOT_DAYS, Dated, dated
from app.observations.merging import Provenance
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


def fits_csv(titles: Titles, _: Hints) -> bool:
    marked = titles.keys & {"name", "prcpattributes", "mdpr"} and titles.keys & _ELEMENTS.keys()
    return titles.keys >= {"station", "date"} and bool(marked) and "rainmm" not in titles.keys


def read_csv(table: Table, _: Heading, hints: Hints) -> Cells:
    if table.pick({key: key for key in _MONTHLY})[0]:
        raise InvalidError(NOT_DAYS)
    keys = (
        "station",
        "name",
        "latitude",
        "longitude",
        "date",
        *_ELEMENTS,
        *(f"{key}attributes" for key in _ELEMENTS),
    )
    columns, unused = table.pick({key: key for key in keys})
    days, units = dated(columns, hints.options.date_order, hints.now.date()), hints.take("units")
    if units is not Units.TENTHS and _is_in_tenths(columns):
        cause = "its values are all whole, as GHCN's tenths are; give --units tenths"
        raise OptionNeededError(cause, {"units": Units.TENTHS})
    if units is None:
        amounts = columns["prcp"].texts if "prcp" in columns else []
        hundredths = any(re.search(r"\.\d\d", text) for text in amounts)
        raise OptionNeededError(
            "GHCN's CSV does not say its units; give --units imperial, metric or tenths",
            {"units": Units.IMPERIAL if hundredths else Units.METRIC},
        )
    given = {key: columns[key] for key in _ELEMENTS if key in columns}
    cells = {
        key: Column.joined([column, columns.get(f"{key}attributes", column.only(False))], "\n")
        for key, column in given.items()
    }
    values = _values(cells, units, marks_in(given.values()))
    read = Cells("NOAA GHCN", table.lines, days, noaa_stations(columns), values, unused)
    return _with_sources(replace(read, positions=noaa_positions(columns)), cells, units)


def is_dly(text: Text) -> bool:
    first = text.utf8[:10_000].decode(errors="replace").strip().splitlines()[:1]
    return bool(first and _DLY.fullmatch(first[0].rstrip().ljust(_DLY_WIDTH)))


def read_dly(text: Text, hints: Hints) -> tuple[Cells, Table]:
    if hints.options.units is Units.TENTHS:
        hints.take("units")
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
        cells = (line[8 * day : 8 * day + 8] for line in lines for day in range(_DLY_DAYS))
        found = Column.of(element, cells)
        return found._replace(texts=[f"{t[:5].strip()}\n{','.join(t[5:])}" for t in found.texts])

    months = np.array([row[2] for row in rows], "M8[M]")
    dates = months.astype("M8[D]")[:, None] + np.arange(_DLY_DAYS)
    dates[dates.astype("M8[M]") > months[:, None]] = np.datetime64("NaT")
    elements = {row[3] for row in rows} | ({"dapr"} if spans else set())
    real = ~np.isnat(dates.ravel())
    texts = {key: column(key).at(real) for key in _ELEMENTS if key in elements}
    cells = Cells(
        "NOAA GHCN .dly",
        np.array([row[0] for row in rows], np.int32).repeat(_DLY_DAYS)[real],
        Dated(dates.ravel()[real], str),
        Column.of("station", (row[1] for row in rows)).repeated(_DLY_DAYS).at(real),
        _values(texts, Units.TENTHS, set()),
        sorted(unused),
    )
    return _with_sources(cells, texts, Units.TENTHS), Table("", [], cells.lines, broken)


def _with_sources(read: Cells, cells: Mapping[str, Column], units: Units) -> Cells:
    """Treat values with the source flag S as what they are: GSOD's, relayed and by UTC day."""
    relayed = {
        _ELEMENTS[key]: column.where(lambda text: bool(re.search(r"\n[^,]*,[^,]*,S", text)))
        for key, column in cells.items()
        if key not in ("mdpr", "dapr")
    }
    if RAIN in relayed:
        relayed["trace"] = relayed[RAIN]
    return replace(
        read,
        day_end=end_of_utc_day if RAIN in relayed else None,
        day_end_rows=relayed.get(RAIN),
        ranks={
            name: np.where(rows, Provenance.RELAY.rank, Provenance.GAUGE.rank).astype(np.int8)
            for name, rows in relayed.items()
            if rows.any()
        },
        rain_unit=unit_name(assumed(RAIN, units) or SAME),
    )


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
        values.append(marked("trace", traces & (parsed["prcp"].values == 0)))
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
