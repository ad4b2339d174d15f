"""BMD's monthly table, which the daily readers refuse."""

from functools import partial

import numpy as np
import pandas as pd

from app.errors import InvalidError
from app.imports.readers.cells import marks_in, parse
from app.imports.readers.notes import Note
from app.imports.readers.numbers import parse_number
from app.imports.readers.table import Table
from app.imports.readers.timing import first_days
from app.science.raindays import EARLIEST_DAY, system_clock
from app.science.stations import name_key
from app.science.variables import RAIN, VARIABLES
from training.studies.reading.columns import Layout, keys_of, tell_set_aside
from training.studies.study import Request
from training.studies.tasks import Frame

WEATHER = {
    "Max Temp": "temp_max_c",
    "Min Temp": "temp_min_c",
    "Relative Humidity": "humidity_pct",
    "Wind Speed": "wind_speed_ms",
    "Cloud Coverage": "cloud_okta",
    "Bright Sunshine": "sunshine_h",
}
POSITION = {"LATITUDE": "latitude", "LONGITUDE": "longitude", "ALT": "elevation_m"}

_NEEDED = {"Station Names": "station", "YEAR": "year", "Month": "month", "Rainfall": RAIN} | WEATHER
_LAYOUT = Layout(tuple(_NEEDED))
_BOUNDS = {name: VARIABLES[name][1:3] for name in WEATHER.values()} | {
    RAIN: (0, 9_500),  # just past the wettest month on record
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "elevation_m": (-500, 9_000),
}


def read_monthly(request: Request) -> dict[str, Frame]:
    """Rain, weather and position. The last is all missing if the files do not give it."""
    notes = list[Note]()
    tables = _LAYOUT.required_tables(request.files)
    rows = pd.concat([_rows(path.name, table, notes) for path, table in tables], ignore_index=True)
    values = rows.reindex(columns=["month", "station", *_BOUNDS]).groupby(["month", "station"])
    for name, clashes in (values.transform("nunique") > 1).items():
        cause = "another row gives this station and month a different value"
        notes += [Note(row.file, row.line, name, cause) for row in rows[clashes].itertuples()]
    agreed = values.first().where(values.nunique() == 1)
    for title, name in _NEEDED.items():
        if name in agreed and agreed[name].isna().all():
            first = f"; the first fault is {min(notes)}" if notes else ""
            what = f"the column {title!r} holds no usable value" if len(rows) else "no usable row"
            raise InvalidError(what + first)
    tell_set_aside(request, sorted(notes))
    return {name: agreed[name].unstack().asfreq("MS") for name in _BOUNDS}


def _rows(file: str, table: Table, notes: list[Note]) -> Frame:
    columns, _ = table.pick(keys_of(_NEEDED | POSITION))
    months = first_days(columns, system_clock().date()).days
    undated = np.flatnonzero(np.isnat(months)).tolist()
    causes = dict.fromkeys(undated, "its year and month cannot be read")
    stations = np.array([*map(name_key, columns["station"].texts)], str)[columns["station"].codes]
    earliest, today = np.datetime64(EARLIEST_DAY), np.datetime64(system_clock().date())
    for wrong, cause in (
        ((months < earliest) | (months > today), f"it is not from {EARLIEST_DAY.year} to today"),
        (stations == "", "no station"),
    ):
        causes |= dict.fromkeys(np.flatnonzero(wrong).tolist(), cause)
    broken = table.broken | {int(table.lines[row]): cause for row, cause in causes.items()}
    notes += [Note(file, line, "row", cause) for line, cause in broken.items()]

    rows = pd.DataFrame({"file": file, "line": table.lines, "month": months, "station": stations})
    numbers = {name: column for name, column in columns.items() if name in _BOUNDS}
    marks = marks_in(numbers.values())
    for name, column in numbers.items():
        _, values, why = parse(name, column, partial(_number, name=name, marks=marks))
        for row in np.flatnonzero(np.isinf(values)).tolist():
            notes.append(Note(file, int(table.lines[row]), column.title, why(row)))
        rows[name] = np.where(np.isinf(values), np.nan, values)
    return rows.drop(index=list(causes))


def _number(text: str, name: str, marks: set[str]) -> float:
    value, (low, high) = parse_number(text, marks), _BOUNDS[name]
    if not low <= value <= high:
        raise ValueError(f"{value:g} is outside {low:g} to {high:g}")
    return value
