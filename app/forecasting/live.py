"""The record behind live forecasts."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from app.core.reader import RecordReader, Reports
from app.core.record import Grid, Record
from app.core.repeats import Lags, repeats
from app.forecasting.held import HeldDays
from app.inference.forecaster import SCREENED_LOOKBACK
from app.store import observations, verdicts
from app.store.database import Connection

# A station's last rain day may lie this far from UTC's date.
_ZONE_SLACK = timedelta(days=3)


class LiveDays:
    """What it keeps is replaced whole, so threads may share it."""

    def __init__(self, held: HeldDays, variables: Sequence[str], lookback: timedelta) -> None:
        self._held, self._variables, self._lookback = held, variables, lookback
        self._checked: tuple[Record, Lags] | None = None
        # A large network is issued in many transactions, each of which asks for these.
        self._read: tuple[object, Grid] | None = None
        self._usable: tuple[Grid, object, Reports] | None = None

    def read(self, connection: Connection, now: datetime) -> Grid:
        """As reported. Call it before writing."""
        first, last = now.date() - SCREENED_LOOKBACK - _ZONE_SLACK, now.date() + _ZONE_SLACK
        key, kept = (first, observations.last_submission(connection)), self._read
        if kept is None or kept[0] != key:
            kept = self._read = key, self._held.read(connection, self._variables, first, last)
        return kept[1]

    def usable(self, connection: Connection, reported: Grid) -> Reports:
        """What forecasts may see of it."""
        first = max(reported.last - self._lookback - 2 * _ZONE_SLACK, reported.first)
        judged, kept = verdicts.standing(connection, first, reported.last), self._usable
        key = [list(each.rows()) for each in (judged.accepted, judged.rejected)]
        if kept is None or kept[0] is not reported or kept[1] != key:
            reader = RecordReader(reported, judged)
            lags = self._repeats(reader.observed(rejected=True))[:, (first - reported.first).days :]
            reports = reader.between(first, reported.last).for_forecast(lags)
            kept = self._usable = reported, key, reports
        return kept[2]

    def _repeats(self, record: Record) -> Lags:
        """Worked out again only for the stations whose values have changed."""
        if self._checked is None:
            lags = repeats(record)
        else:
            before, lags = self._checked
            differ = before.values.view(np.int32) != record.values.view(np.int32)  # NaN equals NaN
            if len(changed := np.flatnonzero(differ.any(axis=(0, 1)))):
                lags = lags.copy()
                lags[..., changed] = repeats(record.at(changed))
        self._checked = record, lags
        return lags
