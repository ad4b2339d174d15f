"""Giving each row of a table its station and its rain day."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers.cells import Cells
from app.imports.readers.dates import offset_in
from app.imports.readers.matching import Matched, match_stations, require_only, without_far_rows
from app.imports.readers.notes import Notes
from app.imports.readers.options import DatedBy, Hints, OptionNeededError
from app.imports.readers.sheet import Sheet
from app.imports.readers.table import Table
from app.science.loggers import DAY_S, HOUR_S, day_ends_s, rain_days_of
from app.science.raindays import DAY, EARLIEST_DAY, Days
from app.science.screening import Mask
from app.science.stations import Station
from app.science.variables import RAIN

_ANY_DAY = date(2021, 1, 15)


def place_cells(name: str, cells: Cells, table: Table, hints: Hints) -> Sheet:
    """Return the cells as a sheet, with a note for each row that has no station or no day."""
    days, lines, notes = cells.dated.days, cells.lines, Notes(name)
    matched = _matched(cells, hints)
    unknown = (np.array(matched.ids, object) == "")[matched.codes] & ~np.isnat(days)
    broken = np.array([*table.broken], np.int32)
    notes.add(broken, "row", lambda place: table.broken[int(broken[place])])
    undated = _first_of_each_line(lines, np.isnat(days))
    notes.add(lines[undated], "row", lambda place: cells.dated.cause(int(undated[place])))
    # By station, so that each unknown one is named however many rows the others have.
    for code, rows in rows_by_station(matched.codes, unknown).items():
        notes.add(np.unique(lines[rows]), "row", matched.causes[code])
    placed = ~unknown & ~np.isnat(days)
    for parsed in cells.values:
        parsed.values[~placed] = np.nan
    for left_out in cells.left_out:
        notes.add(lines[left_out.rows & placed], RAIN, left_out.cause)
    sheet = Sheet(
        cells.layout,
        cells.source,
        lines,
        matched.ids,
        matched.codes,
        days,
        days,
        [parsed for parsed in cells.values if not np.isnan(parsed.values).all()],
        notes,
        [*cells.unused],
        cells.rain_unit,
        None if cells.blank is None else cells.blank & placed,
    )
    if not cells.logger:
        _date_rain(sheet, cells, hints)
        _require_one_row_a_day(sheet)
    return sheet


def rows_by_station(codes: NDArray[np.integer], chosen: Mask) -> dict[int, NDArray[np.int64]]:
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    parts = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
    return {int(codes[part[0]]): part for part in parts if len(part)}


def times_s(
    cells: Cells, rows: NDArray[np.int64], station: Station, hints: Hints
) -> NDArray[np.int64]:
    """Return the Unix time of one station's rows."""
    days, _, clock_s, offset_s = cells.dated
    wall_s = days[rows].astype(np.int64) * DAY_S
    wall_s += 0 if clock_s is None else clock_s[rows].astype(np.int64)
    ahead_s = np.full(len(rows), np.nan) if offset_s is None else offset_s[rows].astype(np.float64)
    if (local := np.isnan(ahead_s)).any():
        ahead_s[local] = _offsets_s(wall_s[local], hints.take("times_in") or station.timezone)
    return wall_s - ahead_s.astype(np.int64)


def is_in_time(days: Days, hints: Hints) -> Mask:
    """Say which dates are near enough to be worked with. The others are refused later."""
    latest = np.datetime64(hints.now.date() + 2 * DAY)
    return (days > np.datetime64(EARLIEST_DAY + 3 * DAY)) & (days <= latest)


def _matched(cells: Cells, hints: Hints) -> Matched:
    given = hints.station
    matched = match_stations(cells.stations, given, hints.register, ~np.isnat(cells.dated.days))
    if given and not (hints.options.station_column and given.id in matched.ids):
        require_only(given, matched)
    if cells.positions and not hints.ignores("position"):
        matched = without_far_rows(matched, cells.positions, hints.register)
    for id_ in set(matched.ids) - {""}:
        cells.require(hints.register.find(id_))
    return matched


def _first_of_each_line(lines: NDArray[np.int32], chosen: Mask) -> NDArray[np.int64]:
    rows = np.flatnonzero(chosen)
    return rows[np.diff(lines[rows], prepend=-1) > 0]


