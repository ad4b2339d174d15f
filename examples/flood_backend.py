"""The receiving end of a webhook: it verifies each event, and acts on each message once.

pip install standardwebhooks
WEBHOOK_SECRET=whsec_... python flood_backend.py 9000
"""

import os
import sys
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

QUIET_S = 15 * 60  # three heartbeats


class Alerts:
    """The last word on each alert. A real backend keeps this in its database."""

    def __init__(self) -> None:
        self.latest: dict[str, dict[str, Any]] = {}  # events, by alert
        self.restore_cursor = 0

    def take(self, event: dict[str, Any]) -> None:
        data = event["data"]
        if event["type"].startswith("alert."):
            # Events can come twice, and out of order.
            last = self.latest.get(data["id"])
            is_new = last is None or data["sequence"] > last["data"]["sequence"]
            if is_new and event["cursor"] > self.restore_cursor:
                self.latest[data["id"]] = event
                act_on(event, data["status"] == "active")
            return
        print(event["type"], data.get("station", ""))
        if event["type"] == "heartbeat":
            # A restored service says again each alert that it holds, and may have lost the rest.
            self.restore_cursor = max(self.restore_cursor, data["restore_cursor"])
            for id_, last in list(self.latest.items()):
                if last["cursor"] <= self.restore_cursor and last["data"]["status"] == "active":
                    act_on(self.latest.pop(id_), active=False)


def act_on(event: dict[str, Any], active: bool) -> None:
    alert = event["data"]
    unexpired = datetime.fromisoformat(alert["expires_at"]) > datetime.now(UTC)
    action = "WARN" if active and unexpired else "END"
    print("PRACTISE" if event["exercise"] else action, alert["level"], alert["headline"])


class Backend(HTTPServer):
    def __init__(self, port: int, secret: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.webhook, self.alerts, self.heard_s = Webhook(secret), Alerts(), time.monotonic()

    def service_actions(self) -> None:
        if time.monotonic() - self.heard_s > QUIET_S:
            print("NO HEARTBEAT: the link is down, so the weather is unknown")
            self.heard_s = time.monotonic()


class Handler(BaseHTTPRequestHandler):
    server: Backend
    timeout = 10

    def do_POST(self) -> None:
        body = self.rfile.read(min(int(self.headers.get("content-length", 0)), 100_000))
        try:
            event = self.server.webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        self.server.heard_s = time.monotonic()
        self.server.alerts.take(event)
        self.send_response(204)  # only now, so that a crash above earns a retry
        self.end_headers()


if __name__ == "__main__":
    Backend(int(sys.argv[1]), os.environ["WEBHOOK_SECRET"]).serve_forever()
