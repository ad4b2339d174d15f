"""One look at the stations that are due for it, in one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime

import numpy as np
import orjson

from app.alerts import rulebook, silence
from app.alerts.documents import Alert, Doubt, Review, Stamp
from app.alerts.evidence import OFFSETS, Evidence
from app.alerts.lifecycle import Moment, advance, ended
from app.alerts.publish import publish
from app.alerts.reviews import Plain, requeue
from app.alerts.rules import Rule
from app.alerts.windows import Windows
from app.core.raindays import DAY
from app.core.screening import WET_MM
from app.core.stations import Station
from app.delivery.events import News, announce
from app.forecasting.compose import next_change
from app.forecasting.desk import Desk, View
from app.forecasting.document import Reviewed
from app.forecasting.issue import STATIONS_AT_ONCE
from app.forecasting.review import rain_flags
from app.inference.prospects import NO_PROSPECT, PROSPECT
from app.store import alerts, forecasts, watches
from app.store.database import Connection
from app.store.watches import Watched

# Keeps a `forecast.issued` event under the 20 kB that Standard Webhooks asks for.
_FORECASTS_AN_EVENT = 100


def due(view: View, watched: Mapping[str, Watched], now: datetime) -> list[Station]:
    """Those that have just reported come first."""
    now_s, due_s = now.timestamp(), {id_: each.due_s for id_, each in watched.items()}
    stations = (station for station in view.register if due_s.get(station.id, 0) <= now_s)
    return sorted(stations, key=lambda station: due_s.get(station.id, 0))


def make_round(desk: Desk, connection: Connection, now: datetime, done: set[str]) -> bool:
    """Of some that are not `done`, which are added to it. Says whether more are due."""
    view, watched = desk.view(connection), watches.load(connection)
    left = [s for s in due(view, watched, now) if s.id not in done or not watched[s.id].due_s]
    if stations := left[:STATIONS_AT_ONCE]:
        _Round(desk, connection, view, stations, now).make(watched)
        done.update(station.id for station in stations)
    return any(station.id not in done for station in left)


class _Round:
    def __init__(
        self, desk: Desk, connection: Connection, view: View, stations: list[Station], now: datetime
    ) -> None:
        self.desk, self.connection, self.view, self.now = desk, connection, view, now
        self.stations, self.ids = stations, [station.id for station in stations]
        self.issued = forecasts.load(connection, self.ids)
        self.current: dict[str, Plain] = {}
        days, ahead = [station.calendar.last_rain_day(now) for station in stations], []
        for station, day in zip(stations, days, strict=True):
            ahead.append(NO_PROSPECT)
            if view.covers(station) and (issued := self.issued.get(station.id)) and issued.prospect:
                forecast = orjson.loads(issued.body)
                # Just after a rollover, the stored forecast is still yesterday's.
                if forecast["days"][0]["date"] == str(day + DAY):
                    self.current[station.id], ahead[-1] = forecast, issued.prospect
        prospects = np.frombuffer(b"".join(ahead), PROSPECT)
        self.evidence = Evidence.load(
            connection, view, stations, np.array(days, "M8[D]"), prospects
        )

    def make(self, watched: Mapping[str, Watched]) -> None:
        connection, now = self.connection, self.now
        settled = {self.ids[row] for row in np.flatnonzero(self.evidence.prospects["may_raise"])}
        none: dict[str, Plain] = {
            s.id: {"days": []} for s in self.stations if not self.view.covers(s)
        }
        requested, decided = requeue(connection, self.current | none, settled, now)

        active = [*map(Alert.model_validate_json, alerts.active(connection, self.ids))]
        changed = list(self._changes(active, decided))
        publish(self.desk, connection, changed, {i: self.issued[i].body for i in self.current}, now)

        before = [watched.get(id_, Watched(id_, 0, 0, "unheard")) for id_ in self.ids]
        after, gauges = self._watched(before, {a.id: a for a in (*active, *changed)}.values())
        asked = [("review.requested", r.model_dump(exclude={"decisions"})) for r in requested]
        news = [*gauges, *asked, *self._revised(before)]
        announce(connection, [News(*each, self.desk.simulated) for each in news], now)
        watches.save(connection, after)

    def _changes(self, active: Sequence[Alert], decided: Sequence[Review]) -> Iterator[Alert]:
        live = {(alert.rule, alert.station): alert for alert in active if not alert.drill}
        decisions: dict[str, dict[date, Reviewed]] = defaultdict(dict)
        for review in decided:
            decisions[review.station][review.date] = review.decisions[-1]
        looks = list(self._looks({station for _, station in live} | decisions.keys()))
        doubts, looked = self._doubts(sorted({self.ids[row] for *_, row in looks})), set()
        for rule, windows, row in looks:
            id_ = self.ids[row]
            stamp = Stamp.model_validate(self.current[id_]) if id_ in self.current else None
            moment = Moment(self.now, stamp, self.desk.simulated, doubts[id_], decisions[id_])
            looked.add((rule.id, id_))
            yield from advance(live.get((rule.id, id_)), rule, self.evidence, windows, row, moment)

        closed = {station.id for station in self.stations if not station.active}
        for alert in (a for a in active if a.drill or (a.rule, a.station) not in looked):
            if alert.expires_at <= self.now:
                yield ended(alert, "expired", "time", self.now)
            elif not alert.drill and alert.station not in closed:  # so its rule no longer applies
                yield ended(alert, "cancelled", "rule", self.now)

    def _looks(self, stirring: set[str]) -> Iterator[tuple[Rule, Windows, int]]:
        """Where a rule fires, or applies to one of these stations."""
        for rule in rulebook.load(self.connection).values():
            applies = rulebook.applies_to(rule)
            rows = [row for row, s in enumerate(self.stations) if s.active and applies(s)]
            if rule.active and rows:
                firing = (windows := Windows.of(rule, self.evidence)).firing_rows()
                yield from (
                    (rule, windows, r) for r in rows if r in firing or self.ids[r] in stirring
                )

    def _doubts(self, ids: Sequence[str]) -> dict[str, list[Doubt]]:
        days, doubts = self.evidence.day, defaultdict(list)
        first, last = (days.min() + OFFSETS[0]).item(), days.max().item() + DAY
        for flag in rain_flags(self.connection, self.view, ids, first, last):
            if flag.status == "open" and flag.value >= WET_MM:
                doubts[flag.station].append(Doubt.model_validate(flag._asdict()))
        return doubts

    def _watched(
        self, before: Sequence[Watched], latest: Iterable[Alert]
    ) -> tuple[list[Watched], list[tuple[str, object]]]:
        """Each station's new state, and the events of gauges that fell silent or resumed."""
        expiries, after, news = defaultdict(list), [], list[tuple[str, object]]()
        for alert in latest:
            if alert.status == "active":
                expiries[alert.station].append(alert.expires_at)
        for row, (station, was) in enumerate(zip(self.stations, before, strict=True)):
            gauge, facts = silence.listen(self.desk, was.gauge, self.evidence, row, self.now)
            if kind := silence.EVENTS.get((was.gauge, gauge)):
                news.append((kind, facts))
            by_clock = next_change(station.calendar, self.desk.stale_after, self.now)
            due_s = min([by_clock, *expiries[station.id]]).timestamp()
            revision = self.issued[station.id].status.revision if station.id in self.issued else 0
            after.append(Watched(station.id, due_s, revision, gauge))
        return after, news

    def _revised(self, before: Sequence[Watched]) -> Iterator[tuple[str, object]]:
        revised = [
            {name: forecast[name] for name in ("station", *Stamp.model_fields)}
            for was in before
            if (forecast := self.current.get(was.station_id))
            and forecast["revision"] != was.revision
        ]
        for start in range(0, len(revised), _FORECASTS_AN_EVENT):
            yield "forecast.issued", {"forecasts": revised[start : start + _FORECASTS_AN_EVENT]}
