"""What each submission gave, whether or not the store took it.

Undoing an import applies the other submissions again, so it needs the values that only repeated
the import's, and those that gave way to it. A row holds one station's values as compressed JSON:
for each variable, the steps between its days (from 1970-01-01), and its values.
"""

import zlib
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa
from numpy.typing import NDArray

from app.platform.tables import given_values, submissions
from app.science.readings import Readings
from app.science.variables import CODES, NAMES

_given = given_values.c
_OVERLAPPING = (
    sa.select(
        _given.submission_id,
        submissions.c.import_id,
        submissions.c.overwrite,
        submissions.c.relayed,
        _given.body,
    )
    .join_from(given_values, submissions)
    .where(
        _given.station_id.in_(sa.bindparam("ids")),
        _given.first_day <= sa.bindparam("last"),
        _given.last_day >= sa.bindparam("first"),
    )
)
_INSERT = given_values.insert()
_IMPORTED = sa.select(_OVERLAPPING.where(submissions.c.import_id.is_not(None)).exists())


class Given(NamedTuple):
    submission_id: int
    import_id: int | None
    overwrite: bool
    relayed: bool
    readings: Readings


class Encoded(NamedTuple):
    """One station's values from a submission that has no id yet."""

    station_id: str
    source: int  # its place among those that are stored together
    first_day: date
    last_day: date
    body: bytes


def encode(readings: Readings, sources: NDArray[np.int64]) -> list[Encoded]:
    """Encode values that are sorted by station and day, each under its source."""
    return [
        Encoded(part.station[0], source, part.day[0].item(), part.day[-1].item(), _encode(part))
        for source in np.unique(sources).tolist()
        for part in _by_station(readings[sources == source])
    ]


def save(connection: sa.Connection, encoded: Sequence[Encoded], new_ids: Sequence[int]) -> None:
    rows = [
        {
            "station_id": id_,
            "submission_id": new_ids[source],
            "first_day": first,
            "last_day": last,
            "body": body,
        }
        for id_, source, first, last, body in encoded
    ]
    connection.execute(_INSERT, rows)


def load(connection: sa.Connection, station_id: str, first: date, last: date) -> list[Given]:
    """Return the submissions whose days overlap these, oldest first."""
    chosen = {"ids": [station_id], "first": first, "last": last}
    rows = connection.execute(_OVERLAPPING.order_by(_given.submission_id), chosen)
    return [
        Given(id_, of, overwrite, relayed, decode(station_id, body))
        for id_, of, overwrite, relayed, body in rows
    ]


def overlaps_an_import(connection: sa.Connection, encoded: Sequence[Encoded]) -> bool:
    chosen = {
        "ids": list({each.station_id for each in encoded}),
        "first": min(each.first_day for each in encoded),
        "last": max(each.last_day for each in encoded),
    }
    return bool(connection.scalar(_IMPORTED, chosen))


def size(connection: sa.Connection, import_id: int) -> int:
    """Return the bytes that are kept of an import, as a measure of the work to undo it."""
    lengths = sa.select(sa.func.sum(sa.func.length(_given.body))).join_from(
        given_values, submissions
    )
    return connection.scalar(lengths.where(submissions.c.import_id == import_id)) or 0


def spans(connection: sa.Connection, submission_ids: Sequence[int]) -> list[tuple[str, date, date]]:
    """Return each station of these submissions, with its first and last day in them."""
    ends = sa.select(_given.station_id, sa.func.min(_given.first_day), sa.func.max(_given.last_day))
    found = ends.where(_given.submission_id.in_(submission_ids)).group_by(_given.station_id)
    return [(id_, first, last) for id_, first, last in connection.execute(found)]


def delete(connection: sa.Connection, submission_ids: Sequence[int]) -> None:
    connection.execute(given_values.delete().where(_given.submission_id.in_(submission_ids)))


def _by_station(readings: Readings) -> Iterator[Readings]:
    starts = np.flatnonzero(readings.station[1:] != readings.station[:-1]) + 1
    return (readings[rows] for rows in np.split(np.arange(len(readings)), starts))


def _encode(readings: Readings) -> bytes:
    days, columns = readings.day.astype(np.int64), {}
    for code in set(readings.variable.tolist()):
        its = readings.variable == code
        columns[NAMES[code]] = np.diff(days[its], prepend=0), readings.value[its]
    return zlib.compress(orjson.dumps(columns, option=orjson.OPT_SERIALIZE_NUMPY), level=1)


def decode(station_id: str, body: bytes) -> Readings:
    return Readings.join(
        Readings(
            np.full(len(values), station_id, object),
            np.cumsum(steps).astype("M8[D]"),
            np.full(len(values), CODES[name], np.int8),
            np.array(values, np.float64),
        )
        for name, (steps, values) in orjson.loads(zlib.decompress(body)).items()
    )
