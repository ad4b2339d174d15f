"""Telling receivers that observations which they may have read have changed."""

from collections.abc import Mapping, Sequence
from datetime import date

from app.platform.database import Connection
from app.runtime import Runtime
from app.webhooks.events import NewEvent, announce

_STATIONS_AN_EVENT = 100  # keeps it under the 20 kB that Standard Webhooks asks for


def announce_corrections(
    runtime: Runtime, connection: Connection, spans: Mapping[str, Sequence[date]]
) -> None:
    """`spans` has each station's first and last day that may have changed."""
    listed = [{"station": id_, "from": its[0], "to": its[-1]} for id_, its in sorted(spans.items())]
    parts = (listed[n : n + _STATIONS_AN_EVENT] for n in range(0, len(listed), _STATIONS_AN_EVENT))
    news = [NewEvent("observation.corrected", {"corrections": p}, runtime.simulated) for p in parts]
    announce(connection, news, runtime.clock())
