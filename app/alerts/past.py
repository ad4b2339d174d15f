"""Running rules over the stored record, as if each morning and evening were now."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.alerts.documents import Alert, Stamp
from app.alerts.evidence import Evidence
from app.alerts.lifecycle import Moment, advance
from app.alerts.rules import Rule
from app.alerts.windows import Windows
from app.core.distribution import Distribution
from app.core.errors import InvalidError
from app.core.network import Places
from app.core.raindays import DAY, Days, Issue, day_range
from app.core.screening import for_hindcast
from app.core.stations import Station
from app.core.totals import usual_steps
from app.forecasting.desk import Desk, View
from app.inference.fallback import Footing
from app.inference.forecaster import SCREENED_LOOKBACK, Forecaster, Outcome
from app.inference.prospects import Prospects, prospects
from app.store import observations, verdicts

ISSUES = tuple(Issue)

_ROWS_AT_ONCE = 10_000
_MOST_DAYS_AT_ONCE = 730


@dataclass(frozen=True)
class Stretch:
    """Some days of the past. Its rows go by day, then issue, then station."""

    shape: tuple[int, int, int]
    evidence: Evidence
    footing: Footing
    climatology: Prospects

    def moment(self, row: int) -> Moment:
        footing, day = self.footing, self.evidence.day[row].item()
        stamp = Stamp(
            revision=0,
            origin=day - int(footing.age[row]) * DAY,
            issue=Issue.EVENING if footing.evening[row] else Issue.MORNING,
            basis=footing.basis(row),
        )
        return Moment(self.time(row), stamp, exercise=True)

    def time(self, row: int) -> datetime:
        calendar, issue = self.evidence.stations[row].calendar, ISSUES[self.step(row) % len(ISSUES)]
        return calendar.issue_time(self.evidence.day[row].item(), issue)

    def step(self, row: int) -> int:
        return row // self.shape[-1]

    def follow(
        self, rule: Rule, windows: Windows, rows: NDArray[np.bool_], live: dict[str, Alert]
    ) -> Iterator[tuple[int, list[Alert]]]:
        """Each of these rows that has an alert, with its messages. `live` is kept up to date."""
        firing, stations = windows.firing_rows(), self.evidence.stations
        for row in np.flatnonzero(rows).tolist():
            if (id_ := stations[row].id) in live or row in firing:
                moment = self.moment(row)
                sent = list(advance(live.get(id_), rule, self.evidence, windows, row, moment))
                if sent and sent[-1].status == "active":
                    live[id_] = sent[-1]
                elif sent:
                    del live[id_]
                yield row, sent


def recorded_days(desk: Desk, stations: Sequence[Station], first: date, last: date) -> list[Days]:
    """Those of these days that the stations' record spans, in batches."""
    if first > last:
        raise InvalidError("--to comes before --from")
    ended = min(station.calendar.today(desk.clock()) for station in stations) - DAY
    with desk.database.read() as connection:
        ids = [station.id for station in stations]
        held = observations.days_between(connection, ids, first, min(last, ended))
    if held is None:
        raise InvalidError("the store has no observations of those stations and days; import some")
    days, size = day_range(*held), min(_ROWS_AT_ONCE // len(stations), _MOST_DAYS_AT_ONCE)
    return [days[start : start + size] for start in range(0, len(days), size)]


def stretch(
    desk: Desk, view: View, stations: Sequence[Station], days: Days, rules: Sequence[Rule]
) -> Stretch:
    forecaster, first, last = view.forecaster, days[0].item(), days[-1].item()
    targets = np.array([forecaster.network.places[station.id] for station in stations])
    with desk.database.read() as connection:
        start = first - SCREENED_LOOKBACK
        held = view.held.read(connection, view.manifest.variables, start, last).record()
        judged = verdicts.standing(connection, start, last)
        record = for_hindcast(held, forecaster.network.peers, judged)
        outcomes = [forecaster.forecast(record, days, targets, issue) for issue in ISSUES]
        summed = any(rule.days > 1 for rule in rules)  # totals cost as much as the models do
        both = (_prospects(forecaster, outcome, days, targets, summed) for outcome in outcomes)
        ahead, usual = map(_rows, zip(*both, strict=True))
        each_row = [*stations] * len(days) * len(ISSUES), days.repeat(len(ISSUES) * len(stations))
        evidence = Evidence.load(connection, view, *each_row, ahead)
    footing = Footing(*map(_rows, zip(*(vars(o.footing).values() for o in outcomes), strict=True)))
    return Stretch((len(days), len(ISSUES), len(stations)), evidence, footing, usual)


def _rows(by_issue: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.stack(by_issue, axis=1).ravel()


def _prospects(
    forecaster: Forecaster, outcome: Outcome, days: Days, targets: Places, summed: bool
) -> tuple[Prospects, Prospects]:
    """The forecast's and climatology's. No report is still to come."""
    totals, usual, footing = None, None, outcome.footing
    if summed and forecaster.bundle.totals:
        totals = forecaster.totals(outcome, days, targets)
        steps = usual_steps(forecaster.network.normals, days[:, None], targets)
        usual = Distribution.from_steps(steps)
    return prospects(outcome.rain, totals, footing, True), prospects(
        outcome.normal, usual, footing, True
    )
