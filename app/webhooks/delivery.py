"""The delivery worker. It claims each delivery for a while, so a crash only delays it."""

import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import UTC, datetime
from http import HTTPStatus

from anyio.from_thread import BlockingPortal, start_blocking_portal

from app.platform.database import Connection
from app.platform.ticker import Ticker
from app.runtime import Runtime
from app.webhooks import delivery_queries, queries
from app.webhooks.delivery_queries import Delivery, Outgoing, Status
from app.webhooks.events import URGENT
from app.webhooks.queries import Webhook
from app.webhooks.sending import TIMEOUT_S, Attempt, Sender

CLAIM_S = TIMEOUT_S + 5
AT_ONCE = 8  # to each receiver, from each worker

# Between attempts; the last repeats.
WAITS_S = (3, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400)
GIVE_UP_S = 3 * 24 * 3600
LOGGED_ATTEMPTS = 30

# Once a heartbeat gets through, no warning waits longer than this.
_RECOVERY_S = 60


class DeliveryWorker:
    _portal: BlockingPortal

    def __init__(self, runtime: Runtime) -> None:
        self.ticker = Ticker("deliver events", self._step)
        self._database, self._sender = runtime.database, Sender(runtime.settings.webhook_allow)
        self._under_way: dict[Future[Attempt], Outgoing] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        with start_blocking_portal() as self._portal:
            try:
                with self.ticker.running():
                    yield
            finally:
                self._portal.call(self._portal.stop, True)  # their claims will run out

    def _step(self) -> None:
        finished = [request for request in self._under_way if request.done()]
        busy = Counter(
            p.delivery.webhook_id for f, p in self._under_way.items() if f not in finished
        )
        with self._database.read() as connection:
            waiting = [
                w for w in delivery_queries.waiting(connection, time.time()) if busy[w] < AT_ONCE
            ]
        if not finished and not waiting:
            return
        with self._database.write() as connection:
            _settle(
                connection, [(self._under_way[request], request.result()) for request in finished]
            )
            claimed = _claim(connection, {id_: AT_ONCE - busy[id_] for id_ in waiting})
        for request in finished:
            del self._under_way[request]
        for webhook, outgoing in claimed:
            request = self._portal.start_task_soon(self._sender.send, webhook, outgoing)
            self._under_way[request] = outgoing
            request.add_done_callback(lambda _: self.ticker.wake())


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


def _settle(connection: Connection, finished: Sequence[tuple[Outgoing, Attempt]]) -> None:
    now_s = time.time()
    delivery_queries.update(
        connection, [settled(p.delivery, attempt, now_s) for p, attempt in finished]
    )
    for outgoing, attempt in finished:
        id_ = outgoing.delivery.webhook_id
        if attempt.status_code == HTTPStatus.GONE:
            queries.disable(connection, id_)
        elif attempt.succeeded and outgoing.type == "heartbeat":
            queries.pause(connection, id_, 0)
            delivery_queries.hasten(connection, id_, URGENT, now_s + _RECOVERY_S, now_s)
        elif wait_s := _pause_s(attempt):
            queries.pause(connection, id_, now_s + wait_s)


def _pause_s(attempt: Attempt) -> float:
    """Return how long the receiver has asked to be left alone. That holds for all its events."""
    asked_s = min(max(attempt.retry_after_s, 0), WAITS_S[-1])
    if attempt.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        return asked_s or WAITS_S[0]
    return asked_s if attempt.status_code == HTTPStatus.SERVICE_UNAVAILABLE else 0


def _claim(connection: Connection, room: dict[str, int]) -> list[tuple[Webhook, Outgoing]]:
    now_s = time.time()
    claimed = [
        (webhook, outgoing)
        for webhook in (queries.load(connection).values() if room else ())
        if webhook.active and webhook.id in room
        for outgoing in delivery_queries.due(
            connection, webhook.id, now_s, URGENT, room[webhook.id]
        )
    ]
    delivery_queries.update(
        connection, [p.delivery._replace(due_s=now_s + CLAIM_S) for _, p in claimed]
    )
    return claimed
