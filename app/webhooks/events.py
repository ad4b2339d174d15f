"""Events, written with their deliveries in the transaction that causes them."""

import secrets
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

import orjson

from app.errors import GoneError
from app.platform import state
from app.platform.database import Connection
from app.webhooks import delivery_queries, event_queries, queries
from app.webhooks.event_queries import Event
from app.webhooks.queries import Webhook

URGENT = ("alert.issued", "alert.updated", "alert.cancelled", "station.silent")
TYPES = (
    *URGENT,
    *("alert.expired", "station.resumed", "forecast.issued", "review.requested", "heartbeat"),
    "observation.corrected",
)
TEST = "webhook.test"  # goes to one receiver, and is in no feed


class NewEvent(NamedTuple):
    type: str
    data: object
    exercise: bool


def matching(patterns: Iterable[str]) -> set[str]:
    """Return the event types that match patterns such as `heartbeat` and `alert.*`."""
    return {kind for pattern in patterns for kind in TYPES if fnmatchcase(kind, pattern)}


def passes(webhook: Webhook, event: Event) -> bool:
    """Say whether an event passes a webhook's filters, which apply to alerts alone."""
    by_place = webhook.stations or webhook.areas
    if not (event.type.startswith("alert.") and (webhook.rules or webhook.levels or by_place)):
        return True
    alert = orjson.loads(event.body)["data"]
    here = alert["station"] in (webhook.stations or ()) or alert.get("area") in (
        webhook.areas or ()
    )
    chosen = (alert["rule"], webhook.rules), (alert["level"], webhook.levels)
    return (here or not by_place) and all(not among or its in among for its, among in chosen)


def record(connection: Connection, news: Sequence[NewEvent], now: datetime) -> list[Event]:
    made, stamped = [], now.replace(microsecond=0)
    for cursor, (kind, data, exercise) in enumerate(news, _last_cursor(connection) + 1):
        id_ = f"evt_{secrets.token_hex(12)}"
        body = {"id": id_, "cursor": cursor, "type": kind, "timestamp": stamped}
        encoded = orjson.dumps(body | {"exercise": exercise, "data": data})
        made.append(Event(cursor, id_, kind, exercise, now, encoded))
    event_queries.append(connection, made)
    return made


def announce(connection: Connection, news: Sequence[NewEvent], now: datetime) -> None:
    if news:
        made = record(connection, news, now)
        pairs = [
            (webhook.id, event.cursor)
            for webhook in queries.load(connection).values()
            if webhook.active and (wanted := matching(webhook.events))
            for event in made
            if event.type in wanted
            and (webhook.exercises or not event.exercise)
            and passes(webhook, event)
        ]
        delivery_queries.queue(connection, pairs, time.time())


def read(
    connection: Connection, after: int | None, types: set[str], limit: int
) -> tuple[list[Event], int, bool]:
    """Return a page of events, the cursor to ask with next, and whether more are waiting."""
    first, last = event_queries.first_cursor(connection), _last_cursor(connection)
    if after is not None and not first - 1 <= after <= last:
        cause = "is not in this log" if after > last else "is too old to have been kept"
        raise GoneError(
            f"the cursor {after} {cause}. To catch up, read /alerts and /forecasts, "
            f"and then go on with after={last}"
        )
    page = event_queries.between(connection, after or 0, last, types, limit)
    following = page[-1].cursor if len(page) == limit else last
    return page, following, following < last


def _last_cursor(connection: Connection) -> int:
    """Return the highest cursor in use. After a restore, it is above any that a reader holds."""
    return max(event_queries.last_cursor(connection), state.tokens(connection).restore_cursor)
