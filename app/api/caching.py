"""Encoded answers, and conditional requests for them."""

import hashlib
import time
from dataclasses import dataclass
from email.utils import formatdate, parsedate_to_datetime
from typing import Any, Self

from fastapi import Request, Response
from starlette.datastructures import Headers

NOT_MODIFIED: dict[str, Any] = {"description": "The client's copy is current."}


@dataclass(frozen=True)
class Encoded:
    """One version of a resource, with both of its possible answers built in advance."""

    etag: str
    modified_s: int
    dated: bool
    full: Response
    not_modified: Response

    @classmethod
    def of(
        cls, body: bytes, media_type: str, tag: str, modified_s: int, *, dated: bool = True
    ) -> Self:
        """Build the full and the 304 answers for a body.

        `dated` says that no two versions share a second, so that a date can validate.
        """
        headers = {
            "ETag": f'"{tag}"',
            "Last-Modified": formatdate(modified_s, usegmt=True),
            # Caches may keep it but must ask first: any report can change it.
            "Cache-Control": "no-cache",
        }
        full, not_modified = Response(body, 200, headers, media_type), Response(None, 304, headers)
        return cls(headers["ETag"], modified_s, dated, full, not_modified)

    @classmethod
    def by_content(cls, body: bytes, media_type: str, modified_s: int | None = None) -> Self:
        """Build the answers with a hash of the body as the ETag, which alone can validate.

        This suits a resource that can change twice in a second.
        """
        tag = hashlib.sha256(body).hexdigest()[:20]
        return cls.of(body, media_type, tag, modified_s or int(time.time()), dated=False)

    def answer(self, headers: Headers) -> Response:
        response = self.not_modified if self._client_is_current(headers) else self.full
        if self.modified_s <= (now_s := time.time()):
            return response
        # After a burst, a version's second may lie ahead, and RFC 9110, 8.8.2.1 forbids sending
        # that. An earlier time is safe: sent back as a condition, it gets the whole answer.
        early = Response(response.body, response.status_code, response.headers)
        early.headers["Last-Modified"] = formatdate(int(now_s), usegmt=True)
        return early

    def _client_is_current(self, headers: Headers) -> bool:
        # RFC 9110, 13.2.2: with If-None-Match, If-Modified-Since is ignored.
        if tags := headers.get("if-none-match"):
            return self.etag in tags or tags == "*"
        since = headers.get("if-modified-since")
        if since is None or not self.dated:
            return False
        try:
            return parsedate_to_datetime(since).timestamp() >= self.modified_s
        except (ValueError, OverflowError):
            return False


def reusable(request: Request, encoded: Encoded) -> Response:
    """Answer an open request, and let the same address have this answer until the store changes."""
    request.scope["reusable"] = encoded
    return encoded.answer(request.headers)
