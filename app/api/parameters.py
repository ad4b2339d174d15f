"""Refusing query parameters that a route would ignore, and so answer another question."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args, get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute

from app.errors import Fault, FieldError

# By route: each name that it takes, and whether that may be repeated.
_taken: dict[str, dict[str, bool]] = {}


def given_parameters(request: Request) -> list[tuple[str, str]]:
    """Return the query parameters, but for cache-busting ones, whose names start with `_`."""
    return [pair for pair in request.query_params.multi_items() if not pair[0].startswith("_")]


async def refuse_unknown_parameters(request: Request) -> None:
    if not request.scope["query_string"]:
        return
    route: APIRoute = request.scope["route"]
    if route.unique_id not in _taken:
        documented = (route.openapi_extra or {}).get("parameters", [])
        _taken[route.unique_id] = dict(_declared(route.dependant)) | {
            spelling: False
            for name in (parameter["name"] for parameter in documented)
            for spelling in (name, name.replace("_", "-"))  # as the command line spells it
        }
    taken = _taken[route.unique_id]
    listed = ", ".join(name for name in taken if "-" not in name) or "none"
    faults = [
        Fault(
            name[:60],
            "is given twice" if name in taken else f"unknown field; this route takes {listed}",
        )
        for name, count in Counter(name for name, _ in given_parameters(request)).items()
        if name not in taken or (count > 1 and not taken[name])
    ]
    if faults:
        raise FieldError(faults)


def _declared(dependant: Dependant) -> Iterator[tuple[str, bool]]:
    for field in dependant.query_params:
        kind = field.field_info.annotation
        yield field.alias, list in map(get_origin, (kind, *get_args(kind)))
    for dependency in dependant.dependencies:
        yield from _declared(dependency)
