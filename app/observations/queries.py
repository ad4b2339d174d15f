"""Reading observed values, and every value that they replaced."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from app.observations.storage import blocks
from app.platform.tables import record_blocks, submissions
from app.science.readings import Readings
from app.science.record import Grid
from app.science.variables import CODES, NAMES, RAIN_QUALIFIERS

# Bounds the memory of a long read, and the time for which it holds Python's lock.
_BLOCKS_AT_ONCE = 500

_block = record_blocks.c


class Change(NamedTuple):
    variable: str
    value: float | None
    received_at: datetime
    source: str


def load(connection: sa.Connection, ids: Sequence[str], first: date, last: date) -> Readings:
    """Return the present values. NaN is one that was corrected to missing."""
    parts = (blocks.decode(part).present for part in _in_parts(connection, ids, first, last))
    start, end = np.datetime64(first), np.datetime64(last)
    return Readings.join(part[(part.day >= start) & (part.day <= end)] for part in parts)


def load_grid(
    connection: sa.Connection, ids: Sequence[str], variables: Sequence[str], first: date, last: date
) -> Grid:
    grid, names = Grid.empty(variables, ids, first, last), (*variables, *RAIN_QUALIFIERS)
    layers, columns = np.full(len(NAMES), -1), {id_: column for column, id_ in enumerate(ids)}
    layers[[CODES[name] for name in names]] = range(len(names))
    for part in _in_parts(connection, ids, first, last):
        rows, place, days = blocks.rows_of(part)
        layer, row = layers[rows["variable"]], grid.rows(days)
        column = np.array([columns[block.station_id] for block in part], np.int64)[place]
        keep = ~rows["replaced"] & (layer >= 0) & (row >= 0) & (row < grid.values.shape[1])
        grid.values[layer[keep], row[keep], column[keep]] = rows["value"][keep]
    return grid


def last_received(connection: sa.Connection) -> datetime | None:
    times = sa.select(submissions.c.received_at).where(submissions.c.changed)
    moment: datetime | None = connection.scalar(times.order_by(submissions.c.id.desc()).limit(1))
    return moment


def days_between(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date
) -> tuple[date, date] | None:
    """Return the first and last of these days on which any of the stations has a value."""
    overlapping = _block.station_id.in_(ids), _block.last_day >= first, _block.first_day <= last
    numbers = connection.scalars(sa.select(_block.number).where(*overlapping).distinct()).all()
    # Only the outermost blocks can overlap the range and yet have no day inside it.
    ordered = sorted(numbers)
    keys = {(id_, number) for id_ in ids for number in (*ordered[:2], *ordered[-2:])}
    _, _, days = blocks.rows_of(blocks.at(connection, keys))
    days = days[(days >= np.datetime64(first)) & (days <= np.datetime64(last))]
    return (days.min().item(), days.max().item()) if len(days) else None


def reporting(connection: sa.Connection, ids: Sequence[str]) -> list[str]:
    """Return those of these stations that have any value."""
    with_blocks = sa.select(_block.station_id).where(_block.station_id.in_(ids))
    return sorted(connection.scalars(with_blocks.where(_block.first_day.is_not(None)).distinct()))


def latest_first(connection: sa.Connection, station_id: str) -> Iterator[Readings]:
    """Yield a station's present values, a block at a time."""
    numbers = sa.select(_block.number).where(_block.station_id == station_id)
    for number in connection.scalars(numbers.order_by(_block.number.desc())).all():
        yield blocks.decode(blocks.at(connection, {(station_id, number)})).present


def variables_held(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date
) -> set[str]:
    codes: set[int] = set()
    for id_ in ids:
        readings = load(connection, [id_], first, last)
        codes.update(np.unique(readings.variable[~np.isnan(readings.value)]).tolist())
    return {NAMES[code] for code in codes}


def history(connection: sa.Connection, station_id: str, day: date) -> list[Change]:
    """Return every value that the day has had, oldest first."""
    versions = blocks.decode(blocks.between(connection, [station_id], day, day))
    versions = versions[versions.readings.day == np.datetime64(day)]
    ids = versions.submission.tolist()
    about = sa.select(*submissions.c["id", "received_at", "source"])
    senders = {
        id_: rest for id_, *rest in connection.execute(about.where(submissions.c.id.in_(set(ids))))
    }
    ordered = sorted(zip(ids, versions.readings.rows(), strict=True), key=lambda v: (v[0], v[1][2]))
    return [Change(name, value, *senders[id_]) for id_, (_, _, name, value) in ordered]


def _in_parts(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date
) -> Iterator[list[blocks.Block]]:
    step = max(_BLOCKS_AT_ONCE // max(blocks.number_of(last) - blocks.number_of(first) + 1, 1), 1)
    for start in range(0, len(ids), step):
        yield blocks.between(connection, ids[start : start + step], first, last)
