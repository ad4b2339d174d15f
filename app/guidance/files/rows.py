"""Rows of guidance, from a table or from JSON."""

import io
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from app.errors import FieldError, InvalidError
from app.guidance.files.given import MAX_MEMBERS, UNSTATED_S, Given, checked, model_name
from app.imports.readers.numbers import decimal_marks, is_missing, parse_number
from app.imports.readers.sources import Text
from app.imports.readers.table import Titles, find_header
from app.science.runs import Periods, Seconds
from app.science.stations import Register, name_key
from app.science.variables import RAIN

COLUMNS = ("station", "model", "run", "available_at", "valid_from", "valid_to")

_TIMES = COLUMNS[2:]
_OPTIONAL = ("model", "available_at")
_MEMBER = re.compile(r"rainmm\d*")
_NAMES = {name_key(name): name for name in COLUMNS}
_EXPECTED = f"{','.join(COLUMNS)},{RAIN}"


def read_table(text: Text, register: Register, model: str | None, now: datetime) -> Given:
    """Rows of unknown stations are left out, and named."""
    if not (header := find_header(text, _is_header)):
        raise InvalidError(f"no header such as {_EXPECTED}")
    keys = [*map(name_key, header.titles)]
    for title, key in zip(header.titles, keys, strict=True):
        if key and (keys.count(key) > 1 or not (key in _NAMES or _MEMBER.fullmatch(key))):
            raise InvalidError(
                f"column {title[:60]!r} is unknown or given twice. Rain must be in millimetres, "
                f"under {RAIN} or {RAIN}_1 and on"
            )
    members = [place for place, key in enumerate(keys) if _MEMBER.fullmatch(key)]
    members.sort(key=lambda place: (len(keys[place]), keys[place]))  # by their numbers
    if not 0 < len(members) <= MAX_MEMBERS or ("rainmm" in keys and len(members) > 1):
        raise InvalidError(f"give either {RAIN}, or {RAIN}_1 up to {RAIN}_{MAX_MEMBERS}")
    if (
        not text.utf8.endswith(b"\n")
        and text.utf8.rpartition(b"\n")[2].count(header.separator.encode()) < len(keys) - 1
    ):
        raise InvalidError("the file stops in the middle of a row")
    try:
        frame = pd.read_csv(
            io.BytesIO(text.utf8),
            sep=header.separator,
            skiprows=header.line,
            names=range(len(keys)),
            dtype={place: "category" for place in range(len(keys)) if place not in members},
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError as error:
        raise InvalidError(f"its rows do not fit its header: {error}") from error
    if not isinstance(frame.index, pd.RangeIndex):
        raise InvalidError("its rows have more cells than its header")
    frame = frame.dropna(how="all").rename(
        columns={n: _NAMES[k] for n, k in enumerate(keys) if k in _NAMES}
    )
    known = frame["station"].astype(object).map(lambda name: bool(register.get(str(name))))
    unknown = sorted(map(str, frame["station"][~known].unique()))
    if not (frame := frame[known]).size:
        raise InvalidError(f"unknown station {unknown[0][:60]!r}" if unknown else "it has no rows")
    lines = frame.index.to_numpy() + header.line + 1

    def label(row: int) -> str:
        return f"line {lines[row]}"

    rain_mm = np.column_stack([_amounts(frame[place], label) for place in members])
    given = _given(frame, rain_mm, register, model, now, label)
    given.remarks += [f"Left out, being unknown stations: {', '.join(unknown[:20])}"] * bool(
        unknown
    )
    return given


def read_json(rows: Any, register: Register, model: str | None, now: datetime) -> Given:
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise InvalidError("the body should be a JSON list of guidance rows")
    amounts = []
    for place, row in enumerate(rows):
        for name in row.keys() - {*COLUMNS, RAIN}:
            raise FieldError.at(f"[{place}].{name[:60]}", "unknown field")
        for name in COLUMNS:
            if not isinstance(row.get(name), str) and (
                name not in _OPTIONAL or row.get(name) is not None
            ):
                raise FieldError.at(f"[{place}].{name}", "should be a text")
        if not register.get(row["station"]):
            raise FieldError.at(f"[{place}].station", f"unknown station {row['station'][:60]!r}")
        members = rain if isinstance(rain := row.get(RAIN, []), list) else [rain]
        if not 0 < len(members) <= MAX_MEMBERS or not {*map(type, members)} <= {
            int,
            float,
            type(None),
        }:
            raise FieldError.at(
                f"[{place}].{RAIN}", f"should be a number, or a list of up to {MAX_MEMBERS}"
            )
        amounts.append(members)
    try:
        rain_mm = pd.DataFrame(amounts, dtype=float).to_numpy()
    except OverflowError as error:
        raise InvalidError(f"a {RAIN} is past any record") from error
    frame = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object)
    return _given(frame, rain_mm, register, model, now, lambda row: f"[{row}]")


