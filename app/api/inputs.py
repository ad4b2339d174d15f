"""What routes take from a request: the forecast cache, a station's name, dates and JSON bodies."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from datetime import date
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Depends, Path, Request, Response
from pydantic import BeforeValidator, TypeAdapter, ValidationError

from app.api.problems import MalformedError, TooSlowError
from app.errors import LISTED_FAULTS, Fault, FieldError, InvalidError, TooLargeError
from app.forecasts.cache import ForecastCache
from app.jobs.monitor import JobMonitor
from app.reports.intake import Intake

T = TypeVar("T")

MAX_BODY_BYTES = 20 * 2**20
MAX_OBSERVATIONS = 50_000
MAX_FIELDS = 100
BODY_PAUSE_S = 60

_SNIFFED_BYTES = 64
_JSON_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\s]*(\{|\[\s*[]{])")
_FIELDS = TypeAdapter(dict[str, Any])
_TOO_MANY = f"a request may hold {MAX_OBSERVATIONS:,} observations; split it, or import a file"


def _iso_day(value: object) -> object:
    # Left alone, pydantic would take a number as a Unix time.
    if isinstance(value, date) or (isinstance(value, str) and re.fullmatch(r".{4}-..-..", value)):
        return value
    raise ValueError("should be a date like 2024-06-17")


async def _forecast_cache(request: Request) -> ForecastCache:
    forecast_cache: ForecastCache = request.app.state.forecast_cache
    return forecast_cache


async def _monitor(request: Request) -> JobMonitor:
    monitor: JobMonitor = request.app.state.monitor
    return monitor


async def _intake(request: Request) -> Intake:
    intake: Intake = request.app.state.intake
    return intake


async def _next_chunk(body: AsyncIterator[bytes]) -> bytes:
    try:
        async with asyncio.timeout(BODY_PAUSE_S):
            return await anext(body, b"")
    except TimeoutError as error:
        raise TooSlowError(f"no more of the body came for {BODY_PAUSE_S} seconds") from error


async def within_limit(
    request: Request, body: AsyncIterator[bytes], most_bytes: int, limit: str
) -> AsyncGenerator[bytes]:
    too_large, size = TooLargeError(f"the body is larger than the limit of {limit}"), 0
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    while chunk := await _next_chunk(body):
        if (size := size + len(chunk)) > most_bytes:
            raise too_large
        yield chunk


async def json_bytes(request: Request, body: AsyncIterator[bytes]) -> bytes:
    chunks = within_limit(request, body, MAX_BODY_BYTES, f"{MAX_BODY_BYTES >> 20} MB")
    return b"".join([chunk async for chunk in chunks])


async def sniffed(request: Request) -> tuple[bool, AsyncIterator[bytes]]:
    """Return whether the body is JSON, which `curl -d` labels as a form, and the body's stream."""
    stream, start = request.stream(), b""
    if "json" in request.headers.get("content-type", "").partition(";")[0].lower():
        return True, stream
    while len(start) < _SNIFFED_BYTES and (chunk := await _next_chunk(stream)):
        start += chunk

    async def whole() -> AsyncIterator[bytes]:
        yield start
        async for chunk in stream:
            yield chunk

    return bool(_JSON_START.match(start.replace(b"\0", b""))), whole()


async def _body(request: Request) -> bytes:
    """Read the request's body within the size limit.

    FastAPI does not read it, so that the key is checked first and the size as it grows.
    """
    return await json_bytes(request, request.stream())


IsoDay = Annotated[date, BeforeValidator(_iso_day)]
TheForecastCache = Annotated[ForecastCache, Depends(_forecast_cache)]
TheJobMonitor = Annotated[JobMonitor, Depends(_monitor)]
TheIntake = Annotated[Intake, Depends(_intake)]
Identifier = Annotated[str, Path(alias="id", pattern=r"^[A-Za-z0-9_.-]{1,64}$")]
RawBody = Annotated[bytes, Depends(_body)]
AreaName = Annotated[
    str, Path(alias="id", openapi_examples={"Sylhet": {"value": "sylhet-division"}})
]
StationName = Annotated[
    str,
    Path(
        alias="id",
        description="A station's id, name, alias or WMO number, in any letter case.",
        openapi_examples={"Sylhet": {"value": "sylhet"}},
    ),
]


def parse_json(body: bytes) -> Any:
    # Before parsing: 20 MB of tiny objects or lists would swell to gigabytes.
    if body.count(b"{") > MAX_OBSERVATIONS or body.count(b"[") > MAX_OBSERVATIONS:
        raise TooLargeError(_TOO_MANY)
    try:
        # NaN gets through, so that the schema can refuse it by the name of its field.
        value = json.loads(body, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise MalformedError(f"the body is not valid JSON: {error}") from error
    if isinstance(value, list) and len(value) > MAX_OBSERVATIONS:
        raise TooLargeError(_TOO_MANY)
    return value


def parse_fields(body: bytes) -> dict[str, Any]:
    return validate(_FIELDS, parse_json(body))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, refusing a repeated field, whose last value would silently win."""
    if len(pairs) > MAX_FIELDS:
        raise TooLargeError(f"a JSON object may hold {MAX_FIELDS} fields")
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"{name!a:.60} is given twice in one object")
    return fields


def validate(schema: TypeAdapter[T], value: object) -> T:
    try:
        return schema.validate_python(value)
    except ValidationError as error:
        raise FieldError.of(error) from error


def validate_each(schema: TypeAdapter[T], values: object) -> list[T]:
    """Validate each item of a JSON list.

    It stops at a page of faults: listing a million would take seconds and gigabytes.
    """
    if not isinstance(values, list):
        raise InvalidError("the body should be a JSON list")
    items: list[T] = []
    faults: list[Fault] = []
    for place, value in enumerate(values):
        try:
            items.append(schema.validate_python(value))
        except ValidationError as error:
            faults += FieldError.of(error, place).faults
            if len(faults) >= LISTED_FAULTS:
                break
    if faults:
        raise FieldError(faults[:LISTED_FAULTS])
    return items


def json_response(content: object) -> Response:
    return Response(orjson.dumps(content), media_type="application/json")


def documented_body(schema: dict[str, Any], **examples: object) -> dict[str, Any]:
    """Return the OpenAPI entry for a body that a route reads as `RawBody`."""
    named = {name: {"value": value} for name, value in examples.items()}
    content = {"application/json": {"schema": schema, "examples": named}}
    return {"requestBody": {"required": True, "content": content}}
