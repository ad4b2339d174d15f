"""Writing forecasts from a record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from app.forecasts.annotations import Annotations
from app.forecasts.archive import archived, archived_curves, in_time
from app.forecasts.day_items import day_items, total_items
from app.forecasts.guidance_items import add_guidance
from app.models.fallback import LEADS
from app.models.outlooks import outlook
from app.models.prediction import Prediction
from app.outlooks.month_items import outlook_items
from app.outlooks.schemas import DryDays
from app.runtime import Runtime, View
from app.science.lookahead import ON_TIME
from app.science.raindays import DAY, Calendar, Issue
from app.science.reader import Reports
from app.science.stations import Station
from app.science.summary import mean_mm

_DRY_DAYS = tuple(DryDays.model_fields)


class Composed(NamedTuple):
    station: Station
    body: bytes  # a `Forecast`, at revision 0
    members: bytes  # for `with_members`
    outlook: bytes  # for `outlook_body`
    curves: bytes
    archived: tuple[bytes, bytes] | None  # if it is the issue that the clock calls for, and in time


def predictions(
    view: View,
    reports: Reports,
    annotations: Annotations,
    ids: Sequence[str],
    now: datetime,
    wanted: tuple[date, Issue] | None = None,
) -> Iterator[tuple[Calendar, Prediction]]:
    """Yield a prediction for each calendar among these stations: live, unless one is `wanted`."""
    network = view.forecaster.network
    groups: dict[Calendar, list[int]] = defaultdict(list)
    for place in map(network.places.__getitem__, ids):
        groups[network.stations[place].calendar].append(place)
    for calendar, places in groups.items():
        day, issue = wanted or calendar.latest_issue(now)
        later = ON_TIME if wanted else now - calendar.rain_day_end(day)
        so_far = annotations.so_far([network.stations[place] for place in places], day)
        which = np.array([day], "M8[D]"), np.array(places), issue
        yield (
            calendar,
            Prediction(
                view.forecaster,
                reports,
                *which,
                later,
                so_far,
                members=True,
                guidance=annotations.guidance,
            ),
        )


def compose(
    runtime: Runtime,
    view: View,
    reports: Reports,
    annotations: Annotations,
    ids: Sequence[str],
    now: datetime,
    wanted: tuple[date, Issue] | None = None,
) -> Iterator[Composed]:
    """Yield these stations' forecasts at `now`: the latest issue, unless another is `wanted`."""
    network, names = view.forecaster.network, view.manifest.members
    for calendar, prediction in predictions(view, reports, annotations, ids, now, wanted):
        day, targets, issue = prediction.days[0].item(), prediction.targets, prediction.issue
        outcome, coverage = prediction.outcome, prediction.outcome.coverage
        stale = are_stale(runtime, prediction, calendar, now)
        ahead = prediction.exceedance_curves(stale)
        kept = _for_archive(prediction) if in_time(calendar, day, issue, now) else {}
        months = outlook(view.forecaster.estimator, reports, day, targets, issue, outcome)
        issued_at, periods = (
            calendar.local(now.replace(microsecond=0)),
            periods_after(calendar, day),
        )
        for target, (place, late, days, totals, by_member, outlook_months) in enumerate(
            zip(
                targets.tolist(),
                stale.tolist(),
                day_items(prediction, periods, stale),
                total_items(prediction, periods),
                np.moveaxis(mean_mm(outcome.members), 0, -1)[0].tolist(),
                outlook_items(months),
                strict=True,
            )
        ):
            station, at = network.stations[place], (0, target)
            runs = add_guidance(prediction, target, days) if annotations.guidance else None
            annotations.add_to(station.id, days)
            # The fields of a `Forecast`, in its order. Building that would double the cost.
            forecast = {
                "station": station.id,
                "issued_at": issued_at,
                "model_version": view.manifest.version,
                "origin": day - int(coverage.age[at]) * DAY,
                "origin_age_days": int(coverage.age[at]),
                "issue": Issue.EVENING if coverage.evening[at] else Issue.MORNING,
                "basis": prediction.basis(at),
                "revision": 0,
                "stations_reported": int(coverage.reported[at]),
                "stale": late,
                "stand_in": bool(prediction.stand_in[at]),
                "trained_station": bool(network.trained[place]),
                "hindcast": wanted is not None,
                "simulated": runtime.simulated,
                "days": days,
                "totals": totals,
                "dry_days": [
                    {name: month[name] for name in _DRY_DAYS} for month in outlook_months[:2]
                ],
            } | ({} if runs is None else {"guidance": runs})
            yield Composed(
                station,
                orjson.dumps(forecast, option=orjson.OPT_UTC_Z),
                orjson.dumps([dict(zip(names, row, strict=True)) for row in by_member]),
                orjson.dumps(outlook_months),
                ahead[at].tobytes(),
                kept.get(target),
            )


def next_change(calendar: Calendar, stale_after: timedelta, now: datetime) -> datetime:
    """Return when the clock may next change a forecast: rollover, midnight or a report due."""
    return min(
        calendar.rain_day_end(calendar.last_rain_day(now) + DAY),
        calendar.calendar_day_end(calendar.today(now)),
        calendar.rain_day_end(calendar.last_rain_day(now - stale_after) + DAY) + stale_after,
    )


def are_stale(
    runtime: Runtime, prediction: Prediction, calendar: Calendar, now: datetime
) -> NDArray[np.bool_]:
    """Say, by target, whether the station's own report is overdue."""
    record, day = prediction.reports.usable, prediction.days[0].item()
    due = min(calendar.last_rain_day(now - runtime.stale_after), day)
    since_due = slice((due - record.first).days, (day - record.first).days + 1)
    return np.asarray(np.isnan(record.rain[since_due, prediction.targets]).all(axis=0))


def _for_archive(live: Prediction) -> dict[int, tuple[bytes, bytes]]:
    """Return the figures to verify, by target. An evening counts only where its weather is in.

    Reports of periods that ended after the issue's time overlap the day that is forecast, and
    would flatter its score.
    """
    mixed = len(live.forecaster.network.calendars) > 1
    made = replace(live, later=ON_TIME, members=False) if mixed else live
    figures, coverage = archived(made.outcome)[0], made.outcome.coverage
    curves = archived_curves(made.outcome, made.unguided)[0]
    counted = (live.issue is Issue.MORNING) | (coverage.evening & (coverage.age == 0))[0]
    return {
        t: (figures[t].tobytes(), curves[t].tobytes()) for t in np.flatnonzero(counted).tolist()
    }


@lru_cache(maxsize=256)
def periods_after(calendar: Calendar, day: date) -> list[dict[str, date]]:
    ends = [calendar.local(calendar.rain_day_end(day + ahead * DAY)) for ahead in range(LEADS + 1)]
    return [
        {"date": day + ahead * DAY, "valid_from": ends[ahead - 1], "valid_to": ends[ahead]}
        for ahead in range(1, LEADS + 1)
    ]
