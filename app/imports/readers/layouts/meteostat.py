"""Meteostat's daily downloads. It fills gaps with model output, as only a source column shows."""

import re
from datetime import date, datetime

import numpy as np

from app.errors import InvalidError
from app.imports.readers.cells import Cells, Measure, measured
from app.imports.readers.heading import Heading
from app.imports.readers.options import Hints
from app.imports.readers.quantities import KM_AN_HOUR, MINUTE, SAME, Units
from app.imports.readers.table import Header, Table, Titles, split_line
from app.imports.readers.timing import dated
from app.imports.readers.titles import DATE_PARTS
from app.observations.merging import Provenance
from app.science.stations import Station
from app.science.variables import RAIN

_COLUMNS = {
    "prcp": (RAIN, SAME),
    "tavg": ("temp_mean_c", SAME),
    "temp": ("temp_mean_c", SAME),
    "tmin": ("temp_min_c", SAME),
    "tmax": ("temp_max_c", SAME),
    "rhum": ("humidity_pct", SAME),
    "wspd": ("wind_speed_ms", KM_AN_HOUR),
    "pres": ("pressure_hpa", SAME),
    "tsun": ("sunshine_h", MINUTE),
    "cldc": ("cloud_okta", SAME),
}
_KEYS = {"time": "date"} | {key: key for key in ("date", *DATE_PARTS, "hour", "station")}
_BULK = "date,tavg,tmin,tmax,prcp,snow,wdir,wspd,wpgt,pres,tsun"
_BULK_ROW = re.compile(r"\d{4}-\d\d-\d\d(,(-?\d+(\.\d)?)?){8},((9|10)\d\d(\.\d)?)?,\d*\s*")
_MODELS = re.compile("mosmix|forecast|model", re.IGNORECASE)


def fits(titles: Titles, _: Hints) -> bool:
    is_dated = titles.keys & {"time", "date"} or titles.keys >= {*DATE_PARTS}
    return titles.keys >= {"prcp", "wspd"} and bool(titles.keys & {"tavg", "temp"} and is_dated)


def bulk_header(lines: list[str]) -> Header | None:
    """Return the header that its older bulk files leave out, if these lines start one."""
    return Header(split_line(_BULK, ","), ",", 0) if all(map(_BULK_ROW.fullmatch, lines)) else None


def read(table: Table, _: Heading, hints: Hints) -> Cells:
    sources = {f"{key}source": f"{key}source" for key in _COLUMNS}
    columns, unused = table.pick(_KEYS | {key: key for key in _COLUMNS} | sources)
    days = dated(columns, hints.options.date_order, hints.now.date())
    if days.clock_s is not None:
        raise InvalidError("it holds hours, not days; download the daily values")
    if hints.options.units is Units.METRIC:
        hints.take("units")
    read_ = {key: meaning for key, meaning in _COLUMNS.items() if key in columns}
    ranks = {
        name: np.where(
            columns[f"{key}source"].where(lambda text: not text or bool(_MODELS.search(text))),
            Provenance.MODEL.rank,
            Provenance.RELAY.rank,
        ).astype(np.int8)
        for key, (name, _) in read_.items()
        if f"{key}source" in columns
    }
    return Cells(
        "Meteostat",
        table.lines,
        days,
        columns.get("station"),
        measured({name: Measure(columns[key], unit) for key, (name, unit) in read_.items()}),
        unused,
        midnight,
        source=Provenance.MODEL,
        ranks=ranks,
        rain_unit="mm",
    )


def midnight(station: Station, day: date) -> datetime:
    return station.calendar.calendar_day_end(day)
