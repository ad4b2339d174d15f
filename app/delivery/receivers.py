"""Adding and looking after webhooks."""

import secrets
import time
from datetime import datetime
from typing import Any

from app.core.errors import ConflictError, FieldError, NotFoundError
from app.delivery import addresses
from app.delivery.events import TEST, News, matching, record
from app.delivery.sending import new_secret
from app.forecasting.desk import Desk
from app.store import deliveries, webhooks
from app.store.database import Connection
from app.store.webhooks import Webhook

MAX_WEBHOOKS = 100
OLD_SECRET_S = 24 * 3600


def find(connection: Connection, webhook_id: str) -> Webhook:
    if webhook := webhooks.load(connection).get(webhook_id):
        return webhook
    raise NotFoundError(f"unknown webhook {webhook_id[:60]!r}")


def add(desk: Desk, **fields: Any) -> Webhook:
    _check_url(desk, fields["url"])
    id_, now = f"wh_{secrets.token_hex(8)}", desk.clock().replace(microsecond=0)
    webhook = Webhook(id_, created_at=now, secret=new_secret(), **fields)
    with desk.database.write() as connection:
        if len(webhooks.load(connection)) >= MAX_WEBHOOKS:
            raise ConflictError(f"a store holds at most {MAX_WEBHOOKS} webhooks")
        webhooks.save(connection, webhook)
    return webhook


def change(desk: Desk, webhook_id: str, **changes: Any) -> Webhook:
    if "url" in changes:
        _check_url(desk, changes["url"])
        changes["paused_until_s"] = 0
    with desk.database.write() as connection:
        webhooks.save(connection, webhook := find(connection, webhook_id)._replace(**changes))
    return webhook


def rotate(desk: Desk, webhook_id: str) -> Webhook:
    """Both secrets sign for a day, so that the receiver can change over without a gap."""
    with desk.database.write() as connection:
        webhook, until_s = find(connection, webhook_id), time.time() + OLD_SECRET_S
        webhook = webhook._replace(
            secret=new_secret(), old_secret=webhook.secret, old_until_s=until_s
        )
        webhooks.save(connection, webhook)
    return webhook


def remove(desk: Desk, webhook_id: str) -> None:
    with desk.database.write() as connection:
        webhooks.delete(connection, find(connection, webhook_id).id)


def send_test(desk: Desk, webhook_id: str) -> str:
    """Gives the event's id."""
    with desk.database.write() as connection:
        _require_active(find(connection, webhook_id))
        (event,) = record(connection, [News(TEST, {"webhook": webhook_id}, True)], desk.clock())
        deliveries.queue(connection, [(webhook_id, event.cursor)], time.time())
        webhooks.pause(connection, webhook_id, 0)
    return event.id


def replay(desk: Desk, webhook_id: str, event_id: str | None, since: datetime | None) -> int:
    """Queue one event again, or all since a time, or else those that failed. Gives their number."""
    with desk.database.write() as connection:
        _require_active(webhook := find(connection, webhook_id))
        if event_id:
            if not (cursors := deliveries.of_event(connection, event_id)):
                raise NotFoundError(f"no event that is still kept is {event_id!r}")
        elif since:
            types = matching(webhook.events)
            cursors = deliveries.since(connection, since, types, exercises=webhook.exercises)
        else:
            cursors = deliveries.failed(connection, webhook_id)
        deliveries.queue_again(connection, webhook_id, cursors, time.time())
        webhooks.pause(connection, webhook_id, 0)
    return len(cursors)


def _require_active(webhook: Webhook) -> None:
    if not webhook.active:
        raise ConflictError(f"{webhook.id} is disabled; set its `active` to true first")


def _check_url(desk: Desk, text: str) -> None:
    url, allowed = addresses.parsed(text), desk.settings.webhook_allow
    try:
        addresses.resolved(url, allowed)
    except OSError:
        # A name may have no address just now. It is checked again at every attempt.
        if url.scheme == "http" and not allowed:
            raise FieldError.at("url", addresses.PLAIN_HTTP) from None
