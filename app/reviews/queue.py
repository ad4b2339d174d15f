"""The review queue. Forecasts and alerts go out without waiting for it."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from app.errors import ConflictError, FieldError, UnavailableError
from app.forecasts.issue import issue
from app.forecasts.schemas import Forecast
from app.platform import job_queue
from app.platform.database import Connection
from app.platform.job_queue import Kind, Priority
from app.reviews import queries
from app.reviews.schemas import Decision, Figures, Review, Seen
from app.runtime import Runtime
from app.science.routing import OUTDATING_CHANGE, Intensity, Ruling, decision_stands

# The day under way is queued from the first chance of heavy rain; or from the second, if it is
# also so many times as wet as usual. It lapses below half of them.
RISKY_CHANCE = 0.2
UNUSUAL_CHANCE, UNUSUAL_TIMES = 0.1, 3.0

MAX_DECISIONS = 100

Plain = Mapping[str, Any]  # a decoded forecast, or a part of one


def deserves_review(day: Plain, share: float = 1) -> bool:
    heavy, rain = day["intensity"]["probabilities"]["heavy"], day["rain_mm"]
    unusual = rain["mean"] >= share * UNUSUAL_TIMES * rain["normal"]
    risky = heavy >= share * (UNUSUAL_CHANCE if unusual else RISKY_CHANCE)
    return bool(risky or day.get("guidance_warning"))


class Requeued(NamedTuple):
    changed: list[Review]  # all that must be saved
    requested: list[Review]  # those that joined the queue
    decided: list[Review]  # those with a decision that stands


def requeue(
    stored: Sequence[queries.Stored], current: Mapping[str, Plain], settled: set[str], now: datetime
) -> Requeued:
    """Bring the `stored` reviews in step with the `current` forecasts.

    The day under way joins the queue at `settled` stations, and any day with a model's warning.
    """
    known = {(row.station_id, row.day): Review.model_validate_json(row.body) for row in stored}
    changed: list[Review] = []
    requested: list[Review] = []
    warned = ((i, d) for i, f in current.items() for d in f["days"] if "guidance_warning" in d)
    under_way = ((id_, current[id_]["days"][0]) for id_ in settled)
    for id_, day in (*warned, *(each for each in under_way if "guidance_warning" not in each[1])):
        key = id_, date.fromisoformat(day["date"])
        if deserves_review(day) and (key not in known or known[key].status == "lapsed"):
            decisions = known.pop(key).decisions if key in known else []
            requested.append(_opened(id_, _figures(current[id_], day), decisions, now))
    for (id_, day), review in known.items():
        forecast, was = current[id_], review.status
        figures = next((d for d in forecast["days"] if d["date"] == str(day)), None)
        if figures and was != "lapsed" and forecast["revision"] != review.model.revision:
            _follow(review, _figures(forecast, figures), deserves_review(figures, 0.5), now)
            (requested if review.status == "open" != was else changed).append(review)
        elif not figures and was == "open":
            review.status = "lapsed"
            changed.append(review)
    decided = [review for review in known.values() if review.status not in ("open", "lapsed")]
    return Requeued(changed + requested, requested, decided)


def decide(
    runtime: Runtime,
    name: str,
    day: date,
    ruling: Ruling,
    class_: Intensity | None,
    reason: str,
    source: str,
    seen: Seen | None = None,
) -> Review:
    """Record a reviewer's decision on any of a station's ten forecast days, queued or not."""
    view = runtime.current_view()
    view.require_covered(station := view.register.find(name))
    if (issued := issue(runtime, [station.id]).get(station.id)) is None:
        raise UnavailableError("the forecast could not be issued")
    with runtime.database.write() as connection:
        now, forecast = runtime.clock(), Forecast.model_validate_json(issued.body).model_dump()
        days = {each["date"]: each for each in forecast["days"]}
        if day not in days:
            raise FieldError.at("date", f"the forecast covers {min(days)} to {max(days)}")
        figures, stored = (
            _figures(forecast, days[day]),
            queries.unfinished(connection, [station.id], day),
        )
        review = _opened(station.id, figures, [], now)
        if body := next((row.body for row in stored if row.day == day), None):
            earlier = Review.model_validate_json(body)
            review.requested_at, review.decisions = earlier.requested_at, earlier.decisions
        if len(review.decisions) >= MAX_DECISIONS:
            raise ConflictError(f"a review holds at most {MAX_DECISIONS} decisions")
        likeliest = figures.day.intensity.class_
        if seen:
            _require_unchanged(review, seen, likeliest if ruling == "confirmed" else None)
        class_ = likeliest if ruling == "confirmed" else class_
        fields = {"decision": ruling, "class": class_, "reason": reason, "source": source}
        stamped = station.calendar.local(now.replace(microsecond=0))
        review.decisions.append(
            Decision.model_validate(fields | {"decided_at": stamped, "model": figures})
        )
        review.status = ruling
        save_reviews(connection, [review])
        job_queue.ask(connection, Kind.FORECAST, [station.id])
        job_queue.ask(connection, Kind.ALERTS, [station.id], Priority.OBSERVED)
    return review


def _require_unchanged(review: Review, seen: Seen, confirming: Intensity | None) -> None:
    if seen.decisions not in (None, len(review.decisions)):
        last = review.decisions[-1] if review.decisions else None
        what = f"{last.source} has {last.decision} it since" if last else "it has no decision"
        raise ConflictError(f"{review.id} is not as you saw it: {what}")
    if confirming and seen.class_ not in (None, confirming):
        raise ConflictError(f"{review.id}'s likeliest class is now {confirming}, not {seen.class_}")


def _follow(review: Review, figures: Figures, deserved: bool, now: datetime) -> None:
    review.model, review.heavy_chance = figures, figures.heavy_chance
    last = review.decisions[-1] if review.decisions else None
    if last and review.status != "open":
        then, latest = (each.day.intensity.model_dump() for each in (last.model, figures))
        if decision_stands(last.decision, last.class_, then, latest):
            return
        review.status, review.requested_at = "open", _local(now, figures)
    risen = last and figures.heavy_chance >= last.model.heavy_chance + OUTDATING_CHANGE
    if not (deserved or risen):
        review.status = "lapsed"


def _figures(forecast: Plain, day: Plain) -> Figures:
    return Figures.model_validate({**forecast, "day": {**day, "review": None}})


def _opened(station_id: str, figures: Figures, decisions: list[Decision], now: datetime) -> Review:
    return Review(
        id=f"{station_id}/{figures.day.date}",
        station=station_id,
        date=figures.day.date,
        status="open",
        requested_at=_local(now, figures),
        heavy_chance=figures.heavy_chance,
        model=figures,
        decisions=decisions,
    )


def _local(now: datetime, figures: Figures) -> datetime:
    return now.replace(microsecond=0).astimezone(figures.issued_at.tzinfo)


def save_reviews(connection: Connection, changed: Sequence[Review]) -> None:
    rows = [
        queries.Stored(r.date, r.station, r.status, r.heavy_chance, r.model_dump_json().encode())
        for r in changed
    ]
    queries.save(connection, rows)
