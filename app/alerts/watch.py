"""Keeping alerts in step with the store and the clock. Any worker may do any of it."""

import threading
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from app.alerts.rounds import due, make_round
from app.delivery.events import News, announce
from app.forecasting.board import Board
from app.forecasting.ticker import Ticker
from app.store import alerts, archive, events, observations, watches
from app.store.database import Connection


class Mark(NamedTuple):
    """While it stays the same, so do the alerts."""

    cursor: int
    silent: list[str]  # active stations without their latest report
    never_reported: list[str]  # added stations that are not among those


class Watch:
    def __init__(self, board: Board, on_news: Callable[[], None]) -> None:
        self.board, self.desk, self.mark = board, board.desk, Mark(0, [], [])
        self.ticker = Ticker("watch for alerts", self.step)
        self._on_news, self._stepping = on_news, threading.Lock()
        self._seen: object = None
        self._beat_at: datetime | None = None
        self._restore_cursor = 0
        self._beat_every = timedelta(minutes=board.desk.settings.heartbeat_minutes)

    @property
    def behind(self) -> bool:
        """This worker has forecasts that it has not looked at."""
        return self._seen is not self.board.forecasts

    def catch_up(self) -> None:
        """So that whoever has just reported reads the alerts that came of it."""
        if self.behind:
            self.step()

    def step(self) -> None:
        desk = self.desk
        with self._stepping:
            shown, done = self.board.forecasts, set[str]()
            more = self._read() or self._is_time_to_beat(desk.clock())
            while more:
                with desk.database.write() as connection:
                    more = make_round(desk, connection, now := desk.clock(), done)
                    if not more:
                        self._beat(connection, now)
                self._on_news()
                self._read()
            self._seen = shown

    def _read(self) -> bool:
        """Take the mark, and say whether any station is due."""
        desk = self.desk
        with desk.database.read() as connection:
            view, watched = desk.view(connection), watches.load(connection)
            gauges = {
                s.id: watched[s.id].gauge for s in view.register if s.active and s.id in watched
            }
            self.mark = Mark(
                events.last_cursor(connection),
                [id_ for id_, gauge in gauges.items() if gauge in ("silent", "unheard")],
                [id_ for id_, gauge in gauges.items() if gauge == "new"],
            )
            if view.token.restore_cursor != self._restore_cursor:
                self._restore_cursor, self._beat_at = view.token.restore_cursor, None
        return bool(due(view, watched, desk.clock()))

    def _is_time_to_beat(self, now: datetime) -> bool:
        """A heartbeat vouches for the forecasts too, so it stops when they do."""
        waited = self._beat_at is None or abs(now - self._beat_at) >= self._beat_every
        return waited and self.board.ticker.healthy

    def _beat(self, connection: Connection, now: datetime) -> None:
        if self._is_time_to_beat(now):
            # It may be another worker's. One from before a restore does not count.
            self._beat_at = events.last_time(connection, "heartbeat", self._restore_cursor)
        if self._is_time_to_beat(now):
            desk, gauges = self.desk, Counter(w.gauge for w in watches.load(connection).values())
            facts = {
                "next_at": (now + self._beat_every).replace(microsecond=0),
                "active_alerts": len(alerts.active(connection)),
                "restore_cursor": desk.view(connection).token.restore_cursor,
                "stations_reporting": gauges["reporting"],
                "stations": sum(station.active for station in desk.view(connection).register),
            }
            announce(connection, [News("heartbeat", facts, desk.simulated)], now)
            self._prune(connection, now)
            self._beat_at = now

    def _prune(self, connection: Connection, now: datetime) -> None:
        # Counted from the last write too, or a clock that jumped ahead would wipe out everything.
        now, settings = min(now, observations.last_received(connection) or now), self.desk.settings
        events.prune(connection, now - timedelta(settings.keep_events_days))
        if settings.keep_forecasts_days:
            archive.prune(connection, now.date() - timedelta(settings.keep_forecasts_days))
