"""Logs as one JSON object a line."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip().encode(errors="replace").decode(),
            "process": record.process,
            "request_id": request_id.get(),
            "traceback": self.formatException(record.exc_info) if record.exc_info else None,
        } | getattr(record, "facts", {})
        return orjson.dumps({name: v for name, v in entry.items() if v is not None}).decode()


def configuration(*, every_request: bool) -> dict[str, Any]:
    """Return a `dictConfig`. Other libraries log only faults: httpx would log webhooks' URLs."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonLines}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "uvicorn.error": {"level": "INFO"},
            "brishti": {"level": "DEBUG" if every_request else "INFO"},
        },
    }
