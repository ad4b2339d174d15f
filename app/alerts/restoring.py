"""Bringing receivers in step with a restored store.

They have heard messages that the backup does not hold. So each alert goes on from a sequence above
any that was sent: the backup's active ones are said again, and those that it lacks are withdrawn.
"""

from datetime import datetime
from typing import NamedTuple, Self

import orjson

from app.alerts import queries
from app.alerts.lifecycle import with_status
from app.alerts.publish import publish
from app.alerts.schemas import Alert
from app.alerts.wording import ENGLISH
from app.places import queries as station_queries
from app.platform.database import Connection
from app.platform.settings import Settings
from app.webhooks import delivery_queries
from app.webhooks.events import NewEvent, announce, matching


class Announced(NamedTuple):
    """The alerts that a receiver may take for active, from a store that is about to be erased."""

    latest: list[Alert]
    messages: list[queries.Message]

    @classmethod
    def load(cls, connection: Connection) -> Self:
        waiting = delivery_queries.undelivered(connection, matching(["alert.*"]))
        ids = {orjson.loads(body)["data"]["id"] for body in waiting}
        ids |= {orjson.loads(body)["id"] for body in queries.active(connection)}
        histories = [each for id_ in sorted(ids) if (each := queries.history(connection, id_))]
        latest = [Alert.model_validate_json(history[-1].body) for history in histories]
        return cls(latest, [message for history in histories for message in history])


def reconcile(
    connection: Connection, before: Announced, number: int, settings: Settings, now: datetime
) -> None:
    """Renumber the restored alerts, and withdraw those that the backup lacks.

    Run it in the restore's transaction. The next evaluation announces the active ones again.
    """
    register = station_queries.load(connection)
    active = {a.id: a for a in map(Alert.model_validate_json, queries.active(connection))}
    lost = [alert for alert in before.latest if alert.id not in active]
    kept = [*active.values(), *(alert for alert in lost if alert.area or register.get(alert.place))]
    for alert in (*active.values(), *lost):
        alert.sequence = number
    rows = [
        queries.Stored(a.id, a.station, a.status, a.updated_at, a.model_dump_json().encode())
        for a in kept
    ]
    # The erased messages stay, since CAP's next ones must name them.
    ids = {alert.id for alert in kept}
    queries.save(connection, rows, [each for each in before.messages if each.alert_id in ids])

    ended = [
        with_status(alert, "expired" if alert.status == "expired" else "cancelled", "restore", now)
        for alert in lost
    ]
    publish(connection, [alert for alert in ended if alert.id in ids], {}, register, settings, now)
    # At a station that the backup lacks, an alert cannot be stored, and is only announced.
    unplaced = [
        a.model_copy(update={"headline": ENGLISH.headline(a)}) for a in ended if a.id not in ids
    ]
    news = [NewEvent(a.event, a.model_dump(mode="json"), a.exercise) for a in unplaced]
    announce(connection, news, now)