def _is_header(titles: Titles) -> bool:
    return titles.keys >= {name_key(name) for name in COLUMNS if name not in _OPTIONAL}


def _amounts(cells: pd.Series, label: Callable[[int], str]) -> NDArray[np.float64]:
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        return np.asarray(cells, np.float64)
    marks = decimal_marks(cells.dropna().astype(str).unique()) or {","}

    def read(text: str) -> float:
        return np.nan if is_missing(text.strip()) else parse_number(text.strip(), marks)

    return _by_text(cells.astype(object).fillna("").astype(str), read, label).astype(np.float64)


def _time_s(text: str) -> int:
    if not text:
        return UNSTATED_S
    if not (moment := datetime.fromisoformat(text.strip().upper())).tzinfo:
        raise ValueError(f"{text[:40]!r} needs an offset, as in 2024-06-16T12:00Z")
    return int(moment.timestamp())


def _by_text(
    cells: pd.Series, read: Callable[[str], Any], label: Callable[[int], str]
) -> NDArray[Any]:
    """Read each distinct text once."""
    codes, distinct = pd.factorize(cells.astype(object).fillna(""))
    values = []
    for code, text in enumerate(distinct):
        try:
            values.append(read(text))
        except (ValueError, InvalidError) as error:
            raise InvalidError(
                f"{label(int(np.argmax(codes == code)))}: {str(error)[:200]}"
            ) from error
    return np.asarray(np.array(values, object)[codes])


def _given(
    frame: pd.DataFrame,
    rain_mm: NDArray[np.float64],
    register: Register,
    model: str | None,
    now: datetime,
    label: Callable[[int], str],
) -> Given:
    def named(text: str) -> str:
        if not (text or model):
            raise InvalidError("no model is named; add the column, or give --model")
        if text and model and model_name(text) != model:
            raise InvalidError(f"--model is {model}, but the row is of {text[:60]!r}")
        return model_name(text or model)

    frame = frame.reindex(columns=list(COLUMNS))
    times: Sequence[Seconds] = [
        _by_text(frame[name], _time_s, label).astype(np.int64) for name in _TIMES
    ]
    for name, times_s in zip(_TIMES, times, strict=True):
        for row in np.flatnonzero(times_s == UNSTATED_S).tolist() if name not in _OPTIONAL else ():
            raise InvalidError(f"{label(row)}: {name} is missing")
    stations = _by_text(frame["station"], lambda name: register.find(name).id, label)
    periods = Periods(
        stations, times[0], times[1], times[2], times[3], rain_mm.clip(-1e9, 1e9).astype(np.float32)
    )
    models, given = _by_text(frame["model"], named, label), Given()
    for name in sorted(set(models.tolist())):
        rows = np.flatnonzero(models == name)
        given.runs[name] = checked(periods[rows], now, [*map(label, rows.tolist())].__getitem__)
    return given
