"""Checking stations for alerts and reviews. It is worked out with no lock held, and then stored."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import NamedTuple

import numpy as np
import orjson

from app.alerts import rulebook, silence
from app.alerts.documents import Alert, Doubt, Review, Stamp
from app.alerts.evidence import OFFSETS, Evidence
from app.alerts.leaning import RecentRain
from app.alerts.lifecycle import SETTLING, Moment, advance, with_status
from app.alerts.publish import publish
from app.alerts.reviews import Plain, requeue, save_reviews
from app.alerts.rules import Rule
from app.alerts.windows import Windows
from app.core.errors import UnavailableError
from app.core.raindays import DAY
from app.core.screening import WET_MM
from app.core.variables import RAIN
from app.delivery.events import News, announce
from app.forecasting.checking import rain_flags
from app.forecasting.compose import next_change
from app.forecasting.desk import Desk
from app.forecasting.document import Reviewed
from app.forecasting.issue import Inputs, issue
from app.inference.prospects import NO_PROSPECT, PROSPECT
from app.store import alerts, forecasts, jobs, reviews, setup, watches
from app.store.database import Connection
from app.store.forecasts import Issued
from app.store.jobs import Kind, Lease
from app.store.watches import Watched

# Keeps a `forecast.issued` event under the 20 kB that Standard Webhooks asks for.
_FORECASTS_AN_EVENT = 100

_Look = tuple[Rule, Windows, int]  # a rule at a row of the evidence


log = logging.getLogger("brishti")


def run_alert_jobs(desk: Desk, lease: Lease) -> None:
    ids = lease.station_ids
    with desk.database.read() as connection:
        # Before the inputs, so that no forecast stands on a report that they lack.
        issued = forecasts.load(connection, ids)
        inputs = Inputs.read(desk, connection, ids)
        due = jobs.due_among(connection, Kind.FORECAST, ids, inputs.now.timestamp())
    doubtful = (id_ for id_, f in issued.items() if f.status.inputs < inputs.snapshot.lowered_at)
    if outdated := list({*due, *doubtful}):
        try:
            issued |= issue(desk, outdated, inputs)
        except UnavailableError:
            raise
        except Exception:  # rain that has fallen must alert even while the models fail
            log.exception("Cannot issue forecasts for alerts")
            issued = {id_: forecast for id_, forecast in issued.items() if id_ not in outdated}
    with desk.database.read() as connection:
        evaluation = _Evaluation(desk, connection, inputs, ids, issued)
        result = evaluation.result()
    with desk.database.write() as connection:
        same_store = setup.tokens(connection).restore_number == inputs.view.restore_number
        # Otherwise the jobs stay due, and are run again.
        if jobs.release(connection, lease) and same_store and evaluation.still_holds(connection):
            _store(desk, connection, inputs, result)


class _Result(NamedTuple):
    alerts: list[Alert]
    forecasts: dict[str, bytes]
    reviews: list[Review]
    news: list[News]
    watched: list[Watched]
    next_due_s: dict[str, float]
    seen: int  # the last change to the store that it took in


def _store(desk: Desk, connection: Connection, inputs: Inputs, result: _Result) -> None:
    register, now = inputs.view.register, inputs.now
    save_reviews(connection, result.reviews)
    publish(connection, result.alerts, result.forecasts, register, desk.settings, now)
    announce(connection, result.news, now)
    watches.save(connection, result.watched)
    jobs.finish(connection, Kind.ALERTS, result.next_due_s, result.seen, now.timestamp())
    setup.count_change(connection)


class _Evaluation:
    """The rules and the review queue, applied to some stations at one moment."""

    def __init__(
        self,
        desk: Desk,
        connection: Connection,
        inputs: Inputs,
        ids: list[str],
        issued: Mapping[str, Issued],
    ) -> None:
        self.desk, self.connection, self.inputs = desk, connection, inputs
        self.view, self.now, self.issued = inputs.view, inputs.now, issued
        self.ids, self.stations = ids, [*map(self.view.register.find, ids)]
        self.held_reviews = self._reviews(connection)
        self.current: dict[str, Plain] = {}
        days, ahead = [station.calendar.last_rain_day(self.now) for station in self.stations], []
        for station, day in zip(self.stations, days, strict=True):
            ahead.append(NO_PROSPECT)
            if self.view.covers(station) and (its := issued.get(station.id)):
                forecast = orjson.loads(its.body)
                # Just after a rollover, the stored forecast is still yesterday's.
                if forecast["days"][0]["date"] == str(day + DAY):
                    self.current[station.id], ahead[-1] = forecast, its.prospect
        prospects, last_days = np.frombuffer(b"".join(ahead), PROSPECT), np.array(days, "M8[D]")
        self.evidence = Evidence.load(connection, self.view, self.stations, last_days, prospects)

    def still_holds(self, connection: Connection) -> bool:
        """Say whether no reviewer has decided on these stations meanwhile."""
        return self._reviews(connection) == self.held_reviews

    def result(self) -> _Result:
        connection, now = self.connection, self.now
        settled = {self.ids[row] for row in np.flatnonzero(self.evidence.prospects["may_raise"])}
        none: dict[str, Plain] = {
            s.id: {"days": []} for s in self.stations if not self.view.covers(s)
        }
        known = self.current | none
        queue = requeue(
            [r for r in self.held_reviews if r.station_id in known], known, settled, now
        )

        active = [*map(Alert.model_validate_json, alerts.active(connection, self.ids))]
        changed = list(self._changes(active, queue.decided))
        # What receivers last heard of an alert is unknown after a restore, so it is said again.
        restored, told = self.view.restore_number, {alert.id for alert in changed}
        unheard = (a for a in active if a.sequence == restored and a.id not in told)
        changed += [with_status(alert, "active", "restore", now) for alert in unheard]

        watched = watches.load(connection, self.ids)
        before = [watched.get(id_, Watched(id_, 0, "unheard")) for id_ in self.ids]
        after, gauges = self._watched(before)
        asked = [("review.requested", r.model_dump(exclude={"decisions"})) for r in queue.requested]
        return _Result(
            changed,
            {id_: self.issued[id_].body for id_ in self.current},
            queue.changed,
            [
                News(*each, self.desk.simulated)
                for each in (*gauges, *asked, *self._revised(before))
            ],
            [each for each in after if each != watched.get(each.station_id)],
            self._next_due_s({alert.id: alert for alert in (*active, *changed)}.values()),
            self.inputs.change,
        )

    def _reviews(self, connection: Connection) -> list[reviews.Stored]:
        return sorted(reviews.unfinished(connection, self.ids, self.now.date() - DAY))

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
        if not looks:
            return
        recent = RecentRain(
            self.desk, self.connection, self.view, self.now, self.inputs.snapshot.reports
        )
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

    def _watched(self, before: Sequence[Watched]) -> tuple[list[Watched], list[tuple[str, object]]]:
        """Return each station's new state, and the events of gauges that fell silent or resumed."""
        after, news = [], list[tuple[str, object]]()
        for row, was in enumerate(before):
            gauge, facts = silence.listen(self.desk, was.gauge, self.evidence, row, self.now)
            if kind := silence.EVENTS.get((was.gauge, gauge)):
                news.append((kind, facts))
            issued = self.issued.get(was.station_id)
            after.append(Watched(was.station_id, issued.status.revision if issued else 0, gauge))
        unheard = [each.station_id for each in after if each.gauge == "unheard"]
        new = silence.never_reported(self.connection, self.view, unheard)
        return [w._replace(gauge="new") if w.station_id in new else w for w in after], news

    def _next_due_s(self, latest: Iterable[Alert]) -> dict[str, float]:
        """Return when the clock alone next calls for a check of each station."""
        calendars = {station.calendar for station in self.stations}
        by_clock = {c: next_change(c, self.desk.stale_after, self.now) for c in calendars}
        due = {station.id: by_clock[station.calendar] for station in self.stations}
        for alert in (alert for alert in latest if alert.status == "active"):
            settled_at = alert.updated_at + SETTLING
            moments = alert.expires_at, *[settled_at] * (settled_at > self.now)
            due[alert.station] = min(due[alert.station], *moments)
        return {id_: moment.timestamp() for id_, moment in due.items()}

    def _revised(self, before: Sequence[Watched]) -> Iterator[tuple[str, object]]:
        revised = [
            {name: forecast[name] for name in ("station", *Stamp.model_fields)}
            for was in before
            if (forecast := self.current.get(was.station_id))
            and forecast["revision"] != was.revision
        ]
        for start in range(0, len(revised), _FORECASTS_AN_EVENT):
            yield "forecast.issued", {"forecasts": revised[start : start + _FORECASTS_AN_EVENT]}
