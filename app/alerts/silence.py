"""Noticing that a gauge has stopped reporting, and that it has started again."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from app.alerts import check_queries
from app.alerts.check_queries import Gauge
from app.alerts.evidence import OFFSETS, Evidence
from app.observations import queries as observation_queries
from app.platform.database import Connection
from app.runtime import Runtime, View
from app.science.raindays import DAY
from app.science.reader import RecordReader
from app.science.stations import Station
from app.science.variables import RAIN

EVENTS = {
    ("reporting", "silent"): "station.silent",
    ("unheard", "silent"): "station.silent",
    ("new", "silent"): "station.silent",
    ("silent", "reporting"): "station.resumed",
}


def listen(
    runtime: Runtime, was: Gauge, evidence: Evidence, row: int, now: datetime
) -> tuple[Gauge, dict[str, Any]]:
    """Return the gauge's new state, and the data for an event about it.

    A gauge that has not been heard in the last 11 days has not fallen silent.
    """
    station, heard = evidence.places[row], OFFSETS[evidence.heard[row]]
    assert isinstance(station, Station), "an area is never silent"
    calendar, last = station.calendar, None
    due = calendar.last_rain_day(now - runtime.stale_after)
    if len(heard):
        last = evidence.day[row].item() + int(heard[-1]) * DAY
    facts = {"station": station.id, "station_name": station.name, "last_report": last, "due": due}
    if not station.active or (last is None and was in ("unheard", "new")):
        return "unheard", facts
    return "reporting" if last and last >= due else "silent", facts


def never_reported(connection: Connection, view: View, ids: Sequence[str]) -> set[str]:
    """Return the added stations that have never reported rain, and so are not awaited."""
    network = view.forecaster.network
    added = [i for i in ids if i not in network.places or not network.trained[network.places[i]]]
    with_values = observation_queries.reporting(connection, added) if added else []
    return set(added) - {id_ for id_ in with_values if _has_read_rain(connection, id_)}


def _has_read_rain(connection: Connection, station_id: str) -> bool:
    for block in observation_queries.latest_first(connection, station_id):
        days = (block.day.min().item(), block.day.max().item()) if len(block) else None
        if days and RecordReader.of(block, [RAIN], [station_id], days).heard.any():
            return True
    return False


def unreported(connection: Connection, view: View) -> tuple[list[str], list[str]]:
    """Return the active stations that are silent, and those that have never reported."""
    gauges = check_queries.gauges(connection)
    states = [(s.id, gauges.get(s.id)) for s in view.register if s.active]
    silent = [id_ for id_, gauge in states if gauge in ("silent", "unheard")]
    return silent, [id_ for id_, gauge in states if gauge == "new"]
