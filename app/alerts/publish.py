"""Storing alerts' messages, with their CAP forms and their events."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import orjson

from app.alerts import cap, queries
from app.alerts.schemas import Alert
from app.alerts.wording import ENGLISH
from app.areas.register import stored_outline
from app.platform.database import Connection
from app.platform.settings import Settings
from app.science.stations import Register
from app.webhooks.events import NewEvent, announce


def publish(
    connection: Connection,
    changed: Sequence[Alert],
    forecasts: Mapping[str, bytes],
    register: Register,
    settings: Settings,
    now: datetime,
) -> None:
    """Store the changed alerts' messages, and announce an event for each.

    `changed` has at most one message for each alert. `forecasts` are by station, or by area.
    """
    if not changed:
        return
    stored, messages, news = [], [], []
    earlier = queries.unexpired_references(connection, [alert.id for alert in changed], now)
    for alert in changed:
        alert.headline = ENGLISH.headline(alert)
        body = alert.model_dump_json().encode()
        rings = (
            [cap.ring_around(register.find(alert.station))]
            if alert.station
            else stored_outline(connection, register, alert.place)
        )
        xml = cap.message(alert, rings, earlier.get(alert.id, []), settings)
        stored.append(queries.Stored(alert.id, alert.station, alert.status, now, body))
        messages.append(
            queries.Message(
                *(alert.id, alert.sequence, now, alert.expires_at),
                cap.reference(alert, settings),
                body,
                None if alert.status == "expired" else xml,  # in CAP, a message expires by itself
                forecasts.get(alert.place) if alert.sequence == 1 else None,
            )
        )
        news.append(NewEvent(alert.event, orjson.Fragment(body), alert.exercise))
    queries.save(connection, stored, messages)
    announce(connection, news, now)
