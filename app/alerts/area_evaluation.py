"""Checking the areas that rules watch. Each check of stations asks for this one after it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
import orjson

from app.alerts import queries, rulebook
from app.alerts.area_evidence import area_evidence
from app.alerts.evidence import OFFSETS, Evidence
from app.alerts.lifecycle import Moment, advance, next_check, unheard, with_status
from app.alerts.nearby_rain import open_doubts
from app.alerts.publish import publish
from app.alerts.schemas import Alert
from app.alerts.windows import Windows
from app.areas.forecast import area_forecast
from app.areas.register import load_areas
from app.areas.weights import Area
from app.errors import UnavailableError
from app.forecasts import queries as forecast_queries
from app.forecasts.schemas import Stamp
from app.models.exceedance import CURVES, NO_CURVES
from app.platform import job_queue, state
from app.platform.database import Connection
from app.platform.job_queue import Kind, Lease
from app.runtime import Runtime, View


def run_area_jobs(runtime: Runtime, lease: Lease) -> None:
    ids, now = lease.station_ids, runtime.clock()
    with runtime.database.read() as connection:
        tokens = state.tokens(connection)
        view = runtime.view(connection, tokens)
        alerts = map(Alert.model_validate_json, queries.active_in_areas(connection))
        active = [alert for alert in alerts if alert.area in ids]
        areas = [*filter(None, map(load_areas(connection, view).get, ids))]
        check = _Check(connection, view, areas, now) if areas else None
        changed = list(_changes(connection, check, active, now, runtime.simulated))
    changed += unheard(active, changed, view.restore_number, now)
    next_due_s = dict.fromkeys(ids, job_queue.NEVER_S)
    for alert in {alert.id: alert for alert in (*active, *changed)}.values():
        if alert.status == "active":
            due_s = next_check(alert, now).timestamp()
            next_due_s[alert.place] = min(next_due_s[alert.place], due_s)
    with runtime.database.write() as connection:
        same_store = state.tokens(connection).restore_number == view.restore_number
        if job_queue.release(connection, lease) and same_store:
            publish(
                connection,
                changed,
                check.bodies if check else {},
                view.register,
                runtime.settings,
                now,
            )
            job_queue.finish(connection, Kind.AREAS, next_due_s, tokens.changes, now.timestamp())
            if changed:
                state.count_change(connection)


class _Check:
    """Some areas' evidence, forecasts and doubted readings at one moment."""

    def __init__(
        self, connection: Connection, view: View, areas: Sequence[Area], now: datetime
    ) -> None:
        self.areas, self.bodies = areas, dict[str, bytes]()
        readers = {gauge.id: gauge for area in areas for gauge in area.readers}
        issued = forecast_queries.load(connection, [*{g.id for area in areas for g in area.gauges}])
        curves = np.frombuffer(NO_CURVES * len(areas), CURVES).copy()
        for row, area in enumerate(areas):
            try:
                self.bodies[area.id], curves[row] = area_forecast(
                    area, issued, view.forecaster.bundle, now
                )
            except UnavailableError:
                continue  # rain that has fallen must alert all the same
        days = np.array([gauge.calendar.last_rain_day(now) for gauge in readers.values()], "M8[D]")
        gauges = Evidence.load(connection, view, [*readers.values()], days, np.zeros(0, CURVES))
        numbers = {id_: row for row, id_ in enumerate(readers)}
        rows = [np.array([[numbers[gauge.id] for gauge in area.readers]]) for area in areas]
        self.evidence = area_evidence(areas, gauges, rows, curves[None])
        self._gauges, self._rows = gauges, rows
        self._connection, self._view, self._now = connection, view, now

    def moments(self, rows: set[int], simulated: bool) -> dict[int, Moment]:
        ids = sorted({gauge.id for row in rows for gauge in self.areas[row].readers})
        doubts = open_doubts(self._connection, self._view, ids, self.evidence.day) if ids else {}
        found = {}
        for row in rows:
            area, body = self.areas[row], self.bodies.get(self.areas[row].id)
            stamp = Stamp.model_validate(orjson.loads(body)) if body else None
            own = len(area.gauges)
            its = [doubt for gauge in area.gauges for doubt in doubts[gauge.id]]
            # A gauge that may stand in counts only on a day that one of the area's own missed.
            offsets = OFFSETS[np.isnan(self._gauges.rain_mm[self._rows[row][0, :own]]).any(axis=0)]
            missed = (self.evidence.day[row] + offsets).tolist()
            its += [d for gauge in area.readers[own:] for d in doubts[gauge.id] if d.date in missed]
            found[row] = Moment(self._now, stamp, simulated, its)
        return found


def _changes(
    connection: Connection,
    check: _Check | None,
    active: Sequence[Alert],
    now: datetime,
    simulated: bool,
) -> Iterator[Alert]:
    rules = [rule for rule in rulebook.load(connection).values() if rule.active and rule.areas]
    waiting = {(alert.rule, alert.place): alert for alert in active if not alert.drill}
    if check:
        looks = []
        for rule in rules:
            windows, watched = Windows.of(rule, check.evidence, far=True), set(rule.areas or ())
            firing = windows.firing_rows()
            looks += [
                (rule, windows, row)
                for row, area in enumerate(check.areas)
                if area.id in watched and (row in firing or (rule.id, area.id) in waiting)
            ]
        moments = check.moments({row for *_, row in looks}, simulated)
        for rule, windows, row in looks:
            alert = waiting.pop((rule.id, check.areas[row].id), None)
            yield from advance(alert, rule, check.evidence, windows, row, moments[row])
    # An area that has lost its gauges keeps its alert until that runs out.
    still_watched = {(rule.id, id_) for rule in rules for id_ in rule.areas or ()}
    for alert in (*waiting.values(), *(alert for alert in active if alert.drill)):
        if alert.expires_at <= now:
            yield with_status(alert, "expired", "time", now)
        elif not alert.drill and (alert.rule, alert.place) not in still_watched:
            yield with_status(alert, "cancelled", "rule", now)
