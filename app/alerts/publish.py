"""Storing alerts' messages, with their CAP forms and their events."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import orjson

from app.alerts import cap
from app.alerts.documents import Alert
from app.alerts.wording import ENGLISH
from app.core.stations import Register
from app.delivery.events import News, announce
from app.settings import Settings
from app.store import alerts
from app.store.database import Connection


def publish(
    connection: Connection,
    changed: Sequence[Alert],
    forecasts: Mapping[str, bytes],
    register: Register,
    settings: Settings,
    now: datetime,
) -> None:
    """At most one message for each alert. `forecasts` are by station."""
    if not changed:
        return
    stored, messages, news = [], [], []
    earlier = alerts.unexpired_references(connection, [alert.id for alert in changed], now)
    for alert in changed:
        alert.headline = ENGLISH.headline(alert)
        body, station = alert.model_dump_json().encode(), register.find(alert.station)
        xml = cap.message(alert, station, earlier.get(alert.id, []), settings)
        stored.append(alerts.Stored(alert.id, alert.station, alert.status, now, body))
        messages.append(
            alerts.Message(
                *(alert.id, alert.sequence, now, alert.expires_at),
                cap.reference(alert, settings),
                body,
                None if alert.status == "expired" else xml,  # in CAP, a message expires by itself
                forecasts.get(alert.station) if alert.sequence == 1 else None,
            )
        )
        news.append(News(alert.event, orjson.Fragment(body), alert.exercise))
    alerts.save(connection, stored, messages)
    announce(connection, news, now)
