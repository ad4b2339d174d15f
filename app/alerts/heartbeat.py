"""The heartbeat event, and the pruning that goes with it."""

from datetime import datetime, timedelta

from app.delivery.events import News, announce
from app.forecasting.desk import Desk
from app.store import alerts, archive, events, jobs, observations, setup, watches
from app.store.database import Connection
from app.store.jobs import Kind, Priority, Selection


def beat_if_due(desk: Desk) -> bool:
    """Send a heartbeat if no replica has lately, and say whether one was sent."""
    with desk.database.read() as connection:
        if not _is_due(desk, connection):
            return False
    with desk.database.write() as connection:
        if not _is_due(desk, connection):
            return False
        now, gauges = desk.clock(), list(watches.gauges(connection).values())
        facts = {
            "next_at": (now + _interval(desk)).replace(microsecond=0),
            "active_alerts": len(alerts.active(connection)),
            "restore_cursor": setup.tokens(connection).restore_cursor,
            "stations_reporting": gauges.count("reporting"),
            "stations": sum(station.active for station in desk.view(connection).register),
        }
        announce(connection, [News("heartbeat", facts, desk.simulated)], now)
        _prune(desk, connection, now)
        setup.count_change(connection)  # so that the CAP feed drops what has expired
    return True


def _interval(desk: Desk) -> timedelta:
    return timedelta(minutes=desk.settings.heartbeat_minutes)


def _is_due(desk: Desk, connection: Connection) -> bool:
    now, tokens = desk.clock(), setup.tokens(connection)
    if last := events.last_time(connection, "heartbeat", tokens.restore_cursor):
        return abs(now - last) >= _interval(desk)
    # The first after a restore voids what has not been said again, so it waits until all has.
    return not jobs.due(connection, Selection(Kind.ALERTS, now.timestamp(), Priority.OBSERVED))


def _prune(desk: Desk, connection: Connection, now: datetime) -> None:
    # Counted from the last write too, or a clock that jumped ahead would wipe out everything.
    now, settings = min(now, observations.last_received(connection) or now), desk.settings
    events.prune(connection, now - timedelta(settings.keep_events_days))
    if settings.keep_forecasts_days:
        archive.prune(connection, now.date() - timedelta(settings.keep_forecasts_days))
