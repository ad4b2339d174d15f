"""One look at the stations that are due for it, in one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import chain

import numpy as np
import orjson

from app.alerts import rulebook, silence
from app.alerts.documents import Alert, Doubt, Review, Stamp
from app.alerts.evidence import OFFSETS, Evidence
from app.alerts.leaning import RecentRain
from app.alerts.lifecycle import SETTLING, Moment, advance, with_status
from app.alerts.publish import publish
from app.alerts.reviews import Plain, requeue
from app.alerts.rules import Rule
from app.alerts.windows import Windows
from app.core.raindays import DAY
from app.core.screening import WET_MM
from app.core.stations import Station
from app.core.variables import RAIN
from app.delivery.events import News, announce
from app.forecasting.checking import rain_flags
from app.forecasting.compose import next_change
from app.forecasting.desk import Desk, View
from app.forecasting.document import Reviewed
from app.forecasting.issue import STATIONS_AT_ONCE, issue
from app.inference.prospects import NO_PROSPECT, PROSPECT
from app.store import alerts, forecasts, watches
from app.store.database import Connection
from app.store.watches import Watched

# Keeps a `forecast.issued` event under the 20 kB that Standard Webhooks asks for.
_FORECASTS_AN_EVENT = 100

_Look = tuple[Rule, Windows, int]  # a rule at a row of the evidence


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
        # An outdated forecast may stand on a report that has been taken back since.
        if outdated := [s.id for s in stations if view.covers(s) and self._is_outdated(s.id)]:
            renewed = issue(desk, connection, view, view.live.read(connection, now), outdated, now)
            self.issued |= {each.station_id: each for each in renewed}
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

    def _is_outdated(self, station_id: str) -> bool:
        return station_id in self.issued and self.issued[station_id].status.outdated

    def make(self, watched: Mapping[str, Watched]) -> None:
        connection, now = self.connection, self.now
        settled = {self.ids[row] for row in np.flatnonzero(self.evidence.prospects["may_raise"])}
        none: dict[str, Plain] = {
            s.id: {"days": []} for s in self.stations if not self.view.covers(s)
        }
        requested, decided = requeue(connection, self.current | none, settled, now)

        active = [*map(Alert.model_validate_json, alerts.active(connection, self.ids))]
        changed = list(self._changes(active, decided))
        # What receivers last heard of an alert is unknown after a restore, so it is said again.
        restored, told = self.view.token.restore_number, {alert.id for alert in changed}
        unheard = (a for a in active if a.sequence == restored and a.id not in told)
        changed += [with_status(alert, "active", "restore", now) for alert in unheard]
        bodies = {id_: self.issued[id_].body for id_ in self.current}
        publish(connection, changed, bodies, self.view.register, self.desk.settings, now)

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
        looked = {(rule.id, self.ids[row]) for rule, _, row in looks}
        for (rule, windows, row), moment in zip(looks, self._moments(looks, live), strict=True):
            alert, decided_days = live.get((rule.id, self.ids[row])), decisions[self.ids[row]]
            with_decisions = replace(moment, decisions=decided_days)
            yield from advance(alert, rule, self.evidence, windows, row, with_decisions)

        closed = {station.id for station in self.stations if not station.active}
        for alert in (a for a in active if a.drill or (a.rule, a.station) not in looked):
            if alert.expires_at <= self.now:
                yield with_status(alert, "expired", "time", self.now)
            elif not alert.drill and alert.station not in closed:  # so its rule no longer applies
                yield with_status(alert, "cancelled", "rule", self.now)

    def _moments(
        self, looks: Sequence[_Look], live: Mapping[tuple[str, str], Alert]
    ) -> Iterator[Moment]:
        """Yield what each look comes with: its forecast, the heavy rain near it, and doubts."""
        recent = RecentRain(self.desk, self.connection, self.view, self.now)
        rows = {self.ids[row]: row for *_, row in looks}
        heavy = {i: recent.heavy_near(i, self.evidence.day[row].item()) for i, row in rows.items()}
        doubts = self._doubts(
            sorted({*rows, *(r.station for near in heavy.values() for r in near)})
        )
        doubts_near = {
            id_: [d for r in near for d in doubts[r.station] if (d.date, d.field) == (r.date, RAIN)]
            for id_, near in heavy.items()
        }
        undoubted, without_doubts = self.evidence, {}
        if leaning := {id_: row for id_, row in rows.items() if doubts_near[id_]}:
            undoubted = recent.evidence_without(chain(*doubts_near.values()), undoubted, leaning)
        for rule, _, row in looks:
            id_, alert = self.ids[row], live.get((rule.id, self.ids[row]))
            if id_ in leaning and rule.id not in without_doubts:
                without_doubts[rule.id] = Windows.of(rule, undoubted).firing_rows()
            yield Moment(
                self.now,
                Stamp.model_validate(self.current[id_]) if id_ in self.current else None,
                self.desk.simulated,
                doubts[id_],
                heavy_near=heavy[id_],
                taken_back=[*filter(recent.is_taken_back, alert.leans_on if alert else ())],
                decisive=[] if row in without_doubts.get(rule.id, ()) else doubts_near[id_],
            )

    def _looks(self, stirring: set[str]) -> Iterator[_Look]:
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
        for flag in sorted(rain_flags(self.connection, self.view, ids, first, last)):
            # A contradiction only says that there may have been more rain.
            if flag.status == "open" and flag.value >= WET_MM and flag.check != "contradiction":
                doubts[flag.station].append(Doubt.model_validate(flag._asdict()))
        return doubts

    def _watched(
        self, before: Sequence[Watched], latest: Iterable[Alert]
    ) -> tuple[list[Watched], list[tuple[str, object]]]:
        """Each station's new state, and the events of gauges that fell silent or resumed."""
        expiries: dict[str, list[datetime]] = defaultdict(list)
        after, news = [], list[tuple[str, object]]()
        for alert in latest:
            if alert.status == "active":
                settled_at = alert.updated_at + SETTLING
                expiries[alert.station] += [
                    alert.expires_at,
                    *[settled_at] * (settled_at > self.now),
                ]
        for row, (station, was) in enumerate(zip(self.stations, before, strict=True)):
            gauge, facts = silence.listen(self.desk, was.gauge, self.evidence, row, self.now)
            if gauge == "unheard" and not silence.is_expected(self.connection, self.view, station):
                gauge = "new"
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
