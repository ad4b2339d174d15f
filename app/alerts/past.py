"""Running rules over the stored record, as if each morning and evening were now."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.alerts.area_evidence import area_evidence
from app.alerts.evidence import Evidence
from app.alerts.lifecycle import Moment, advance
from app.alerts.rules import Rule
from app.alerts.schemas import Alert
from app.alerts.windows import Windows
from app.areas.mean_rain import MeanRain
from app.areas.register import current_areas
from app.areas.weights import Area
from app.errors import InvalidError
from app.forecasts.schemas import Stamp
from app.guidance import storing as guidance_store
from app.models.exceedance import ExceedanceCurves, days_of, exceedance_curves
from app.models.fallback import Coverage
from app.models.forecaster import SCREENED_LOOKBACK
from app.models.prediction import Prediction
from app.observations import queries as observation_queries
from app.observations.reading import as_floor, read_rain
from app.platform import state
from app.runtime import Runtime, View
from app.science.distribution import Distribution
from app.science.raindays import DAY, Days, Issue, day_range
from app.science.stations import Station
from app.science.totals import usual_steps

ISSUES = tuple(Issue)

_ROWS_AT_ONCE = 10_000
_MOST_DAYS_AT_ONCE = 730


@dataclass(frozen=True)
class Stretch:
    """The evidence for a run of past days, in rows by day, then issue, then station."""

    shape: tuple[int, ...]
    evidence: Evidence
    coverage: Coverage
    climatology: ExceedanceCurves

    def moment(self, row: int) -> Moment:
        coverage, day = self.coverage, self.evidence.day[row].item()
        stamp = Stamp(
            revision=0,
            origin=day - int(coverage.age[row]) * DAY,
            issue=Issue.EVENING if coverage.evening[row] else Issue.MORNING,
            basis=coverage.basis(row),
        )
        return Moment(self.time(row), stamp, exercise=True)

    def time(self, row: int) -> datetime:
        calendar, issue = self.evidence.places[row].calendar, ISSUES[self.step(row) % len(ISSUES)]
        return calendar.issue_time(self.evidence.day[row].item(), issue)

    def step(self, row: int) -> int:
        return row // self.shape[-1]

    def follow(
        self, rule: Rule, windows: Windows, rows: NDArray[np.bool_], live: dict[str, Alert]
    ) -> Iterator[tuple[int, list[Alert]]]:
        """Advance a rule's alerts over `rows`, and yield each row that has one with its messages.

        `live` has the active alerts by place, and is kept up to date.
        """
        firing, stations = windows.firing_rows(), self.evidence.places
        for row in np.flatnonzero(rows).tolist():
            if (id_ := stations[row].id) in live or row in firing:
                moment = self.moment(row)
                sent = list(advance(live.get(id_), rule, self.evidence, windows, row, moment))
                if sent and sent[-1].status == "active":
                    live[id_] = sent[-1]
                elif sent:
                    del live[id_]
                yield row, sent


def recorded_days(
    runtime: Runtime, stations: Sequence[Station], first: date, last: date
) -> list[Days]:
    """Return the days from `first` to `last` that the stations' record spans, in batches."""
    if first > last:
        raise InvalidError("--to comes before --from")
    ended = min(station.calendar.today(runtime.clock()) for station in stations) - DAY
    with runtime.database.read() as connection:
        ids = [station.id for station in stations]
        recorded = observation_queries.days_between(connection, ids, first, min(last, ended))
    if recorded is None:
        raise InvalidError("the store has no observations of those stations and days; import some")
    days, size = day_range(*recorded), min(_ROWS_AT_ONCE // len(stations), _MOST_DAYS_AT_ONCE)
    return [days[start : start + size] for start in range(0, len(days), size)]


def stretch(
    runtime: Runtime, view: View, stations: Sequence[Station], days: Days, rules: Sequence[Rule]
) -> Stretch:
    forecaster, first, last = view.forecaster, days[0].item(), days[-1].item()
    targets = np.array([forecaster.network.places[station.id] for station in stations])
    calendars = [station.calendar for station in stations]
    moments_s = np.array(
        [
            [[c.issue_time(d, i).timestamp() for c in calendars] for i in ISSUES]
            for d in days.tolist()
        ]
    )
    summed = any(rule.days > 1 for rule in rules)  # totals cost as much as the models do
    with runtime.database.read() as connection:
        variables, start = view.manifest.variables, first - SCREENED_LOOKBACK
        reader = view.record_cache.reader(connection, variables, start, last)
        reports = reader.for_hindcast(forecaster.network.peers)
        _, so_far = read_rain(connection, [s.id for s in stations], first + DAY, last + DAY)
        ids = [station.id for station in stations]
        guidance = guidance_store.load(connection, state.tokens(connection), ids, first, last)
        made = [
            Prediction(
                *(forecaster, reports, days, targets, issue),
                so_far=as_floor(so_far.known_by(moments_s[:, place]), calendars, days),
                with_totals=summed,
                guidance=guidance,
            )
            for place, issue in enumerate(ISSUES)
        ]
        ahead = _rows(
            [each.exceedance_curves(overdue=True) for each in made]
        )  # no report is still to come
        each_row = [*stations] * len(days) * len(ISSUES), days.repeat(len(ISSUES) * len(stations))
        evidence = Evidence.load(connection, view, *each_row, ahead, moments_s.ravel())
    coverages = (vars(each.outcome.coverage).values() for each in made)
    coverage = Coverage(*map(_rows, zip(*coverages, strict=True)))
    return Stretch(moments_s.shape, evidence, coverage, _rows([*map(_climatology_curves, made)]))


def areas_at(runtime: Runtime, ids: Iterable[str], stations: Sequence[Station]) -> list[Area]:
    """Return those of these areas that have a gauge among the stations."""
    areas, chosen = filter(None, map(current_areas(runtime).get, ids)), set(stations)
    return [area for area in areas if chosen.intersection(area.gauges)]


def readers_of(areas: Sequence[Area]) -> list[Station]:
    return [*dict.fromkeys(gauge for area in areas for gauge in area.readers)]


def area_stretch(
    runtime: Runtime, view: View, areas: Sequence[Area], days: Days, rules: Sequence[Rule]
) -> Stretch:
    readers = readers_of(areas)
    gauges, numbers = (
        stretch(runtime, view, readers, days, []),
        {g: n for n, g in enumerate(readers)},
    )
    starts = np.arange(0, len(gauges.evidence.day), len(readers))[:, None]
    rows = [starts + np.array([numbers[g] for g in area.readers], np.int64) for area in areas]
    bundle, leads = view.forecaster.bundle, max(1, *(rule.reach for rule in rules))

    def of_areas(curves: ExceedanceCurves) -> ExceedanceCurves:
        found = []
        for area, its in zip(areas, rows, strict=True):
            own = curves[its[:, : len(area.gauges)]]
            rain = days_of(own, bundle.manifest.whole_mm, leads)
            found.append(MeanRain.of(area, rain, bundle).curves(area, own))
        return np.stack(found, axis=1)

    evidence, usual = (
        area_evidence(areas, gauges.evidence, rows, of_areas(each))
        for each in (gauges.evidence.exceedance_curves, gauges.climatology)
    )
    main = np.column_stack([its[:, a.weights.argmax()] for a, its in zip(areas, rows, strict=True)])
    coverage = Coverage(*(each[main.ravel()] for each in vars(gauges.coverage).values()))
    return Stretch((*gauges.shape[:-1], len(areas)), evidence, coverage, usual.exceedance_curves)


def _rows(by_issue: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.stack(by_issue, axis=1).ravel()


def _climatology_curves(made: Prediction) -> ExceedanceCurves:
    totals, forecaster = None, made.forecaster
    if made.with_totals:
        steps = usual_steps(forecaster.network.normals, made.days[:, None], made.targets)
        totals = Distribution.from_steps(steps)
    return exceedance_curves(made.outcome.normal, totals, made.unguided, overdue=True)
