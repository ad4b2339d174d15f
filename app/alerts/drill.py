"""Sending a past storm's alerts again, as an exercise. The record and real alerts are untouched."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta

import numpy as np

from app.alerts import past, rulebook
from app.alerts.lifecycle import with_status
from app.alerts.publish import publish
from app.alerts.schemas import Alert
from app.alerts.windows import Windows
from app.errors import InvalidError
from app.platform import job_queue
from app.platform.job_queue import Kind
from app.runtime import Runtime
from app.science.stations import Station

MAX_DAYS = 31
MAX_PAUSE_S = 60

# Longer than any drill. If one is killed, the service expires its alerts after this.
LIFE = timedelta(hours=2)


def script(
    runtime: Runtime, stations: Sequence[Station], first: date, last: date
) -> list[list[Alert]]:
    """Return the messages that the active rules would have sent, by morning and evening issue."""
    if (last - first).days >= MAX_DAYS:
        raise InvalidError(f"a drill may cover {MAX_DAYS} days")
    with runtime.database.read() as connection:
        view, rules = (
            runtime.view(connection),
            [r for r in rulebook.load(connection).values() if r.active],
        )
    live: dict[str, dict[str, Alert]] = defaultdict(dict)
    steps, watched = [], sorted({id_ for rule in rules for id_ in rule.areas or ()})
    areas = past.areas_at(runtime, watched, stations)
    for days in past.recorded_days(runtime, stations, first, last):
        of_stations = past.stretch(runtime, view, stations, days, rules)
        of_areas = past.area_stretch(runtime, view, areas, days, rules) if areas else None
        by_step: dict[int, list[Alert]] = defaultdict(list)
        for rule in rules:
            if not (stretch := of_areas if rule.areas else of_stations):
                continue
            applies = (
                [a.id in rule.areas for a in areas]
                if rule.areas
                else [*map(rulebook.applies_to(rule), stations)]
            )
            rows = np.resize(applies, len(stretch.evidence.day))
            windows = Windows.of(rule, stretch.evidence)
            for row, sent in stretch.follow(rule, windows, rows, live[rule.id]):
                by_step[stretch.step(row)] += sent
        steps += [by_step[step] for step in sorted(by_step) if by_step[step]]
    return steps


class Drill:
    """An exercise that publishes past alerts again, and expires them when it ends.

    Windows keep their past dates. Alerts get today's times, or receivers would drop them.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.id, self._runtime = f"drill-{secrets.token_hex(4)}", runtime
        self._sent: dict[str, Alert] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            yield
        finally:
            active = (alert for alert in self._sent.values() if alert.status == "active")
            self.send(
                [with_status(alert, "expired", "time", self._runtime.clock()) for alert in active]
            )

    def send(self, messages: Sequence[Alert]) -> list[Alert]:
        with self._runtime.database.write() as connection:
            now, sent = self._runtime.clock(), []
            for alert in messages:
                stamped = now.replace(microsecond=0).astimezone(alert.updated_at.tzinfo)
                began = self._sent[alert.id].issued_at if alert.id in self._sent else stamped
                until = stamped if alert.status == "expired" else stamped + LIFE
                times = {"issued_at": began, "updated_at": stamped, "expires_at": until}
                sent.append(alert.model_copy(update=times | {"drill": self.id}))
            register = self._runtime.view(connection).register
            publish(connection, sent, {}, register, self._runtime.settings, now)
            job_queue.ask(connection, Kind.ALERTS, sorted({a.station for a in sent if a.station}))
            job_queue.ask(connection, Kind.AREAS)
        self._sent |= {alert.id: alert for alert in sent}
        return sent
