"""The network at a glance."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import orjson
from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from markupsafe import Markup

from app.alerts import queries as alert_queries
from app.alerts import silence
from app.alerts.rules import Level
from app.alerts.schemas import Alert
from app.areas.register import Areas, load_areas
from app.console import pages
from app.console.language import Language
from app.console.maps import Map
from app.console.visits import Open, Visit
from app.errors import UnavailableError
from app.forecasts.queries import Issued
from app.forecasts.schemas import Day
from app.jobs.monitor import JobMonitor
from app.models.fallback import LEADS
from app.science.routing import CLASSES
from app.science.stations import Register, Station

router = APIRouter()

Ahead = Annotated[int, Query(alias="day", ge=1, le=LEADS)]
Column = Literal["name", "class", "heavy", "mean", "normal", "reports"]

_MOST_OUTLINES = 100

HEAVY_BANDS = (0.05, 0.2, 0.4)
_LEVELS: tuple[Level, ...] = ("extreme", "severe", "moderate", "minor")


class Row(NamedTuple):
    station: Station
    forecast: dict[str, Any]
    day: dict[str, Any]
    symbol: str  # the class, unless no report stands behind it
    heavy: float
    band: int
    alerted: bool

    @property
    def awaited(self) -> bool:
        return bool(self.forecast["basis"] != "observations" or self.forecast["origin_age_days"])

    @property
    def period(self) -> list[datetime]:
        return [datetime.fromisoformat(self.day[end]) for end in ("valid_from", "valid_to")]


_ORDER: dict[Column, Callable[[Row], Any]] = {
    "name": lambda row: row.station.name.casefold(),
    "class": lambda row: ("unknown", *CLASSES).index(row.symbol),
    "heavy": lambda row: row.heavy,
    "mean": lambda row: row.day["rain_mm"]["mean"],
    "normal": lambda row: row.day["rain_mm"]["normal"],
    "reports": lambda row: (row.forecast["stale"], row.awaited),
}


class Snapshot(NamedTuple):
    register: Register  # not the whole view, which would outlive its use here
    covered: Mapping[str, int]
    forecasts: dict[str, Issued]
    alerts: list[Alert] | None
    never_reported: list[str]
    areas: Areas | None  # None while the store cannot be read


class Snapshots:
    """A cache of the overview's body, drawn once for each change and each set of options."""

    def __init__(self) -> None:
        self._drawing = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._map: Map | None = None
        self._body = lru_cache(maxsize=6)(self._draw)

    def body(self, snapshot: Snapshot, *choices: Any) -> Markup:
        with self._drawing:
            previous = self._snapshot
            if previous is None or previous.register is not snapshot.register:
                self._map = Map([s for s in snapshot.register if s.id in snapshot.covered])
            if previous != snapshot:
                self._body.cache_clear()
            self._snapshot = snapshot
            return self._body(*choices)

    def _draw(self, language: Language, ahead: int, show: str, sort: Column, order: str) -> Markup:
        assert self._snapshot
        assert self._map
        register, covered, issued, active, never_reported, areas = self._snapshot
        alerted = {alert.station for alert in active or ()}
        known = [(s, orjson.loads(issued[s.id].body)) for s in register if s.id in issued]
        ahead = min([ahead, *(len(forecast["days"]) for _, forecast in known)])
        rows = [_row(s, its, ahead, s.id in alerted) for s, its in known if s.id in covered]
        by_risk = sorted(rows, key=_ORDER["heavy"], reverse=True)
        calendars = Counter(row.station.calendar for row in rows)
        usual = max(rows, key=lambda row: calendars[row.station.calendar], default=None)
        chosen = {"day": ahead, "show": show, "sort": sort, "order": order}
        listed = [*areas.definitions.values()] if areas else []
        alerted_areas = {alert.area for alert in active or ()}
        drawn = sorted((a for a in listed if a.outline), key=lambda a: a.id not in alerted_areas)
        text = pages.render(
            language,
            "overview_body.html",
            rows=sorted(by_risk, key=_ORDER[sort], reverse=order == "desc"),
            by_risk=by_risk,
            map=self._map,
            labels=self._map.labels(
                {r.station.id: language.station(r.station.name) for r in by_risk}
            ),
            days=[*map(Day.model_validate, usual.forecast["days"])] if usual else [],
            calendar=usual and usual.station.calendar,
            calendars=len(calendars),
            areas=listed,
            outlines=[(each, self._map.path(each.outline)) for each in drawn[:_MOST_OUTLINES]],
            alerted_areas=alerted_areas,
            alerts=active,
            never_reported=set(never_reported),
            uncovered=[s for s in register if s.active and s.id not in covered],
            held_since=max(
                (datetime.fromisoformat(f["issued_at"]) for _, f in known if "age_seconds" in f),
                default=None,
            ),
            chosen=chosen,
            bands=HEAVY_BANDS,
        )
        return Markup(text)


@router.head("/")
@router.get("/")
async def get_overview(
    visit: Open,
    ahead: Ahead = 1,
    show: Literal["class", "heavy"] = "class",
    sort: Column = "heavy",
    order: Literal["asc", "desc"] = "desc",
) -> Response:
    forecast_cache, state = visit.forecast_cache, visit.request.app.state
    shown = await state.polls.shown()

    def page() -> Response:
        view = forecast_cache.view
        active, covered = active_alerts(visit), view.forecaster.network.places
        new: list[str] = []
        areas = None
        if active is not None:
            with forecast_cache.runtime.database.read() as connection:
                _, new = silence.unreported(connection, view)
                areas = load_areas(connection, view)
        snapshot = Snapshot(view.register, covered, shown, active, new, areas)
        body = state.snapshots.body(snapshot, visit.language, ahead, show, sort, order)
        return visit.page("overview.html", body=body)

    return await run_in_threadpool(page)


def active_alerts(visit: Visit, station_id: str | None = None) -> list[Alert] | None:
    """Return the active alerts, the gravest first.

    Returns None where they cannot be known, which must not be shown as no alerts.
    """
    monitor: JobMonitor = visit.request.app.state.monitor
    if not monitor.keeps_up:
        return None
    try:
        monitor.catch_up()
        with monitor.runtime.database.read() as connection:
            found = alert_queries.active(connection, [station_id] if station_id else None)
    except UnavailableError:
        return None

    def gravity(alert: Alert) -> tuple[object, ...]:
        return _LEVELS.index(alert.level), -max(w.chance for w in alert.windows), alert.place

    return sorted(map(Alert.model_validate_json, found), key=gravity)


def _row(station: Station, forecast: dict[str, Any], ahead: int, alerted: bool) -> Row:
    day = forecast["days"][ahead - 1]
    informed = forecast["basis"] != "climatology" or "rain_so_far_mm" in day
    heavy = day["intensity"]["probabilities"]["heavy"]
    symbol = day["intensity"]["class"] if informed else "unknown"
    return Row(station, forecast, day, symbol, heavy, int(np.digitize(heavy, HEAVY_BANDS)), alerted)
