"""Signing in with an API key, in exchange for a session cookie, and signing out."""

import re
import secrets
from datetime import timedelta

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from app.api.problems import TooManyAttemptsError
from app.console import queries
from app.console.visits import SESSION_COOKIE, Anyone, Form, Reader, Visit, redirect, signed
from app.keys.access import UnauthenticatedError, key_digest
from app.keys.auth import Keyring

router = APIRouter()

LASTS = timedelta(hours=16)  # a long shift

# A path on this site. A browser takes `//host` and `/\host` for another.
_OWN_PAGE = re.compile(r"/(console/[\w./%-]*)?(\?[\w.=&%+-]*)?", re.ASCII)


@router.get("/console/sign-in")
async def get_form(visit: Anyone, next: str = "/") -> Response:  # noqa: A002
    return visit.page("sign_in.html", next=next, fault=None)


@router.post("/console/sign-in")
async def sign_in(visit: Anyone) -> Response:
    form, say = visit.form, visit.language.say
    key, then = form.get("key", "").strip(), form.get("next", "/")
    keyring: Keyring = visit.request.app.state.keyring
    try:
        if not key:
            raise UnauthenticatedError
        await keyring.check(key, visit.request)
    except UnauthenticatedError:
        return visit.page(
            "sign_in.html", 401, next=then, fault=say("The key is wrong, or has been revoked.")
        )
    except TooManyAttemptsError:
        return visit.page(
            "sign_in.html", 429, next=then, fault=say("Too many wrong keys. Wait a minute.")
        )
    token = await run_in_threadpool(_begin, visit, key_digest(key))
    answer = redirect(then if _OWN_PAGE.fullmatch(then) else "/")
    answer.set_cookie(SESSION_COOKIE, token, int(LASTS.total_seconds()), **visit.cookie_terms)
    return answer


@router.post("/console/sign-out")
def sign_out(visit: Reader, _: Form) -> Response:
    with visit.forecast_cache.runtime.database.write() as connection:
        queries.end(connection, key_digest(visit.secret))
    answer = redirect("/")
    answer.delete_cookie(SESSION_COOKIE, **visit.cookie_terms)
    return answer


def _begin(visit: Visit, digest: str) -> str:
    runtime, token = visit.forecast_cache.runtime, secrets.token_urlsafe(32)
    with runtime.database.write() as connection:
        session, now = queries.Session(signed(token, digest), digest), runtime.clock()
        queries.begin(connection, key_digest(token), session, now, now + LASTS)
    return token
