"""Noticing that a gauge has stopped reporting, and that it has started again."""

from datetime import datetime
from typing import Any

from app.alerts.evidence import OFFSETS, Evidence
from app.core.raindays import DAY
from app.core.stations import Station
from app.forecasting.desk import Desk, View
from app.store import observations
from app.store.database import Connection
from app.store.watches import Gauge

EVENTS = {
    ("reporting", "silent"): "station.silent",
    ("unheard", "silent"): "station.silent",
    ("new", "silent"): "station.silent",
    ("silent", "reporting"): "station.resumed",
}


def listen(
    desk: Desk, was: Gauge, evidence: Evidence, row: int, now: datetime
) -> tuple[Gauge, dict[str, Any]]:
    """The gauge's state, and its facts. One not heard in the last 11 days has not fallen silent."""
    station, heard = evidence.stations[row], OFFSETS[evidence.heard[row]]
    calendar, last = station.calendar, None
    due = calendar.last_rain_day(now - desk.stale_after)
    if len(heard):
        last = evidence.day[row].item() + int(heard[-1]) * DAY
    facts = {"station": station.id, "station_name": station.name, "last_report": last, "due": due}
    if not station.active or (last is None and was in ("unheard", "new")):
        return "unheard", facts
    return "reporting" if last and last >= due else "silent", facts


def is_expected(connection: Connection, view: View, station: Station) -> bool:
    """Say whether anyone waits for its reports: the model was trained on it, or it has sent one."""
    network = view.forecaster.network
    trained = view.covers(station) and network.trained[network.places[station.id]]
    return bool(trained) or observations.has_read_rain(connection, station.id)
