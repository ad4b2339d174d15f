"""Writing forecasts from a record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from app.core.raindays import DAY, Calendar, Issue
from app.core.record import Record
from app.core.routing import CLASSES, route, tier
from app.core.stations import Station
from app.core.summary import LEVELS, THRESHOLDS_MM, Summary, mean_mm
from app.forecasting.desk import Desk, View
from app.forecasting.document import Basis, Forecast
from app.inference.fallback import LEADS
from app.inference.forecaster import Outcome

_LEVELS = [str(level) for level in LEVELS]
_THRESHOLDS = [str(amount) for amount in THRESHOLDS_MM]


def compose(
    desk: Desk,
    view: View,
    record: Record,
    ids: Sequence[str],
    now: datetime,
    wanted: tuple[date, Issue] | None = None,
) -> Iterator[Forecast]:
    """These stations' forecasts at `now`: the latest issue, unless another is `wanted`."""
    network = view.forecaster.network
    groups: dict[tuple[date, Issue], list[int]] = defaultdict(list)
    for place in map(network.places.__getitem__, ids):
        groups[wanted or network.stations[place].calendar.latest_issue(now)].append(place)

    for (day, issue), places in groups.items():
        outcome = view.forecaster.forecast(
            record, np.array([day], "M8[D]"), np.array(places), issue
        )
        summary, normal, footing = (
            Summary.of(outcome.rain),
            mean_mm(outcome.normal),
            outcome.footing,
        )
        for target, place in enumerate(places):
            at, station = (0, target), network.stations[place]
            age, stale = int(footing.age[at]), _is_stale(desk, record, station, place, day, now)
            yield Forecast.model_validate(
                {
                    "station": station.id,
                    "issued_at": station.calendar.local(now.replace(microsecond=0)),
                    "model_version": desk.bundle.manifest.version,
                    "origin": day - age * DAY,
                    "origin_age_days": age,
                    "issue": Issue.EVENING if footing.evening[at] else Issue.MORNING,
                    "basis": _basis(outcome, at),
                    "revision": 0,
                    "stations_reported": int(footing.reported[at]),
                    "stale": stale,
                    "trained_station": bool(network.trained[place]),
                    "hindcast": wanted is not None,
                    "simulated": desk.simulated,
                    "days": [
                        {**period, "lead": age + lead, **figures}
                        for lead, period, figures in zip(
                            range(1, LEADS + 1),
                            _periods(station.calendar, day),
                            _figures(outcome, summary, normal[at].tolist(), at, stale=stale),
                            strict=True,
                        )
                    ],
                }
            )


def next_change(calendar: Calendar, stale_after: timedelta, now: datetime) -> datetime:
    """When the clock alone may next change a forecast: rollover, midnight or a report due."""
    return min(
        calendar.rain_day_end(calendar.last_rain_day(now) + DAY),
        calendar.calendar_day_end(calendar.today(now)),
        calendar.rain_day_end(calendar.last_rain_day(now - stale_after) + DAY) + stale_after,
    )


def _is_stale(
    desk: Desk, record: Record, station: Station, place: int, day: date, now: datetime
) -> bool:
    due = min(station.calendar.last_rain_day(now - desk.stale_after), day)
    since_due = record.rain[(due - record.first).days : (day - record.first).days + 1, place]
    return bool(np.isnan(since_due).all())


def _basis(outcome: Outcome, at: tuple[int, int]) -> Basis:
    if outcome.footing.own[at]:
        return "observations"
    return "neighbours" if outcome.footing.reported[at] else "climatology"


@lru_cache(maxsize=256)
def _periods(calendar: Calendar, day: date) -> list[dict[str, date]]:
    ends = [calendar.local(calendar.rain_day_end(day + ahead * DAY)) for ahead in range(LEADS + 1)]
    return [
        {"date": day + ahead * DAY, "valid_from": ends[ahead - 1], "valid_to": ends[ahead]}
        for ahead in range(1, LEADS + 1)
    ]


def _figures(
    outcome: Outcome, summary: Summary, normals: list[float], at: tuple[int, int], *, stale: bool
) -> Iterator[dict[str, Any]]:
    columns = (*vars(summary).values(), outcome.skill, outcome.modelled)
    for normal, mean, quantiles, exceedance, classes, skill, modelled in zip(
        normals, *(column[at].tolist() for column in columns), strict=True
    ):
        confidence = max(classes)
        levels = dict(zip(_LEVELS, quantiles, strict=True))
        yield {
            "rain_mm": {"mean": mean, "normal": normal, "quantiles": levels},
            "skill": skill,
            "exceedance": dict(zip(_THRESHOLDS, exceedance, strict=True)),
            "intensity": {
                "class": CLASSES[classes.index(confidence)],
                "confidence": confidence,
                "tier": tier(confidence),
                "route": route(confidence, classes[-1], informed=modelled and not stale),
                "probabilities": dict(zip(CLASSES, classes, strict=True)),
            },
        }
