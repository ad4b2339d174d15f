"""A station's page."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import orjson
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from app.console.language import Language
from app.console.overview import Ahead, active_alerts
from app.console.plots import Plot, round_steps
from app.console.queue import seen_now
from app.console.skill import live_scores
from app.console.visits import Open, Visit
from app.errors import UnavailableError
from app.forecasts.explain import ExplainedDay, Explanation
from app.forecasts.polls import Polls
from app.forecasts.queries import Issued
from app.forecasts.schemas import Day, Forecast, with_members
from app.keys.access import Role
from app.models.fallback import LEAST_SKILL
from app.observations import queries as observation_queries
from app.observations import verdict_queries
from app.outlooks.schemas import OutlookMonth
from app.runtime import why_uncovered
from app.science.raindays import DAY
from app.science.reader import RecordReader, judged_values
from app.science.stations import Station
from app.science.variables import RAIN

router = APIRouter()

RECENT_DAYS = 21


class PastDay(NamedTuple):
    day: date
    given: dict[str, float]
    rain_mm: float | None
    rejected: bool
    plain: bool  # it is one day's reading


@router.get("/console/stations/{name}")
async def get_station(visit: Open, name: str, ahead: Ahead = 1) -> Response:
    station = visit.forecast_cache.view.register.find(name)
    polls: Polls = visit.request.app.state.polls
    issued = await polls.issued(station) if visit.forecast_cache.view.covers(station) else None
    return await run_in_threadpool(_page, visit, station, issued, ahead)


def _page(visit: Visit, station: Station, issued: Issued | None, ahead: int) -> Response:
    forecast_cache, language = visit.forecast_cache, visit.language
    context: dict[str, Any] = dict.fromkeys(("forecast", "why", "recent", "scores", "decisions"))
    try:
        if forecast_cache.cut_off:
            raise UnavailableError
        if visit.may(Role.READER):
            recent = _recent(visit, station)
            context |= {"recent": recent, "recent_plot": _recent_plot(language, recent)}
        if issued:
            body = visit.request.app.state.explainer.explain(station)
            issued = forecast_cache.current(station.id) or issued  # explaining may have reissued it
            context["why"] = Explanation.model_validate_json(body).days[ahead - 1]
            context["scores"] = live_scores(visit, station.id) if visit.may(Role.READER) else None
            if visit.may(Role.REVIEWER):
                context["decisions"] = seen_now(visit, station, context["why"].date).decisions
    except UnavailableError:
        pass  # the forecast is in memory, and the page says what is missing
    if issued:
        forecast = Forecast.model_validate_json(with_members(issued.body, issued.members))
        ahead = min(ahead, len(forecast.days))
        months = [*map(OutlookMonth.model_validate, orjson.loads(issued.outlook))]
        context |= {
            "forecast": forecast,
            "fan": fan_plot(language, forecast.days),
            "months": months,
        }
        context["months_plot"] = _months_plot(language, months)
    return visit.page(
        "station.html",
        station=station,
        ahead=ahead,
        alerts=active_alerts(visit, station.id),
        uncovered=why_uncovered(station),
        parts=_parts(context["why"]) if context["why"] else [],
        **context,
    )


def _recent(visit: Visit, station: Station) -> list[PastDay]:
    runtime = visit.forecast_cache.runtime
    last = station.calendar.last_rain_day(runtime.clock())
    days = [last - n * DAY for n in reversed(range(RECENT_DAYS))]
    with runtime.database.read() as connection:
        stored = observation_queries.load(connection, [station.id], days[0], last)
        judged = verdict_queries.standing(connection, days[0], last)
    reader = RecordReader.of(stored, [RAIN], [station.id], (days[0], last), judged)
    rows, amounts = list(stored.rows()), judged_values(stored)
    plain = ~np.isnan(reader.observed().rain[:, 0])
    return [
        PastDay(
            day,
            {name: value for _, on, name, value in rows if on == day and value is not None},
            amounts.get((day, RAIN)),
            bool(reader.rejected[0, row, 0]),
            bool(plain[row]),
        )
        for row, day in enumerate(days)
    ]


def _recent_plot(language: Language, days: Sequence[PastDay]) -> Plot:
    steps = round_steps((day.rain_mm or 0 for day in days), 10)
    about = language.say("Rain on each of the last {days} days", days=len(days))
    plot = Plot(about, language.say("mm"), (-0.5, len(days) - 0.5), steps, 200)
    for x, day in enumerate(days):
        if day.rain_mm:
            plot.bar("fell" if day.plain else "hollow", x, 0, day.rain_mm)
        else:
            plot.note(x, 0, "?" if day.rain_mm is None or not day.plain else language.number(0))
        if (len(days) - 1 - x) % 4 == 0:
            plot.tick(x, language.day(day.day, "d"), language.day(day.day, "MMM"))
    return plot


def fan_plot(language: Language, days: Sequence[Day]) -> Plot:
    def at(level: str) -> list[float]:
        return [day.rain_mm.quantiles[level] for day in days]

    means, normals = [d.rain_mm.mean for d in days], [d.rain_mm.normal for d in days]
    about = language.say("The forecast's mean and ranges for ten days, beside the normal")
    steps, xs = round_steps([*at("0.9"), *means, *normals], 10), range(len(days))
    plot = Plot(about, language.say("mm"), (-0.5, len(days) - 0.5), steps, 280)
    plot.band("wide", xs, at("0.1"), at("0.9"))
    plot.band("narrow", xs, at("0.3"), at("0.7"))
    plot.line("normal", xs, normals)
    plot.line("main", xs, means, dotted=True)
    for x, day in enumerate(days):
        plot.tick(x, language.day(day.date, "d"), language.day(day.date, "EEEEEE"))
        if day.skill < LEAST_SKILL:
            plot.shade(x - 0.5, x + 0.5)
    return plot


def _months_plot(language: Language, months: Sequence[OutlookMonth]) -> Plot:
    about, xs = language.say("Dry days in this month and the next 12"), range(len(months))
    plot = Plot(about, language.say("dry days"), (-0.5, len(months) - 0.5), [0, 8, 16, 24, 32], 220)
    for x, month in enumerate(months):
        plot.bar("wide", x, month.low - 0.3, month.high + 0.3, 0.5)
        if x % 2 == 0:
            first = date.fromisoformat(f"{month.month}-01")
            plot.tick(x, language.day(first, "MMM"), language.day(first, "y"))
    plot.line("normal", xs, (month.normal for month in months))
    plot.line("main", xs, (month.expected for month in months), dotted=True)
    return plot


def _parts(day: ExplainedDay) -> list[dict[str, Any]]:
    """Return a bar for each part of a day's explanation, the largest first.

    Bars run from the middle of their row, in percent of its width.
    """
    rain, heavy = day.rain_mm.parts, day.heavy_chance.parts
    per_mm = 48 / max(*map(abs, rain.values()), 0.5)
    return [
        {"group": group, "mm": rain[group], "heavy": heavy[group]}
        | {
            "x": round(50 + min(rain[group], 0) * per_mm, 2),
            "width": round(abs(rain[group]) * per_mm, 2),
        }
        for group in sorted(rain, key=lambda group: -abs(rain[group]))
    ]
