"""Failures as RFC 9457 problem documents."""

import logging
from collections.abc import Callable, Mapping, Sequence
from errno import EDQUOT, EFBIG, ENOSPC
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from app import errors
from app.errors import Fault
from app.keys.access import ForbiddenError, UnauthenticatedError

MEDIA_TYPE = "application/problem+json"

log = logging.getLogger("brishti")


class MalformedError(errors.BrishtiError):
    """A body that is not JSON."""


class TooManyAttemptsError(errors.BrishtiError):
    """Too many requests, or wrong keys, from one address."""


class TooSlowError(errors.BrishtiError):
    """A body that stopped coming."""


_STATUS: dict[type, int] = {
    MalformedError: 400,
    UnauthenticatedError: 401,
    ForbiddenError: 403,
    errors.NotFoundError: 404,
    TooSlowError: 408,
    errors.ConflictError: 409,
    errors.GoneError: 410,
    errors.TooLargeError: 413,
    errors.InvalidError: 422,
    TooManyAttemptsError: 429,
    errors.UnavailableError: 503,
    errors.BrishtiError: 500,
}
_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="Brishti", Bearer realm="Brishti"'},
    429: {"Retry-After": "60"},
    503: {"Retry-After": "5"},
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] = []


_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused, with the cause. Nothing was stored.", "content": _CONTENT},
    503: {"description": "The store is out of reach. Try again.", "content": _CONTENT},
}


def problem(
    status: int,
    detail: str,
    faults: Sequence[Fault] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=[*faults])
    return Response(body.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def explain(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # A location starts with where the field was sent, such as "query".
        faults = [errors.fault_at(each["loc"][1:], each["msg"]) for each in error.errors()]
        error = errors.FieldError(faults)
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, ClientDisconnect):
        return problem(400, "the body was cut short")
    if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT, EFBIG):
        return problem(503, "the service's disk is full; try again shortly")
    if isinstance(error, errors.UnavailableError):
        log.warning("%s", error)  # the cause may name hosts and users, so only the log gets it
        return problem(503, "the store is out of reach; try again shortly")
    if isinstance(error, errors.BrishtiError):
        status = next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS)
        return problem(status, str(error), getattr(error, "faults", ()))
    return problem(500, "an unexpected fault; the service's log has the cause")


def _allowed_methods(request: Request) -> list[str]:
    """Return every method that the request's path takes.

    Starlette names only those of the first route that has the path.
    """
    scope = {
        "type": "http",
        "path": request.scope["path"],
        "root_path": request.scope["root_path"],
        "headers": [],
    }
    return [
        method
        for method in HTTPMethod
        if any(r.matches(scope | {"method": method})[0] is Match.FULL for r in request.app.routes)
    ]


def install(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        response: Response = app.state.failure_page(request, error) or explain(error)
        if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
            response.headers["Allow"] = ", ".join(_allowed_methods(request))
        return response

    expected = errors.BrishtiError, RequestValidationError, HTTPException, ClientDisconnect
    for kind in expected:
        app.add_exception_handler(kind, handle)

    # FastAPI would list a model under application/json, so the schema is added by hand.
    def openapi(generate: Callable[[], dict[str, Any]] = app.openapi) -> dict[str, Any]:
        document = generate()
        schema = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= schema.pop("$defs") | {"Problem": schema}
        return document

    app.openapi = openapi  # type: ignore[method-assign]
