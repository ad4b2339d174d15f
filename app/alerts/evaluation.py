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

from app.alerts import check_queries, queries, rulebook, silence
from app.alerts.check_queries import LastCheck
from app.alerts.evidence import Evidence
from app.alerts.lifecycle import Moment, advance, next_check, unheard, with_status
from app.alerts.nearby_rain import RecentRain, open_doubts
from app.alerts.publish import publish
from app.alerts.rules import Rule
from app.alerts.schemas import Alert
from app.alerts.windows import Windows
from app.errors import UnavailableError
from app.forecasts import queries as forecast_queries
from app.forecasts.compose import next_change
from app.forecasts.issue import Inputs, issue
from app.forecasts.queries import Issued
from app.forecasts.schemas import Reviewed, Stamp
from app.models.exceedance import CURVES, NO_CURVES
from app.platform import job_queue, state
from app.platform.database import Connection
from app.platform.job_queue import Kind, Lease
from app.reviews import queries as review_queries
from app.reviews.queue import Plain, requeue, save_reviews
from app.reviews.schemas import Review
from app.runtime import Runtime
from app.science.raindays import DAY
from app.science.variables import RAIN
from app.webhooks.events import NewEvent, announce

# Keeps a `forecast.issued` event under the 20 kB that Standard Webhooks asks for.
_FORECASTS_AN_EVENT = 100

_Look = tuple[Rule, Windows, int]  # a rule at a row of the evidence


log = logging.getLogger("brishti")


def run_alert_jobs(runtime: Runtime, lease: Lease) -> None:
    ids = lease.station_ids
    with runtime.database.read() as connection:
        # Before the inputs, so that no forecast stands on a report that they lack.
        issued = forecast_queries.load(connection, ids)
        inputs = Inputs.read(runtime, connection, ids)
        due = job_queue.due_among(connection, Kind.FORECAST, ids, inputs.now.timestamp())
    doubtful = (id_ for id_, f in issued.items() if f.status.inputs < inputs.snapshot.lowered_at)
    if outdated := list({*due, *doubtful}):
        try:
            issued |= issue(runtime, outdated, inputs)
        except UnavailableError:
            raise
        except Exception:  # rain that has fallen must alert even while the models fail
            log.exception("Cannot issue forecasts for alerts")
            issued = {id_: forecast for id_, forecast in issued.items() if id_ not in outdated}
    with runtime.database.read() as connection:
        evaluation = _Evaluation(runtime, connection, inputs, ids, issued)
        result = evaluation.result()
    with runtime.database.write() as connection:
        same_store = state.tokens(connection).restore_number == inputs.view.restore_number
        # Otherwise the jobs stay due, and are run again.
        if (
            job_queue.release(connection, lease)
            and same_store
            and evaluation.still_holds(connection)
        ):
            _store(runtime, connection, inputs, result)


class _Result(NamedTuple):
    alerts: list[Alert]
    forecasts: dict[str, bytes]
    reviews: list[Review]
    news: list[NewEvent]
    last_checks: list[LastCheck]
    next_due_s: dict[str, float]
    seen: int  # the last change to the store that it took in


def _store(runtime: Runtime, connection: Connection, inputs: Inputs, result: _Result) -> None:
    register, now = inputs.view.register, inputs.now
    save_reviews(connection, result.reviews)
    publish(connection, result.alerts, result.forecasts, register, runtime.settings, now)
    announce(connection, result.news, now)
    check_queries.save(connection, result.last_checks)
    job_queue.finish(connection, Kind.ALERTS, result.next_due_s, result.seen, now.timestamp())
    job_queue.ask(connection, Kind.AREAS)  # which also counts this change