def _offsets_s(wall_s: NDArray[np.int64], zone: str) -> NDArray[np.int64] | float:
    """Return how far ahead of UTC a zone's clocks are at these times, which are in file order."""
    if zone not in available_timezones():
        if (fixed := offset_in(zone)) is None or abs(fixed) > 14 * HOUR_S:
            raise InvalidError(f"--times-in {zone[:60]!r} is no zone like Asia/Dhaka or +06:00")
        return fixed
    import pandas as pd  # noqa: PLC0415  (a start that only serves need not wait for it)

    wall = pd.DatetimeIndex(wall_s.astype("M8[s]"))
    # Where clocks go back, an hour comes twice: first in summer time.
    first_time = wall_s > np.maximum.accumulate(np.append(wall_s[0] - 1, wall_s[:-1]))
    moments = wall.tz_localize(ZoneInfo(zone), ambiguous=first_time, nonexistent="NaT")
    if moments.hasnans:
        skipped = wall[moments.isna()][0].to_pydatetime()
        standard = f"{(skipped - DAY).replace(tzinfo=ZoneInfo(zone)):%z}"
        raise OptionNeededError(
            f"clocks in {zone} skipped {skipped}, so the file keeps another time; give --times-in",
            {"times_in": f"UTC{standard}"},
        )
    offsets: NDArray[np.int64] = wall_s - moments.as_unit("s").asi8
    return offsets


def _date_rain(sheet: Sheet, cells: Cells, hints: Hints) -> None:
    """Move each day's rain to the station's rain day that ends nearest to when its own did."""
    if cells.dated.clock_s is not None:
        sheet.rain_days = _by_time_of_day(sheet, cells, hints)
    elif cells.day_end:
        stations = [hints.register.get(id_) for id_ in sheet.ids]
        late = [
            cells.day_end(s, _ANY_DAY) - s.calendar.rain_day_end(_ANY_DAY) if s else timedelta()
            for s in stations
        ]
        moves = np.array([(each + DAY / 2) // DAY for each in late], np.int64)[sheet.station]
        sheet.rain_days = sheet.days + moves * (
            True if cells.day_end_rows is None else cells.day_end_rows
        )
    if (sheet.rain_days > sheet.days).any() or (sheet.rain_days < sheet.days).any():
        sheet.remarks.append("rain is dated by the station's rain day that most of it fell in")


def _by_time_of_day(sheet: Sheet, cells: Cells, hints: Hints) -> Days:
    assert cells.dated.clock_s is not None
    rain_days, dated_by = sheet.days.copy(), hints.take("dated_by")
    timed = (cells.dated.clock_s > 0) & is_in_time(sheet.days, hints)
    if dated_by is DatedBy.START:
        rain_days += 1
    for code, rows in rows_by_station(sheet.station, timed).items():
        if not (station := hints.register.get(sheet.ids[code])):
            continue
        ends_s = times_s(cells, rows, station, hints) + DAY_S * (dated_by is DatedBy.START)
        rain_days[rows] = rain_days_of(station.calendar, ends_s - DAY_S // 2)
        apart = np.abs(day_ends_s(station.calendar, rain_days[rows]) - ends_s) > HOUR_S
        if apart.any() and not dated_by and sheet.has_values([RAIN]):
            raise OptionNeededError(
                f"line {sheet.lines[rows[apart][0]]}: its time is not when the rain day of "
                f"{station.id} ends, {station.calendar.reading_time}. If each row is the "
                "24 hours to that time, give --dated-by end; if it is part of a day, give --logger",
                {"dated_by": DatedBy.END},
            )
    return rain_days


def _require_one_row_a_day(sheet: Sheet) -> None:
    """Refuse rows within a day whose times were not found, or only dry days would be stored."""
    for _, rain, _ in (each for each in sheet.values if each.name == RAIN):
        rows = np.flatnonzero(np.isfinite(rain))
        keys = (sheet.station[rows].astype(np.int64) << 32) + sheet.rain_days[rows].astype(np.int64)
        order = np.argsort(keys, kind="stable")
        repeated = np.diff(keys[order]) == 0
        differing = repeated & (np.diff(rain[rows[order]]) != 0)
        if repeated.sum() > 0.6 * len(rows) or (
            repeated.sum() >= 0.4 * len(rows) and differing.sum() > 1
        ):
            raise OptionNeededError(
                "it has several rows of rain for each day. Name their times with --date-column "
                "DATE,TIME, or their stations with --station-column",
                {},
            )
