"""A webhook receiver on loopback, which answers as it is told."""

import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

Answer = tuple[int, dict[str, str]]


class Call(NamedTuple):
    at_s: float
    headers: dict[str, str]
    body: bytes

    @property
    def event(self) -> Any:
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[Call], Answer]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.url = answer, f"http://127.0.0.1:{self.server_port}/hook"
        self.calls: list[Call] = []
        self.accepted: list[Call] = []

    def events(self, kind: str = "") -> list[Any]:
        return [call.event for call in [*self.accepted] if call.event["type"].startswith(kind)]


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body = self.rfile.read(length := int(self.headers["content-length"]))
        if len(body) < length:  # its sender was killed
            return
        call = Call(time.time(), {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.calls.append(call)
        status, headers = self.server.answer(call)
        if status < 300:
            self.server.accepted.append(call)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def receiving(
    answer: Callable[[Call], Answer] = lambda _: (204, {}), tls: ssl.SSLContext | None = None
) -> Iterator[Receiver]:
    with Receiver(answer) as receiver:
        if tls:
            receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
        threading.Thread(target=receiver.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
