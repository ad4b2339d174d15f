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

webhook = Webhook(os.environ["WEBHOOK_SECRET"])
sequences: dict[str, int] = {}  # a real backend keeps these in its database


def act_on(event: dict[str, Any]) -> None:
    data = event["data"]
    if not event["type"].startswith("alert."):
        print(event["type"], data.get("station", ""))
    # Events can come twice, and out of order.
    elif data["sequence"] > sequences.get(data["id"], 0):
        sequences[data["id"]] = data["sequence"]
        unexpired = datetime.fromisoformat(data["expires_at"]) > datetime.now(UTC)
        action = "WARN" if data["status"] == "active" and unexpired else "END"
        print("PRACTISE" if event["exercise"] else action, data["level"], data["headline"])


class Backend(HTTPServer):
    heard_s = time.monotonic()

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
            event = webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        self.server.heard_s = time.monotonic()
        act_on(event)
        self.send_response(204)  # only now, so that a crash above earns a retry
        self.end_headers()


if __name__ == "__main__":
    Backend(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
