"""GSOD's weather, and whether rain was seen.

The amount cannot say: on most days it is a zero flagged as no measurement. The second digit of
`FRSHTT` tells whether any of the day's reports had rain or drizzle.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from app.imports.readers.cells import parse
from app.imports.readers.layouts.gsod import noaa_stations
from app.imports.readers.matching import match_stations
from app.imports.readers.notes import Note
from app.imports.readers.register import read_register
from app.imports.readers.sources import naming
from app.imports.readers.table import Table
from app.imports.readers.timing import dated
from app.science.raindays import system_clock
from app.science.stations import Register
from training.studies.reading.columns import Layout, tell_set_aside
from training.studies.reading.daily import read_daily
from training.studies.study import Request
from training.studies.tasks import Frame

LAYOUT = Layout(
    (
        *("STATION", "NAME", "DATE", "LATITUDE", "LONGITUDE"),
        *("TEMP", "DEWP", "VISIB", "PRCP", "PRCP_ATTRIBUTES", "FRSHTT"),
    )
)


def read_gsod(
    request: Request, needed: Sequence[str], optional: Sequence[str]
) -> tuple[dict[str, Frame], Frame]:
    """The weather by variable, and 1 where rain was seen. Both are by UTC day."""
    tables = list(LAYOUT.required_tables(request.files))
    found = (station for path, _ in tables for station in read_register(path, "UTC", 0))
    register = Register({station.id: station for station in found}.values())
    weather = read_daily(request, register, LAYOUT, needed, optional).frames()
    notes, parts = list[Note](), []
    for path, table in tables:
        with naming(path):
            parts.append(_digits(path.name, table, register, request, notes))
    tell_set_aside(request, notes)
    said = pd.concat(parts).dropna().groupby(["day", "station"])["rain"]
    agreed = said.first().where(said.nunique() == 1)
    return weather, agreed.unstack().reindex_like(weather[needed[0]])


def _digits(
    file: str, table: Table, register: Register, request: Request, notes: list[Note]
) -> Frame:
    columns, _ = table.pick({key: key for key in ("station", "name", "date", "frshtt")})
    days = dated(columns, request.date_order, system_clock().date()).days
    ids, _, codes = match_stations(noaa_stations(columns), None, register, ~np.isnat(days))
    _, rain, cause = parse("FRSHTT", columns["frshtt"], _rain_digit)
    for row in np.flatnonzero(np.isinf(rain)).tolist():
        notes.append(Note(file, int(table.lines[row]), "FRSHTT", cause(row)))
        rain[row] = np.nan
    return pd.DataFrame({"day": days, "station": np.array(ids)[codes], "rain": rain})


def _rain_digit(text: str) -> float:
    # A spreadsheet drops the leading zeros.
    if not (match := re.fullmatch(r"([01]{1,6})([.,]0+)?", text)):
        raise ValueError(f"{text[:40]!r} is not six digits, each 0 or 1")
    return float(match[1].zfill(6)[1])
