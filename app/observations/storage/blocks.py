"""The stored record: a row for each station and block of 128 days, with every value it has had.

So an archive is a few thousand rows. They can be worked out while others write, and swapped in by
one short transaction.

A body starts with the ids of the submissions that wrote it: their count, and then each, as 32-bit
integers. Then come its values as `_ROW`s, oldest first, compressed. The ids stay outside so that
they can be filled in at the commit.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from app.platform.dialects import upsert
from app.platform.tables import record_blocks
from app.science.raindays import Days
from app.science.readings import Readings

BLOCK_DAYS = 128

# A submission that has no id yet goes by this number plus its place, which is above every real id.
PENDING_ID = 2**31

_ID = np.dtype("<u4")
_ROW = np.dtype(
    [
        ("day", "u1"),  # from the block's first
        ("variable", "u1"),  # a place in `variables.NAMES`
        ("route", "u1"),  # a `Route`
        ("replaced", "?"),
        ("submission", _ID),  # a place among the body's ids
        ("value", "<f8"),  # NaN is a correction to missing
    ]
)

_station, _number, _version, *_ = record_blocks.c
_IN_RANGE = _number.between(sa.bindparam("first"), sa.bindparam("last"))
_CHOSEN = sa.select(_station, _number, record_blocks.c.body).where(
    _station.in_(sa.bindparam("ids"))
)
_BETWEEN, _LISTED = _CHOSEN.where(_IN_RANGE), _CHOSEN.where(_number.in_(sa.bindparam("numbers")))
_CHANGED = sa.select(_station, _number).where(_version > sa.bindparam("after"))

Key = tuple[str, int]  # a station, and the number of a block


class Route(IntEnum):
    """How a value came."""

    POSTED = 0
    IMPORTED = 1
    RELAYED = 2  # imported from a relay, and so no match for a gauge's own


class Block(NamedTuple):
    station_id: str
    number: int
    body: bytes


class Encoded(NamedTuple):
    """A block that is ready to be saved. Its days are None if it is empty."""

    first_day: date | None
    last_day: date | None
    submission_ids: NDArray[np.int64]
    values: bytes


@dataclass(frozen=True)
class Versions:
    """Parallel arrays of values, present and replaced. A day's come in the order of writing."""

    readings: Readings
    submission: NDArray[np.int64]
    route: NDArray[np.uint8]
    replaced: NDArray[np.bool_]

    @classmethod
    def join(cls, one: Self, other: Self) -> Self:
        return cls(
            Readings.join([one.readings, other.readings]),
            np.concatenate([one.submission, other.submission]),
            np.concatenate([one.route, other.route]),
            np.concatenate([one.replaced, other.replaced]),
        )

    def __getitem__(self, which: NDArray[np.bool_] | NDArray[np.int64]) -> Self:
        columns = self.readings, self.submission, self.route, self.replaced
        return type(self)(*(column[which] for column in columns))  # type: ignore[arg-type]

    @property
    def present(self) -> Readings:
        return self.readings[~self.replaced]


def number_of(day: date) -> int:
    return (day - date(1970, 1, 1)).days // BLOCK_DAYS


def numbers_of(days: Days) -> NDArray[np.int64]:
    return days.astype(np.int64) // BLOCK_DAYS


def first_day_of(number: int) -> date:
    day: date = np.datetime64(number * BLOCK_DAYS, "D").item()
    return day


def keys_of(readings: Readings) -> set[Key]:
    return set(zip(readings.station.tolist(), numbers_of(readings.day).tolist(), strict=True))


def between(connection: sa.Connection, ids: Sequence[str], first: date, last: date) -> list[Block]:
    chosen = {"ids": ids, "first": number_of(first), "last": number_of(last)}
    return [Block(*row) for row in connection.execute(_BETWEEN, chosen)]


def at(connection: sa.Connection, keys: set[Key]) -> list[Block]:
    chosen = {"ids": list({id_ for id_, _ in keys}), "numbers": list({n for _, n in keys})}
    return [Block(*row) for row in connection.execute(_LISTED, chosen) if row[:2] in keys]


def changed_since(connection: sa.Connection, version: int) -> set[Key]:
    return {(id_, number) for id_, number in connection.execute(_CHANGED, {"after": version})}


def save(
    connection: sa.Connection, encoded: Mapping[Key, Encoded], version: int, new_ids: Sequence[int]
) -> None:
    """Save blocks. `new_ids` are the ids that their pending submissions have been given."""
    rows = []
    for (station_id, number), block in encoded.items():
        ids = [
            new_ids[i - PENDING_ID] if i >= PENDING_ID else i for i in block.submission_ids.tolist()
        ]
        body = np.array([len(ids), *ids], _ID).tobytes() + block.values
        days = {"first_day": block.first_day, "last_day": block.last_day}
        rows.append(
            {"station_id": station_id, "number": number, "version": version, "body": body} | days
        )
    upsert(connection, record_blocks, rows)


def rows_of(blocks: Sequence[Block]) -> tuple[NDArray[np.void], NDArray[np.int64], Days]:
    """Return the blocks' rows, with each one's place in `blocks` and its day."""
    parts = [zlib.decompress(block.body[_ids_end(block.body) :]) for block in blocks]
    rows = np.frombuffer(b"".join(parts), _ROW)
    place = np.repeat(np.arange(len(blocks)), [len(part) // _ROW.itemsize for part in parts])
    starts = np.array([block.number * BLOCK_DAYS for block in blocks], np.int64)
    return rows, place, (starts[place] + rows["day"]).astype("M8[D]")


def decode(blocks: Sequence[Block]) -> Versions:
    rows, place, days = rows_of(blocks)
    stations = np.array([block.station_id for block in blocks], object)[place]
    readings = Readings(stations, days, rows["variable"].astype(np.int8), rows["value"].copy())
    # With each body's count, so that a body's ids start one past its offset.
    heads = [block.body[: _ids_end(block.body)] for block in blocks]
    starts = np.cumsum([0, *map(len, heads)]) // _ID.itemsize
    ids = np.frombuffer(b"".join(heads), _ID)[starts[place] + 1 + rows["submission"]]
    return Versions(readings, ids.astype(np.int64), rows["route"], rows["replaced"])


def encode(versions: Versions, keys: Iterable[Key]) -> dict[Key, Encoded]:
    """Return these blocks. One that `versions` has no value for is empty."""
    empty = Encoded(None, None, np.zeros(0, np.int64), zlib.compress(b""))
    found, readings = dict.fromkeys(keys, empty), versions.readings
    rows = np.zeros(len(readings), _ROW)
    rows["day"], rows["variable"] = readings.day.astype(np.int64) % BLOCK_DAYS, readings.variable
    rows["route"], rows["replaced"] = versions.route, versions.replaced
    rows["value"] = readings.value
    for key, places in _by_block(readings):
        its, days = rows[places], readings.day[places]
        ids, its["submission"] = np.unique(versions.submission[places], return_inverse=True)
        values = zlib.compress(its.tobytes(), level=1)
        found[key] = Encoded(days.min().item(), days.max().item(), ids, values)
    return found


def _by_block(readings: Readings) -> Iterator[tuple[Key, NDArray[np.int64]]]:
    numbers = numbers_of(readings.day)
    blocks = (readings.station_places(readings.station_ids()) << 32) + numbers
    order = np.argsort(blocks, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1) if len(order) else ():
        yield (readings.station[places[0]], int(numbers[places[0]])), places


def _ids_end(body: bytes) -> int:
    return _ID.itemsize * (1 + int.from_bytes(body[: _ID.itemsize], "little"))
