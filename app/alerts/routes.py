"""The /alerts routes, and the CAP feed and messages."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from app.alerts import cap, queries, silence
from app.alerts.schemas import Alert
from app.api.caching import NOT_MODIFIED, Encoded, reusable
from app.api.inputs import Identifier, TheJobMonitor, json_response
from app.api.ranges import Days
from app.errors import NotFoundError, UnavailableError
from app.forecasts.formats import JSON
from app.forecasts.schemas import Forecast
from app.jobs.monitor import JobMonitor

router = APIRouter(tags=["Alerts"])

RSS, CAP = "application/rss+xml", "application/cap+xml"

PAGE, MAX_PAGE = 200, 5_000

# A message stays in the feed this long after it has expired.
_FEED_KEEPS = timedelta(days=1)


class Past(BaseModel):
    alerts: list[Alert]


class Alerts(Past):
    silent: list[str] = Field(description="Stations whose rain is unknown, and so raises no alert.")
    never_reported: list[str] = Field(
        [], description="Added stations that have yet to report. Left out where there are none."
    )


class Messages(BaseModel):
    messages: list[Alert]


class Notices:
    """A cache of the polled alert list and CAP feed, each encoded once for each change."""

    def __init__(self, monitor: JobMonitor) -> None:
        self._monitor, self._encoding = monitor, asyncio.Lock()
        self._cache: dict[tuple[str, str], tuple[tuple[int, str], Encoded]] = {}

    async def answer(
        self,
        request: Request,
        media_type: str,
        write: Callable[[], bytes],
        *,
        station: str = "",
        base_url: str = "",
    ) -> Response:
        monitor = self._monitor
        if not monitor.keeps_up:
            raise UnavailableError("alerts are not being kept up to date")
        async with self._encoding:
            if monitor.behind:
                await run_in_threadpool(monitor.catch_up)
            key, cached = (
                (monitor.forecast_cache.generation, base_url),
                self._cache.get((media_type, station)),
            )
            if cached is None or cached[0] != key:
                body, now_s = (
                    await run_in_threadpool(write),
                    int(monitor.runtime.clock().timestamp()),
                )
                encoded = Encoded.by_content(body, media_type, now_s)
                cached = self._cache[media_type, station] = key, encoded
        return reusable(request, cached[1])


def _xml(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string"}}}}}


@router.head("/alerts", include_in_schema=False)
@router.get(
    "/alerts", summary="List active alerts", response_model=Alerts, responses={304: NOT_MODIFIED}
)
async def list_active(
    request: Request, monitor: TheJobMonitor, station: str | None = None
) -> Response:
    """Alerts are sorted by place and rule. The route honours `If-None-Match`."""
    id_ = monitor.forecast_cache.view.register.find(station).id if station else ""

    def write() -> bytes:
        with monitor.runtime.database.read() as connection:
            found = map(orjson.loads, queries.active(connection, [id_] if id_ else None))
            unreported = silence.unreported(connection, monitor.forecast_cache.view)
        listed = sorted(
            found, key=lambda alert: (alert["station"] or alert["area"], alert["rule"], alert["id"])
        )
        silent, new = ([each for each in ids if id_ in ("", each)] for ids in unreported)
        unstarted = {"never_reported": new} if new else {}
        return orjson.dumps({"alerts": listed, "silent": silent} | unstarted)

    notices: Notices = request.app.state.notices
    return await notices.answer(request, JSON, write, station=id_)


@router.get("/alerts/history", summary="List alerts, ended ones too", response_model=Past)
def list_past(
    monitor: TheJobMonitor,
    days: Days,
    station: str | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = PAGE,
) -> Response:
    """Lists the alerts last updated in these UTC days (by default the last 30), latest first."""
    id_ = monitor.forecast_cache.view.register.find(station).id if station else None
    start, end = datetime.combine(days[0], time.min, UTC), datetime.combine(days[1], time.max, UTC)
    monitor.catch_up()
    with monitor.runtime.database.read() as connection:
        found = queries.updated_between(connection, id_, start, end, limit)
    return json_response({"alerts": [*map(orjson.Fragment, found)]})


@router.get("/alerts/{id}", summary="Get an alert as it stands", response_model=Alert)
def get_alert(alert_id: Identifier, monitor: TheJobMonitor) -> Response:
    return Response(_history(monitor, alert_id)[-1].body, media_type=JSON)


@router.get("/alerts/{id}/messages", summary="List an alert's messages", response_model=Messages)
def list_messages(alert_id: Identifier, monitor: TheJobMonitor) -> Response:
    return json_response(
        {"messages": [orjson.Fragment(m.body) for m in _history(monitor, alert_id)]}
    )


@router.get(
    "/alerts/{id}/forecast", summary="Get the forecast that raised it", response_model=Forecast
)
def get_cause(alert_id: Identifier, monitor: TheJobMonitor) -> Response:
    if body := _history(monitor, alert_id)[0].forecast:
        return Response(body, media_type=JSON)
    raise NotFoundError(f"{alert_id} was raised without a live forecast")


@router.head("/cap/rss.xml", include_in_schema=False)
@router.get(
    "/cap/rss.xml", summary="Get the CAP feed", response_class=Response, responses=_xml(RSS)
)
async def get_feed(request: Request, monitor: TheJobMonitor) -> Response:
    runtime = monitor.runtime
    base_url = (runtime.settings.public_url or str(request.base_url)).rstrip("/")

    def write() -> bytes:
        with runtime.database.read() as connection:
            found = queries.latest_with_cap(connection, runtime.clock() - _FEED_KEEPS)
        return cap.feed([*map(Alert.model_validate_json, found)], base_url, runtime.settings)

    notices: Notices = request.app.state.notices
    return await notices.answer(request, RSS, write, base_url=base_url)


@router.get(
    "/cap/{id}.xml", summary="Get a CAP message", response_class=Response, responses=_xml(CAP)
)
def get_message(identifier: Identifier, monitor: TheJobMonitor) -> Response:
    """A CAP message never changes."""
    alert_id, _, sequence = identifier.rpartition("-")
    for message in _history(monitor, alert_id):
        if str(message.sequence) == sequence and message.cap:
            return Response(message.cap, media_type=CAP)
    raise NotFoundError(f"unknown CAP message {identifier!r}")


def _history(monitor: JobMonitor, alert_id: str) -> list[queries.Message]:
    monitor.catch_up()
    with monitor.runtime.database.read() as connection:
        if messages := queries.history(connection, alert_id):
            return messages
    raise NotFoundError(f"unknown alert {alert_id!r}")
