"""The /webhooks routes."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from app.alerts import rulebook
from app.alerts.rules import Level
from app.api.inputs import (
    Identifier,
    RawBody,
    TheForecastCache,
    documented_body,
    parse_fields,
    validate,
)
from app.areas.register import load_areas
from app.errors import FieldError, NotFoundError
from app.keys.auth import Admin
from app.runtime import Runtime
from app.science.raindays import EARLIEST_DAY
from app.webhooks import delivery_queries, queries, receivers
from app.webhooks.event_routes import MAX_CURSOR, MAX_PAGE, PAGE, EventName

router = APIRouter(tags=["Events and webhooks"])

Names = Annotated[list[str], Field(min_length=1, max_length=10_000)] | None


class Subscription(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    url: str = Field(max_length=2_000)
    events: list[EventName] = Field(["*"], min_length=1, max_length=50)
    """Such as `alert.*`. Keep `heartbeat` among them, or a dead link looks like fair weather."""
    exercises: bool = Field(True, strict=True)
    """Whether to send drills' events, and the demo's."""
    active: bool = Field(True, strict=True)
    """A 410 from the receiver turns it off."""
    rules: Names = None
    """Of alerts, only these rules'. Other events are not filtered."""
    levels: Annotated[list[Level], Field(min_length=1, max_length=4)] | None = None
    stations: Names = None
    """With this or `areas`, only the alerts of the places in either."""
    areas: Names = None


class Webhook(Subscription):
    model_config = ConfigDict(extra="ignore", from_attributes=True)

    id: str
    created_at: AwareDatetime


class WithSecret(Webhook):
    secret: str = Field(description="Shown only this once.")


class Webhooks(BaseModel):
    webhooks: list[Webhook]


class Replay(BaseModel):
    """The events to send again. With neither field, those whose deliveries failed."""

    model_config = ConfigDict(extra="forbid")

    event: str | None = Field(None, pattern=r"^evt_[0-9a-f]{1,64}$")
    since: AwareDatetime | None = None

    @model_validator(mode="after")
    def _is_one_choice(self) -> Self:
        if self.event and self.since:
            raise ValueError("give `event` or `since`, not both")
        if self.since and not EARLIEST_DAY.year <= self.since.year < datetime.max.year:
            raise ValueError("`since` is out of range")
        return self


class Attempt(BaseModel):
    at: AwareDatetime
    seconds: float
    status_code: int | None
    error: str | None


class Delivery(BaseModel):
    event: str
    cursor: int
    type: str
    status: delivery_queries.Status
    next_attempt_at: AwareDatetime | None
    attempts: list[Attempt]


class Deliveries(BaseModel):
    deliveries: list[Delivery]


_SUBSCRIPTION, _REPLAY = TypeAdapter(Subscription), TypeAdapter(Replay)
_SCHEMA = Subscription.model_json_schema()


@router.post(
    "/webhooks", status_code=201, summary="Add a webhook", openapi_extra=documented_body(_SCHEMA)
)
def post_webhook(
    _: Admin, body: RawBody, forecast_cache: TheForecastCache, response: Response
) -> WithSecret:
    """It gets events from now on. Read `/alerts` for those that are active already."""
    webhook = receivers.add(
        forecast_cache.runtime, **vars(_subscription(forecast_cache.runtime, parse_fields(body)))
    )
    response.headers["Location"] = f"/webhooks/{webhook.id}"
    return WithSecret.model_validate(webhook)


@router.get("/webhooks", summary="List the webhooks")
def list_webhooks(_: Admin, forecast_cache: TheForecastCache) -> Webhooks:
    with forecast_cache.runtime.database.read() as connection:
        return Webhooks(webhooks=[*map(Webhook.model_validate, queries.load(connection).values())])


@router.get("/webhooks/{id}", summary="Get a webhook")
def get_webhook(_: Admin, webhook_id: Identifier, forecast_cache: TheForecastCache) -> Webhook:
    with forecast_cache.runtime.database.read() as connection:
        return Webhook.model_validate(receivers.find(connection, webhook_id))


