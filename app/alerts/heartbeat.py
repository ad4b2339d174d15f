"""The heartbeat event, and the pruning that goes with it."""

from datetime import datetime, timedelta

from app.alerts import check_queries, queries
from app.forecasts import archive_queries
from app.observations import queries as observation_queries
from app.platform import job_queue, state
from app.platform.database import Connection
from app.platform.job_queue import Kind, Priority, Selection
from app.runtime import Runtime
from app.webhooks import event_queries
from app.webhooks.events import NewEvent, announce


def beat_if_due(runtime: Runtime) -> bool:
    """Send a heartbeat if no replica has lately, and say whether one was sent."""
    with runtime.database.read() as connection:
        if not _is_due(runtime, connection):
            return False
    with runtime.database.write() as connection:
        if not _is_due(runtime, connection):
            return False
        now, gauges = runtime.clock(), list(check_queries.gauges(connection).values())
        facts = {
            "next_at": (now + _interval(runtime)).replace(microsecond=0),
            "active_alerts": len(queries.active(connection)),
            "restore_cursor": state.tokens(connection).restore_cursor,
            "stations_reporting": gauges.count("reporting"),
            "stations": sum(station.active for station in runtime.view(connection).register),
        }
        announce(connection, [NewEvent("heartbeat", facts, runtime.simulated)], now)
        _prune(runtime, connection, now)
        state.count_change(connection)  # so that the CAP feed drops what has expired
    return True


def _interval(runtime: Runtime) -> timedelta:
    return timedelta(minutes=runtime.settings.heartbeat_minutes)


def _is_due(runtime: Runtime, connection: Connection) -> bool:
    now, tokens = runtime.clock(), state.tokens(connection)
    if last := event_queries.last_time(connection, "heartbeat", tokens.restore_cursor):
        return abs(now - last) >= _interval(runtime)
    # The first after a restore voids what has not been said again, so it waits until all has.
    stations = Selection(Kind.ALERTS, now.timestamp(), Priority.OBSERVED)
    areas = Selection(Kind.AREAS, now.timestamp())
    return not (job_queue.due(connection, stations) or job_queue.due(connection, areas))


def _prune(runtime: Runtime, connection: Connection, now: datetime) -> None:
    # Counted from the last write too, or a clock that jumped ahead would wipe out everything.
    now, settings = min(now, observation_queries.last_received(connection) or now), runtime.settings
    event_queries.prune(connection, now - timedelta(settings.keep_events_days))
    if settings.keep_forecasts_days:
        archive_queries.prune(connection, now.date() - timedelta(settings.keep_forecasts_days))
