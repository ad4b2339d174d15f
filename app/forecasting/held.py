"""The network's days in memory, so that a report need not read a year of them again."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np

from app.core.reader import RecordReader
from app.core.readings import Readings
from app.core.record import Grid
from app.core.variables import RAIN, RAIN_QUALIFIERS, SO_FAR, WEATHER
from app.store import observations, verdicts
from app.store.database import Connection

BLOCK_DAYS = 64
MOST_BLOCKS = 20
LIVE_BLOCKS = 9  # the latest, which no look at the past may push out

_STATION_DAYS_AT_ONCE = 4_000
_VARIABLES = (RAIN, SO_FAR, *WEATHER)


class _Block(NamedTuple):
    seen: int  # it holds every submission up to this one
    grid: Grid


class HeldDays:
    """Blocks are never changed, only replaced, so threads do not wait for each other's queries."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = ids
        self._blocks: OrderedDict[int, _Block] = OrderedDict()
        self._lock = threading.Lock()

    def read(
        self, connection: Connection, variables: Sequence[str], first: date, last: date
    ) -> Grid:
        """In a write transaction, call it before writing: it must keep only committed values."""
        latest = observations.last_submission(connection)
        written = cache(lambda seen: observations.days_written(connection, seen))
        layers = [(*_VARIABLES, *RAIN_QUALIFIERS).index(n) for n in (*variables, *RAIN_QUALIFIERS)]
        parts = []
        for number in range(first.toordinal() // BLOCK_DAYS, last.toordinal() // BLOCK_DAYS + 1):
            held = self._blocks.get(number)
            if held is None or held.seen > latest:  # the last: a restored backup
                held = _Block(-1, Grid.empty(_VARIABLES, self._ids, *_days_of(number)))
            grid = held.grid
            if held.seen != latest:
                start, end = written(held.seen) if held.seen >= 0 else (grid.first, grid.last)
                if (start := max(start, grid.first)) <= (end := min(end, grid.last)):
                    grid = grid.updated(self._load(connection, start, end, held.seen))
            self._keep(number, _Block(latest, grid))
            rows = slice(max((first - grid.first).days, 0), (last - grid.first).days + 1)
            parts.append(grid.values[layers, rows])
        return replace(grid, first=first, variables=variables, values=np.concatenate(parts, axis=1))

    def reader(
        self, connection: Connection, variables: Sequence[str], first: date, last: date
    ) -> RecordReader:
        grid = self.read(connection, variables, first, last)
        return RecordReader(grid, verdicts.standing(connection, first, last))

    def take_over(self, connection: Connection, old: "HeldDays") -> None:
        """Its latest blocks, so that a change to one station does not have all read again."""
        places = {id_: place for place, id_ in enumerate(old._ids)}
        columns = [places.get(id_, -1) for id_ in self._ids]
        added = [id_ for id_ in self._ids if id_ not in places]
        with old._lock:
            blocks = sorted(old._blocks.items()) if len(added) < len(places) and columns else []
        for number, (seen, grid) in blocks[-LIVE_BLOCKS:]:
            if self._ids != old._ids:
                values = np.where(
                    np.less(columns, 0), np.float32(np.nan), grid.values[..., columns]
                )
                theirs = observations.load(connection, added, grid.first, grid.last)
                grid = replace(grid, station_ids=self._ids, values=values).updated(theirs)  # noqa: PLW2901
            self._keep(number, _Block(seen, grid))

    def _load(self, connection: Connection, first: date, last: date, after: int) -> Readings:
        """In parts, since a row takes ten times the memory of its place in the arrays."""
        step = _STATION_DAYS_AT_ONCE // ((last - first).days + 1)
        parts = (self._ids[start : start + step] for start in range(0, len(self._ids), step))
        return Readings.join(
            observations.load(connection, ids, first, last, after) for ids in parts
        )

    def _keep(self, number: int, block: _Block) -> None:
        with self._lock:
            self._blocks[number] = block
            self._blocks.move_to_end(number)
            if len(self._blocks) > MOST_BLOCKS:
                live = sorted(self._blocks)[-LIVE_BLOCKS:]
                del self._blocks[next(each for each in self._blocks if each not in live)]


def _days_of(block: int) -> tuple[date, date]:
    return date.fromordinal(block * BLOCK_DAYS), date.fromordinal((block + 1) * BLOCK_DAYS - 1)
