"""The network's latest days in memory, so that a report need not read them all again."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from app.core.record import Grid
from app.inference.forecaster import LOOKBACK, Forecaster
from app.store import observations
from app.store.database import Connection

# A station's last rain day may lie this far from UTC's date.
_ZONE_SLACK = timedelta(days=3)


class RecentDays:
    def __init__(self, forecaster: Forecaster) -> None:
        self._variables = forecaster.bundle.manifest.variables
        self._ids = forecaster.network.ids
        self._grid: Grid | None = None
        self._seen = 0

    def read(self, connection: Connection, now: datetime) -> Grid:
        """Call it in a write transaction, before writing: it must keep only committed values."""
        first, last = now.date() - LOOKBACK - _ZONE_SLACK, now.date() + _ZONE_SLACK
        grid, seen, latest = self._grid, self._seen, observations.last_submission(connection)
        if grid is None or grid.first != first or latest < seen:  # the last: a restored backup
            grid, seen = Grid.empty(self._variables, self._ids, first, last), -1
        if latest != seen:
            grid = grid.updated(observations.load(connection, self._ids, first, last, after=seen))
        self._grid, self._seen = grid, latest
        return grid

    def with_changes(self, connection: Connection, grid: Grid, ids: Sequence[str]) -> Grid:
        """`read`'s grid with what this transaction has since written for these stations."""
        return grid.updated(observations.load(connection, ids, grid.first, grid.last, self._seen))
