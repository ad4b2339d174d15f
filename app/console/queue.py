"""The review queue, and suspect values that await a verdict."""

from collections.abc import Mapping
from datetime import date
from typing import Any, get_args

from fastapi import APIRouter, Response
from pydantic import TypeAdapter

from app.api.inputs import IsoDay, validate
from app.console.visits import Form, Reader, Reviewer, Visit, redirect
from app.errors import ConflictError, FieldError, NotFoundError
from app.forecasts.schemas import Forecast
from app.jobs.monitor import JobMonitor
from app.keys.access import Role
from app.quality import checking, verdicts
from app.quality.routes import MAX_REASON, Judgement, judge_and_reissue
from app.reviews import queries as review_queries
from app.reviews.queue import decide
from app.reviews.schemas import Review, Seen
from app.science.raindays import DAY
from app.science.routing import CLASSES, Intensity, Ruling
from app.science.stations import Station

router = APIRouter()

MOST_SHOWN = 50
FLAG_DAYS = 10
NO_REASON = "No reason was given"

_CHOICES: dict[str, tuple[Ruling, Intensity | None]] = {
    "confirmed": ("confirmed", None),
    "dismissed": ("dismissed", None),
    **{name: ("overridden", name) for name in CLASSES},
}
_JUDGEMENT = TypeAdapter(Judgement)


@router.get("/console/reviews")
def get_queue(visit: Reader) -> Response:
    return _page(visit)


@router.post("/console/reviews/{name}/{day}")
def post_decision(visit: Reviewer, name: str, day: IsoDay, form: Form) -> Response:
    monitor: JobMonitor = visit.request.app.state.monitor
    station, say = visit.forecast_cache.register().find(name), visit.language.say
    reason, source = form.get("reason", "").strip(), f"key {visit.holder(Role.REVIEWER).name}"
    try:
        if form.get("choice") not in _CHOICES:
            raise FieldError.at(say("Decision"), say("choose one of the buttons"))
        if len(reason) > MAX_REASON or "\0" in reason:
            raise FieldError.at(say("Reason"), say("use at most {n} characters", n=MAX_REASON))
        given = *_CHOICES[form["choice"]], reason or NO_REASON, source, _seen(form)
        decide(monitor.runtime, station.id, day, *given)
    except (FieldError, ConflictError) as error:
        conflict = isinstance(error, ConflictError)
        # The message says what has changed, so the form that comes back has seen that.
        seen = seen_now(visit, station, day) if conflict else _seen(form)
        draft = {"station": station, "date": day, "reason": reason, "fault": str(error)}
        return _page(visit, 409 if conflict else 422, draft=draft | {"seen": seen})
    monitor.forecast_cache.reissue([station.id])
    monitor.note_write()
    return redirect("/console/reviews", done="decided")


@router.post("/console/verdicts/{name}")
def post_verdict(visit: Reviewer, name: str, form: Form) -> Response:
    given: dict[str, Any] = {field: form.get(field) for field in ("date", "field", "verdict")}
    # The page lists only open flags.
    seen = validate(TypeAdapter(float), form.get("value"))
    decision = verdicts.Decision(
        **vars(validate(_JUDGEMENT, given | {"value": seen, "status": "open"}))
    )
    source = f"key {visit.holder(Role.REVIEWER).name}"
    try:
        id_ = visit.forecast_cache.register().find(name).id
        judge_and_reissue(visit.request.app.state.monitor, id_, [decision], source)
    except (ConflictError, NotFoundError) as error:
        return _page(visit, 409, fault=str(error))
    return redirect("/console/reviews", done="judged")


def seen_now(visit: Visit, station: Station, day: date) -> Seen:
    """Return what a form for this day is drawn from, for it to send back."""
    with visit.forecast_cache.runtime.database.read() as connection:
        bodies, _ = review_queries.worst_first(connection, None, station.id, (day, day), 1)
    issued = visit.forecast_cache.current(station.id)
    days = Forecast.model_validate_json(issued.body).days if issued else []
    return Seen.model_validate(
        {
            "decisions": sum(len(Review.model_validate_json(body).decisions) for body in bodies),
            "class": next((each.intensity.class_ for each in days if each.date == day), None),
        }
    )


def _seen(form: Mapping[str, str]) -> Seen:
    given = {name: form.get(f"seen_{name}") or None for name in ("decisions", "class")}
    return validate(TypeAdapter(Seen), given)


def _page(visit: Visit, status: int = 200, **faults: object) -> Response:
    monitor: JobMonitor = visit.request.app.state.monitor
    monitor.catch_up()
    runtime, today = monitor.runtime, monitor.runtime.clock().date()
    with runtime.database.read() as connection:
        waiting, total = review_queries.worst_first(
            connection, "open", None, (date.min, date.max), MOST_SHOWN
        )
        decided = [
            Review.model_validate_json(body)
            for ruling in get_args(Ruling)
            for body in review_queries.worst_first(
                connection, ruling, None, (today - DAY, date.max), MOST_SHOWN
            )[0]
        ]
    flags = checking.list_flags(runtime, None, today - FLAG_DAYS * DAY, today + 2 * DAY)
    flags = sorted(
        (f for f in flags if f.status == "open"), key=lambda f: (f.date, f.value), reverse=True
    )
    return visit.page(
        "reviews.html",
        status,
        waiting=[*map(Review.model_validate_json, waiting)],
        total=total,
        decided=sorted(decided, key=lambda each: each.decisions[-1].decided_at, reverse=True),
        flags=flags[:MOST_SHOWN],
        more_flags=len(flags[MOST_SHOWN:]),
        flag_days=FLAG_DAYS,
        register=visit.forecast_cache.register(),
        **{"draft": None, "fault": None} | faults,
    )
