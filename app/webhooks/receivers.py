"""Adding and looking after webhooks."""

import secrets
import time
from datetime import datetime
from typing import Any

from app.errors import ConflictError, FieldError, NotFoundError
from app.platform.database import Connection
from app.runtime import Runtime
from app.webhooks import addresses, delivery_queries, queries
from app.webhooks.events import TEST, NewEvent, matching, passes, record
from app.webhooks.queries import Webhook
from app.webhooks.sending import new_secret

MAX_WEBHOOKS = 100
OLD_SECRET_S = 24 * 3600


def find(connection: Connection, webhook_id: str) -> Webhook:
    if webhook := queries.load(connection).get(webhook_id):
        return webhook
    raise NotFoundError(f"unknown webhook {webhook_id[:60]!r}")


def add(runtime: Runtime, **fields: Any) -> Webhook:
    _check_url(runtime, fields["url"])
    id_, now = f"wh_{secrets.token_hex(8)}", runtime.clock().replace(microsecond=0)
    webhook = Webhook(id_, created_at=now, secret=new_secret(), **fields)
    with runtime.database.write() as connection:
        if len(queries.load(connection)) >= MAX_WEBHOOKS:
            raise ConflictError(f"a store holds at most {MAX_WEBHOOKS} webhooks")
        queries.save(connection, webhook)
    return webhook


def change(runtime: Runtime, webhook_id: str, **changes: Any) -> Webhook:
    if "url" in changes:
        _check_url(runtime, changes["url"])
        changes["paused_until_s"] = 0
    with runtime.database.write() as connection:
        queries.save(connection, webhook := find(connection, webhook_id)._replace(**changes))
    return webhook


def rotate(runtime: Runtime, webhook_id: str) -> Webhook:
    """Give a webhook a new secret.

    Both secrets sign for a day, so that the receiver can change over without a gap.
    """
    with runtime.database.write() as connection:
        webhook, until_s = find(connection, webhook_id), time.time() + OLD_SECRET_S
        webhook = webhook._replace(
            secret=new_secret(), old_secret=webhook.secret, old_until_s=until_s
        )
        queries.save(connection, webhook)
    return webhook


def remove(runtime: Runtime, webhook_id: str) -> None:
    with runtime.database.write() as connection:
        queries.delete(connection, find(connection, webhook_id).id)


def send_test(runtime: Runtime, webhook_id: str) -> str:
    """Queue a test event for a webhook, and return the event's id."""
    with runtime.database.write() as connection:
        _require_active(find(connection, webhook_id))
        (event,) = record(
            connection, [NewEvent(TEST, {"webhook": webhook_id}, True)], runtime.clock()
        )
        delivery_queries.queue(connection, [(webhook_id, event.cursor)], time.time())
        queries.pause(connection, webhook_id, 0)
    return event.id


def replay(runtime: Runtime, webhook_id: str, event_id: str | None, since: datetime | None) -> int:
    """Queue one event again, or all since a time, or else the failed ones. Return how many."""
    with runtime.database.write() as connection:
        _require_active(webhook := find(connection, webhook_id))
        if event_id:
            if not (cursors := delivery_queries.of_event(connection, event_id)):
                raise NotFoundError(f"no event that is still kept is {event_id!r}")
        elif since:
            types = matching(webhook.events)
            events = delivery_queries.since(connection, since, types, exercises=webhook.exercises)
            cursors = [event.cursor for event in events if passes(webhook, event)]
        else:
            cursors = delivery_queries.failed(connection, webhook_id)
        delivery_queries.queue_again(connection, webhook_id, cursors, time.time())
        queries.pause(connection, webhook_id, 0)
    return len(cursors)


def _require_active(webhook: Webhook) -> None:
    if not webhook.active:
        raise ConflictError(f"{webhook.id} is disabled; set its `active` to true first")


def _check_url(runtime: Runtime, text: str) -> None:
    url, allowed = addresses.parsed(text), runtime.settings.webhook_allow
    try:
        addresses.resolved(url, allowed)
    except OSError:
        # A name may have no address just now. It is checked again at every attempt.
        if url.scheme == "http" and not allowed:
            raise FieldError.at("url", addresses.PLAIN_HTTP) from None
