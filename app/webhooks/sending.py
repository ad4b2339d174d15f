"""One attempt at a delivery, as Standard Webhooks specifies it."""

import asyncio
import base64
import hmac
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import NamedTuple

import httpx

from app.errors import FieldError
from app.webhooks.addresses import Address, Networks, parsed, resolved
from app.webhooks.delivery_queries import Outgoing
from app.webhooks.queries import Webhook

TIMEOUT_S = 15
CONNECT_S = 5  # for each of a host's addresses

_PREFIX = "whsec_"
_MOST_LOOKUPS = 1_000


class Attempt(NamedTuple):
    at_s: float
    seconds: float
    status_code: int | None
    error: str | None
    retry_after_s: float = 0

    @property
    def succeeded(self) -> bool:
        return self.status_code is not None and httpx.codes.is_success(self.status_code)


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Sender:
    def __init__(self, allowed: Networks) -> None:
        self._allowed = allowed
        # Apart from the loop's few threads, which one slow name server could use up.
        self._lookups = ThreadPoolExecutor(_MOST_LOOKUPS, "lookup")

    async def send(self, webhook: Webhook, outgoing: Outgoing) -> Attempt:
        start, code, error, wait_s = time.time(), None, None, 0.0
        try:
            async with asyncio.timeout(TIMEOUT_S):
                response = await self._post(webhook, outgoing)
            code, wait_s = response.status_code, _retry_after_s(response.headers)
        except TimeoutError:
            error = f"no answer within {TIMEOUT_S} seconds"
        except FieldError as refused:
            error = str(refused)
        except Exception as failure:  # whatever a receiver provokes is its failure, and not ours
            error = f"{type(failure).__name__}: {failure!s:.200}"
        return Attempt(start, time.time() - start, code, error, wait_s)

    @cached_property
    def _transport(self) -> httpx.AsyncHTTPTransport:
        # Not a client, so no redirect, proxy or cookie. Connections are not kept, because they
        # would be shared by address, and each is verified for one name.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        return httpx.AsyncHTTPTransport(limits=limits)

    async def _post(self, webhook: Webhook, outgoing: Outgoing) -> httpx.Response:
        url, loop = parsed(webhook.url), asyncio.get_running_loop()
        *others, last = await loop.run_in_executor(self._lookups, resolved, url, self._allowed)

        async def post_to(address: Address) -> httpx.Response:
            # To the address that was checked: a second lookup could give another.
            request = httpx.Request(
                "POST",
                url.copy_with(host=str(address)),
                headers={"Host": url.netloc.decode(), **_headers(webhook, outgoing)},
                content=outgoing.body,
                extensions={
                    "sni_hostname": url.raw_host.decode(),
                    "timeout": {"connect": CONNECT_S},
                },
            )
            response = await self._transport.handle_async_request(request)
            await response.aclose()  # its body is never read
            return response

        for address in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await post_to(address)
        return await post_to(last)


def _headers(webhook: Webhook, outgoing: Outgoing) -> dict[str, str]:
    now_s = int(time.time())
    signed = f"{outgoing.event_id}.{now_s}.".encode() + outgoing.body
    old = webhook.old_secret if now_s < webhook.old_until_s else None
    keys = (base64.b64decode(s.removeprefix(_PREFIX)) for s in (webhook.secret, old) if s)
    signatures = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in keys)
    return {
        "Content-Type": "application/json",
        "User-Agent": "Brishti",
        "webhook-id": outgoing.event_id,
        "webhook-timestamp": str(now_s),
        "webhook-signature": " ".join(f"v1,{signature}" for signature in signatures),
    }


def _retry_after_s(headers: httpx.Headers) -> float:
    given = headers.get("retry-after", "0")
    try:
        if given.isdecimal():
            return float(given)
        return parsedate_to_datetime(given).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
