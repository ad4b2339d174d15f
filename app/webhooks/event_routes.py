"""The /events route."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Response
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from app.api.inputs import TheJobMonitor, json_response
from app.keys.auth import Reader
from app.webhooks import events

router = APIRouter(tags=["Events and webhooks"])

PAGE, MAX_PAGE = 100, 1_000
MAX_CURSOR = 2**63 - 1


def _names_an_event(pattern: str) -> str:
    if not events.matching([pattern]):
        raise ValueError(f"{pattern!r} is none of {', '.join(sorted(events.TYPES))}")
    return pattern


EventName = Annotated[str, Field(max_length=40), AfterValidator(_names_an_event)]


class Event(BaseModel):
    id: str
    cursor: int
    type: str
    timestamp: AwareDatetime
    exercise: bool
    data: dict[str, Any]


class Events(BaseModel):
    events: list[Event]
    next: int = Field(description="Send it as `after`.")
    more: bool


@router.get("/events", summary="Read the events in order", response_model=Events)
def list_events(
    _: Reader,
    monitor: TheJobMonitor,
    after: Annotated[int | None, Query(ge=0, le=MAX_CURSOR)] = None,
    types: Annotated[
        list[EventName] | None, Query(alias="type", description="Like alert.*")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = PAGE,
) -> Response:
    """Lists the bodies that webhooks carry. Without `after`, it starts at the oldest kept."""
    monitor.catch_up()
    with monitor.runtime.database.read() as connection:
        page, following, more = events.read(connection, after, events.matching(types or "*"), limit)
    listed = [orjson.Fragment(event.body) for event in page]
    return json_response({"events": listed, "next": following, "more": more})