@router.patch(
    "/webhooks/{id}",
    summary="Change a webhook",
    openapi_extra=documented_body(_SCHEMA | {"title": "SubscriptionChanges", "required": []}),
)
def patch_webhook(
    _: Admin, webhook_id: Identifier, body: RawBody, forecast_cache: TheForecastCache
) -> Webhook:
    given = parse_fields(body)
    checked = _subscription(forecast_cache.runtime, {"url": ""} | given)
    changes = checked.model_dump(include=set(given))
    return Webhook.model_validate(receivers.change(forecast_cache.runtime, webhook_id, **changes))


@router.delete("/webhooks/{id}", status_code=204, summary="Delete a webhook and its log")
def delete_webhook(_: Admin, webhook_id: Identifier, forecast_cache: TheForecastCache) -> None:
    receivers.remove(forecast_cache.runtime, webhook_id)


@router.post("/webhooks/{id}/rotate", summary="Give a webhook a new secret")
def rotate_secret(_: Admin, webhook_id: Identifier, forecast_cache: TheForecastCache) -> WithSecret:
    """For 24 hours, each delivery is signed with the old one too."""
    return WithSecret.model_validate(receivers.rotate(forecast_cache.runtime, webhook_id))


@router.post("/webhooks/{id}/test", status_code=202, summary="Send a `webhook.test` event")
def send_test(_: Admin, webhook_id: Identifier, forecast_cache: TheForecastCache) -> dict[str, str]:
    return {"event": receivers.send_test(forecast_cache.runtime, webhook_id)}


@router.post(
    "/webhooks/{id}/replay",
    status_code=202,
    summary="Send events again, under their own ids",
    openapi_extra=documented_body(Replay.model_json_schema()),
)
def replay(
    _: Admin, webhook_id: Identifier, body: RawBody, forecast_cache: TheForecastCache
) -> dict[str, int]:
    asked = validate(_REPLAY, parse_fields(body or b"{}"))
    return {
        "queued": receivers.replay(forecast_cache.runtime, webhook_id, asked.event, asked.since)
    }


@router.get(
    "/webhooks/{id}/deliveries", summary="See a webhook's delivery log", response_model=Deliveries
)
def list_deliveries(
    _: Admin,
    webhook_id: Identifier,
    forecast_cache: TheForecastCache,
    status: delivery_queries.Status | None = None,
    before: Annotated[int, Query(ge=0, le=MAX_CURSOR, description="A cursor.")] = MAX_CURSOR,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = PAGE,
) -> dict[str, Any]:
    """Deliveries are listed with the latest event first."""
    with forecast_cache.runtime.database.read() as connection:
        webhook = receivers.find(connection, webhook_id)
        outgoing = delivery_queries.log(connection, webhook.id, status, before, limit)

    def next_attempt(due_s: float | None, kind: str) -> datetime | None:
        paused_until_s = 0 if kind == "heartbeat" else webhook.paused_until_s
        return datetime.fromtimestamp(max(due_s, paused_until_s), UTC) if due_s else None

    return {
        "deliveries": [
            delivery._asdict()
            | {"event": event_id, "type": kind}
            | {"next_attempt_at": next_attempt(delivery.due_s, kind)}
            for delivery, event_id, kind, _ in outgoing
        ]
    }


def _subscription(runtime: Runtime, fields: dict[str, Any]) -> Subscription:
    """Refuse a filter that names nothing known, since a typo there would silence the webhook."""
    given = validate(_SUBSCRIPTION, fields)
    with runtime.database.read() as connection:
        view = runtime.view(connection)
        finders: dict[str, Callable[[str], Any]] = {
            "rules": partial(rulebook.find, connection),
            "stations": view.register.find,
            "areas": load_areas(connection, view).definition,
        }
        for field, find in finders.items():
            try:
                if names := getattr(given, field):
                    setattr(given, field, sorted({find(name).id for name in names}))
            except NotFoundError as error:
                raise FieldError.at(field, str(error)) from error
    return given