class _Evaluation:
    """The rules and the review queue, applied to some stations at one moment."""

    def __init__(
        self,
        runtime: Runtime,
        connection: Connection,
        inputs: Inputs,
        ids: list[str],
        issued: Mapping[str, Issued],
    ) -> None:
        self.runtime, self.connection, self.inputs = runtime, connection, inputs
        self.view, self.now, self.issued = inputs.view, inputs.now, issued
        self.ids, self.stations = ids, [*map(self.view.register.find, ids)]
        self.stored_reviews = self._reviews(connection)
        self.current: dict[str, Plain] = {}
        days, ahead = [station.calendar.last_rain_day(self.now) for station in self.stations], []
        for station, day in zip(self.stations, days, strict=True):
            ahead.append(NO_CURVES)
            if self.view.covers(station) and (its := issued.get(station.id)):
                forecast = orjson.loads(its.body)
                # Just after a rollover, the stored forecast is still yesterday's.
                if forecast["days"][0]["date"] == str(day + DAY):
                    self.current[station.id], ahead[-1] = forecast, its.curves
        curves, last_days = np.frombuffer(b"".join(ahead), CURVES), np.array(days, "M8[D]")
        self.evidence = Evidence.load(connection, self.view, self.stations, last_days, curves)

    def still_holds(self, connection: Connection) -> bool:
        """Say whether no reviewer has decided on these stations meanwhile."""
        return self._reviews(connection) == self.stored_reviews

    def result(self) -> _Result:
        connection, now = self.connection, self.now
        settled = {
            self.ids[row] for row in np.flatnonzero(self.evidence.exceedance_curves["may_raise"])
        }
        none: dict[str, Plain] = {
            s.id: {"days": []} for s in self.stations if not self.view.covers(s)
        }
        known = self.current | none
        queue = requeue(
            [r for r in self.stored_reviews if r.station_id in known], known, settled, now
        )

        active = [*map(Alert.model_validate_json, queries.active(connection, self.ids))]
        changed = list(self._changes(active, queue.decided))
        changed += unheard(active, changed, self.view.restore_number, now)

        last_checks = check_queries.load(connection, self.ids)
        before = [last_checks.get(id_, LastCheck(id_, 0, "unheard")) for id_ in self.ids]
        after, gauges = self._last_checks(before)
        asked = [("review.requested", r.model_dump(exclude={"decisions"})) for r in queue.requested]
        return _Result(
            changed,
            {id_: self.issued[id_].body for id_ in self.current},
            queue.changed,
            [
                NewEvent(*each, self.runtime.simulated)
                for each in (*gauges, *asked, *self._revised(before))
            ],
            [each for each in after if each != last_checks.get(each.station_id)],
            self._next_due_s({alert.id: alert for alert in (*active, *changed)}.values()),
            self.inputs.change,
        )

    def _reviews(self, connection: Connection) -> list[review_queries.Stored]:
        return sorted(review_queries.unfinished(connection, self.ids, self.now.date() - DAY))

    def _changes(self, active: Sequence[Alert], decided: Sequence[Review]) -> Iterator[Alert]:
        active_by_key = {(alert.rule, alert.place): alert for alert in active if not alert.drill}
        decisions: dict[str, dict[date, Reviewed]] = defaultdict(dict)
        for review in decided:
            decisions[review.station][review.date] = review.decisions[-1]
        looks = list(
            self._looks(active, {station for _, station in active_by_key} | decisions.keys())
        )
        looked = {(rule.id, self.ids[row]) for rule, _, row in looks}
        moments = self._moments(looks, active_by_key)
        for (rule, windows, row), moment in zip(looks, moments, strict=True):
            alert = active_by_key.get((rule.id, self.ids[row]))
            with_decisions = replace(moment, decisions=decisions[self.ids[row]])
            yield from advance(alert, rule, self.evidence, windows, row, with_decisions)

        closed = {station.id for station in self.stations if not station.active}
        for alert in (a for a in active if a.drill or (a.rule, a.station) not in looked):
            if alert.expires_at <= self.now:
                yield with_status(alert, "expired", "time", self.now)
            elif not alert.drill and alert.station not in closed:  # so its rule no longer applies
                yield with_status(alert, "cancelled", "rule", self.now)

    def _moments(
        self, looks: Sequence[_Look], active_by_key: Mapping[tuple[str, str], Alert]
    ) -> Iterator[Moment]:
        """Yield what each look comes with: its forecast, the heavy rain near it, and doubts."""
        if not looks:
            return
        recent = RecentRain(
            self.runtime, self.view, self.now, self.inputs.snapshot.reports, self.inputs.annotations
        )
        rows = {self.ids[row]: row for *_, row in looks}
        heavy = {i: recent.heavy_near(i, self.evidence.day[row].item()) for i, row in rows.items()}
        doubts = open_doubts(
            self.connection,
            self.view,
            sorted({*rows, *(r.station for near in heavy.values() for r in near)}),
            self.evidence.day,
        )
        doubts_near = {
            id_: [d for r in near for d in doubts[r.station] if (d.date, d.field) == (r.date, RAIN)]
            for id_, near in heavy.items()
        }
        undoubted, without_doubts = self.evidence, {}
        if leaning := {id_: row for id_, row in rows.items() if doubts_near[id_]}:
            undoubted = recent.evidence_without(chain(*doubts_near.values()), undoubted, leaning)
        for rule, _, row in looks:
            id_, alert = self.ids[row], active_by_key.get((rule.id, self.ids[row]))
            if id_ in leaning and rule.id not in without_doubts:
                without_doubts[rule.id] = Windows.of(rule, undoubted, far=True).firing_rows()
            yield Moment(
                self.now,
                Stamp.model_validate(self.current[id_]) if id_ in self.current else None,
                self.runtime.simulated,
                doubts[id_],
                heavy_near=heavy[id_],
                taken_back=[*filter(recent.is_taken_back, alert.leans_on if alert else ())],
                decisive=[] if row in without_doubts.get(rule.id, ()) else doubts_near[id_],
            )

    def _looks(self, active: Sequence[Alert], with_alert_or_decision: set[str]) -> Iterator[_Look]:
        """Return the evidence where a rule fires, or applies to one of these stations."""
        guided = self.evidence.exceedance_curves["guided"].any()
        furthest = max((alert.windows[-1].date for alert in active), default=date.min)
        for rule in rulebook.load(self.connection).values():
            # An alert that guidance raised is followed to its end, though the guidance has gone.
            far = bool(guided or furthest > self.evidence.day.min().item() + rule.reach * DAY)
            applies = rulebook.applies_to(rule)
            rows = [row for row, s in enumerate(self.stations) if s.active and applies(s)]
            if rule.active and rows:
                firing = (windows := Windows.of(rule, self.evidence, far=far)).firing_rows()
                yield from (
                    (rule, windows, r)
                    for r in rows
                    if r in firing or self.ids[r] in with_alert_or_decision
                )

    def _last_checks(
        self, before: Sequence[LastCheck]
    ) -> tuple[list[LastCheck], list[tuple[str, object]]]:
        """Return each station's new state, and the events of gauges that fell silent or resumed."""
        after, news = [], list[tuple[str, object]]()
        for row, was in enumerate(before):
            gauge, facts = silence.listen(self.runtime, was.gauge, self.evidence, row, self.now)
            if kind := silence.EVENTS.get((was.gauge, gauge)):
                news.append((kind, facts))
            issued = self.issued.get(was.station_id)
            after.append(LastCheck(was.station_id, issued.status.revision if issued else 0, gauge))
        quiet = [each.station_id for each in after if each.gauge == "unheard"]
        new = silence.never_reported(self.connection, self.view, quiet)
        return [w._replace(gauge="new") if w.station_id in new else w for w in after], news

    def _next_due_s(self, latest: Iterable[Alert]) -> dict[str, float]:
        """Return when the clock alone next calls for a check of each station."""
        calendars = {station.calendar for station in self.stations}
        by_clock = {c: next_change(c, self.runtime.stale_after, self.now) for c in calendars}
        due = {station.id: by_clock[station.calendar] for station in self.stations}
        for alert in (alert for alert in latest if alert.status == "active"):
            due[alert.place] = min(due[alert.place], next_check(alert, self.now))
        return {id_: moment.timestamp() for id_, moment in due.items()}

    def _revised(self, before: Sequence[LastCheck]) -> Iterator[tuple[str, object]]:
        revised = [
            {name: forecast[name] for name in ("station", *Stamp.model_fields)}
            for was in before
            if (forecast := self.current.get(was.station_id))
            and forecast["revision"] != was.revision
        ]
        for start in range(0, len(revised), _FORECASTS_AN_EVENT):
            yield "forecast.issued", {"forecasts": revised[start : start + _FORECASTS_AN_EVENT]}
