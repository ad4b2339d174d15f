"""The /reviews routes."""

import datetime as dt
from typing import Annotated, Literal, Self

import orjson
from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from app.alerts import queries as alert_queries
from app.alerts.schemas import Doubt
from app.api.inputs import (
    IsoDay,
    RawBody,
    StationName,
    TheJobMonitor,
    documented_body,
    json_response,
    parse_json,
    validate,
)
from app.api.ranges import check_order
from app.errors import NotFoundError
from app.keys.auth import Reader, Reviewer
from app.quality.routes import MAX_REASON
from app.reviews import queries
from app.reviews.queue import decide
from app.reviews.schemas import Review, ReviewStatus, Seen
from app.science.raindays import EARLIEST_DAY
from app.science.routing import Intensity, Ruling

router = APIRouter(tags=["Review"])

PAGE, MAX_PAGE = 15, 1_000

ReviewedDay = Annotated[IsoDay, Path(alias="date")]


class Choice(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    decision: Ruling
    class_: Intensity | None = Field(None, alias="class", description="An override's.")
    reason: str = Field(min_length=1, max_length=MAX_REASON, pattern=r"^[^\x00]*$")
    seen: Seen | None = None

    @model_validator(mode="after")
    def _only_an_override_has_a_class(self) -> Self:
        if (self.decision == "overridden") != (self.class_ is not None):
            raise ValueError("`class` is needed to override, and only then")
        return self


class Reviews(BaseModel):
    reviews: list[Review]
    total: int = Field(description="With those past `limit`.")
    flags: list[Doubt] = Field(description="Active alerts are unconfirmed until these are judged.")


_CHOICE = TypeAdapter(Choice)
_SCHEMA = Choice.model_json_schema()
_SCHEMA["properties"]["seen"] = _SCHEMA.pop("$defs")["Seen"]  # a route's entry can hold no $defs


@router.get("/reviews", summary="List the review queue, worst risk first", response_model=Reviews)
def list_reviews(
    _: Reader,
    monitor: TheJobMonitor,
    status: ReviewStatus | Literal["all"] = "open",
    station: str | None = None,
    first: Annotated[IsoDay | None, Query(alias="from")] = None,
    last: Annotated[IsoDay | None, Query(alias="to")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = PAGE,
) -> Response:
    """With another `status`, this is the audit trail."""
    check_order(first, last, EARLIEST_DAY)
    id_ = monitor.forecast_cache.register().find(station).id if station else None
    days, wanted = (first or dt.date.min, last or dt.date.max), None if status == "all" else status
    monitor.catch_up()
    with monitor.runtime.database.read() as connection:
        page, total = queries.worst_first(connection, wanted, id_, days, limit)
        active = map(orjson.loads, alert_queries.active(connection, [id_] if id_ else None))
    flags = {tuple(flag.values()): flag for alert in active for flag in alert["flags"]}
    listed = [orjson.Fragment(body) for body in page]
    return json_response({"reviews": listed, "total": total, "flags": [*flags.values()]})


@router.get("/reviews/{id}/{date}", summary="Get a day's review", response_model=Review)
def get_review(_: Reader, name: StationName, day: ReviewedDay, monitor: TheJobMonitor) -> Response:
    id_ = monitor.forecast_cache.register().find(name).id
    monitor.catch_up()
    with monitor.runtime.database.read() as connection:
        for body in queries.worst_first(connection, None, id_, (day, day), 1)[0]:
            return json_response(orjson.Fragment(body))
    raise NotFoundError(f"{id_} has no review for {day}")


@router.post(
    "/reviews/{id}/{date}",
    summary="Confirm, override or dismiss a day's forecast",
    openapi_extra=documented_body(_SCHEMA),
)
def post_decision(
    caller: Reviewer, name: StationName, day: ReviewedDay, body: RawBody, monitor: TheJobMonitor
) -> Review:
    """Any of the ten days may be decided, queued or not. Every decision is kept."""
    choice = validate(_CHOICE, parse_json(body))
    given = choice.decision, choice.class_, choice.reason, f"key {caller.name}", choice.seen
    review = decide(monitor.runtime, name, day, *given)
    monitor.forecast_cache.reissue([review.station])
    monitor.note_write()
    return review
