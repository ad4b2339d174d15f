"""Templates, and answers made of them."""

import gzip
import hashlib
from datetime import date
from functools import cache
from pathlib import Path

from fastapi import Request, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from app.alerts import wording
from app.console.labels import LABELS
from app.console.language import LANGUAGES, Language
from app.keys.access import Role
from app.models.fallback import LEAST_SKILL
from app.science.routing import CLASSES

TEMPLATES, STATIC = (Path(__file__).with_name(name) for name in ("templates", "static"))

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Vary": "Accept-Encoding",
}


@cache
def assets() -> dict[str, tuple[bytes, str]]:
    """Return each static file by name: its content, and an address that changes with it."""
    contents = {path.name: path.read_bytes() for path in STATIC.iterdir()}
    return {
        name: (body, f"/console/static/{name}?v={hashlib.sha256(body).hexdigest()[:10]}")
        for name, body in contents.items()
    }


@cache
def environment(language: Language) -> Environment:
    made = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.globals |= {
        "_": language.say,
        "language": language,
        "languages": LANGUAGES,
        "wording": {w.tag: w for w in (wording.ENGLISH, wording.BANGLA)}[language.code],
        "hours": language.hours,
        "asset": lambda name: assets()[name][1],
        "Role": Role,
        "CLASSES": CLASSES,
        "LEAST_SKILL": LEAST_SKILL,
    }
    made.filters |= {
        "n": language.number,
        "percent": language.percent,
        "day": language.day,
        "month": lambda month: language.day(date.fromisoformat(f"{month}-01"), "MMMM y"),
        "zip": zip,
        "moment": language.moment,
        "name": lambda station: language.station(station.name),
        "label": lambda value: language.say(LABELS[value]) if value in LABELS else value,
    }
    return made


def render(language: Language, template: str, /, **context: object) -> str:
    return environment(language).get_template(template).render(context)


def answer(
    request: Request, body: bytes, media_type: str, status: int = 200, caching: str = "no-store"
) -> Response:
    headers = _HEADERS | {"Cache-Control": caching}
    if "gzip" in request.headers.get("accept-encoding", ""):
        body, headers = gzip.compress(body, 5), headers | {"Content-Encoding": "gzip"}
    return Response(body, status, headers, media_type)
