"""The console's routes, its files and its error pages."""

import mimetypes

import orjson
from fastapi import APIRouter, FastAPI, Request, Response

from app.api.problems import explain
from app.console import area, entry, files, history, overview, pages, queue, sign_in, skill, station
from app.console.visits import Open, Visit, language_of, redirect
from app.errors import NotFoundError
from app.keys.access import UnauthenticatedError
from app.keys.auth import is_console

_rest = APIRouter()


@_rest.get("/console/static/{name}")
async def get_asset(name: str, request: Request) -> Response:
    if name not in pages.assets():
        raise NotFoundError("there is no such file")
    kind = mimetypes.types_map["." + name.rpartition(".")[2]]
    return pages.answer(request, pages.assets()[name][0], kind, 200, "max-age=31536000, immutable")


@_rest.get("/console{rest:path}")
async def get_other(rest: str, _: Open) -> Response:
    if rest.strip("/"):
        raise NotFoundError("there is no such page")
    return redirect("/")


def install(app: FastAPI) -> None:
    for part in (overview, station, area, queue, entry, files, history, skill, sign_in):
        app.include_router(part.router, include_in_schema=False)
    app.include_router(_rest, include_in_schema=False)
    app.state.snapshots, app.state.failure_page = overview.Snapshots(), _failure_page


def _failure_page(request: Request, error: Exception) -> Response | None:
    """Return an error page if a browser asked for a console page, and otherwise None."""
    if "text/html" not in request.headers.get("accept", "") or not is_console(request.url.path):
        return None
    visit: Visit = getattr(request.state, "visit", Visit(request, language_of(request)))
    if isinstance(error, UnauthenticatedError) and request.method == "GET":
        return redirect("/console/sign-in", next=visit.link())
    problem = explain(error)
    detail = orjson.loads(problem.body)["detail"]
    page = visit.page("error.html", problem.status_code, status=problem.status_code, detail=detail)
    if wait := problem.headers.get("retry-after"):
        page.headers["Retry-After"] = wait
    return page
