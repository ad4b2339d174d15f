"""Emptying the outbox. A worker claims a delivery for a while, so a crash only delays it."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus

from anyio.from_thread import BlockingPortal, start_blocking_portal

from app.delivery.events import URGENT
from app.delivery.sending import TIMEOUT_S, Attempt, Sender
from app.forecasting.desk import Desk
from app.forecasting.ticker import Ticker
from app.store import deliveries, webhooks
from app.store.database import Connection
from app.store.deliveries import Delivery, Parcel, Status
from app.store.webhooks import Webhook

CLAIM_S = TIMEOUT_S + 5
AT_ONCE = 8  # to each receiver, from each worker

# Between attempts; the last repeats.
WAITS_S = (3, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400)
GIVE_UP_S = 3 * 24 * 3600
LOGGED_ATTEMPTS = 30

# Once a heartbeat gets through, no warning waits longer than this.
_RECOVERY_S = 60


class Courier:
    _portal: BlockingPortal

    def __init__(self, desk: Desk) -> None:
        self.ticker = Ticker("deliver events", self._step)
        self._database, self._sender = desk.database, Sender(desk.settings.webhook_allow)
        self._flights: dict[Future[Attempt], Parcel] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        with start_blocking_portal() as self._portal:
            try:
                with self.ticker.running():
                    yield
            finally:
                self._portal.call(self._portal.stop, True)  # their claims will run out

    def _step(self) -> None:
        landed = [flight for flight in self._flights if flight.done()]
        busy = Counter(p.delivery.webhook_id for f, p in self._flights.items() if f not in landed)
        with self._database.read() as connection:
            waiting = [w for w in deliveries.waiting(connection, time.time()) if busy[w] < AT_ONCE]
        if not landed and not waiting:
            return
        with self._database.write() as connection:
            _settle(connection, [(self._flights[flight], flight.result()) for flight in landed])
            claimed = _claim(connection, {id_: AT_ONCE - busy[id_] for id_ in waiting})
        for flight in landed:
            del self._flights[flight]
        for webhook, parcel in claimed:
            flight = self._portal.start_task_soon(self._sender.send, webhook, parcel)
            self._flights[flight] = parcel
            flight.add_done_callback(lambda _: self.ticker.wake())


def settled(delivery: Delivery, attempt: Attempt, now_s: float) -> Delivery:
    entry = {
        "at": datetime.fromtimestamp(attempt.at_s, UTC).isoformat(timespec="milliseconds"),
        "seconds": round(attempt.seconds, 3),
        "status_code": attempt.status_code,
        "error": attempt.error,
    }
    given_up = attempt.status_code == HTTPStatus.GONE or now_s - delivery.queued_s > GIVE_UP_S
    status: Status = "delivered" if attempt.succeeded else "failed" if given_up else "pending"
    wait_s = WAITS_S[min(delivery.tries, len(WAITS_S) - 1)] * random.uniform(0.8, 1.2)
    wait_s = max(wait_s, min(attempt.retry_after_s, WAITS_S[-1]))
    return delivery._replace(
        status=status,
        due_s=now_s + wait_s if status == "pending" else None,
        tries=delivery.tries + 1,
        attempts=[*delivery.attempts, entry][-LOGGED_ATTEMPTS:],
    )


def _settle(connection: Connection, landed: Sequence[tuple[Parcel, Attempt]]) -> None:
    now_s = time.time()
    deliveries.update(connection, [settled(p.delivery, attempt, now_s) for p, attempt in landed])
    for parcel, attempt in landed:
        id_ = parcel.delivery.webhook_id
        if attempt.status_code == HTTPStatus.GONE:
            webhooks.disable(connection, id_)
        elif attempt.succeeded and parcel.type == "heartbeat":
            webhooks.pause(connection, id_, 0)
            deliveries.hasten(connection, id_, URGENT, now_s + _RECOVERY_S, now_s)
        elif wait_s := _pause_s(attempt):
            webhooks.pause(connection, id_, now_s + wait_s)


def _pause_s(attempt: Attempt) -> float:
    """Return how long the receiver has asked to be left alone. That holds for all its events."""
    asked_s = min(max(attempt.retry_after_s, 0), WAITS_S[-1])
    if attempt.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        return asked_s or WAITS_S[0]
    return asked_s if attempt.status_code == HTTPStatus.SERVICE_UNAVAILABLE else 0


def _claim(connection: Connection, room: dict[str, int]) -> list[tuple[Webhook, Parcel]]:
    now_s = time.time()
    claimed = [
        (webhook, parcel)
        for webhook in (webhooks.load(connection).values() if room else ())
        if webhook.active and webhook.id in room
        for parcel in deliveries.due(connection, webhook.id, now_s, URGENT, room[webhook.id])
    ]
    deliveries.update(connection, [p.delivery._replace(due_s=now_s + CLAIM_S) for _, p in claimed])
    return claimed
