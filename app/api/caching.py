"""Encoded answers, and conditional requests for them."""

from dataclasses import dataclass
from email.utils import formatdate, parsedate_to_datetime
from typing import Any, Self

from fastapi import Response
from starlette.datastructures import Headers

NOT_MODIFIED: dict[str, Any] = {"description": "The client's copy is current."}


@dataclass(frozen=True)
class Encoded:
    """One version of a resource, with both of its possible answers built in advance."""

    etag: str
    modified_s: int | None
    full: Response
    not_modified: Response

    @classmethod
    def of(
        cls, body: bytes, media_type: str, tag: str, modified_s: int, *, dated: bool = True
    ) -> Self:
        """`dated` says that no two versions share a second, so that a date can validate."""
        headers = {
            "ETag": f'"{tag}"',
            "Last-Modified": formatdate(modified_s, usegmt=True),
            # Caches may keep it but must ask first: any report can change it.
            "Cache-Control": "no-cache",
        }
        full, not_modified = Response(body, 200, headers, media_type), Response(None, 304, headers)
        return cls(headers["ETag"], modified_s if dated else None, full, not_modified)

    def answer(self, headers: Headers) -> Response:
        return self.not_modified if self._is_held(headers) else self.full

    def _is_held(self, headers: Headers) -> bool:
        # RFC 9110, 13.2.2: with If-None-Match, If-Modified-Since is ignored.
        if tags := headers.get("if-none-match"):
            return self.etag in tags or tags == "*"
        since = headers.get("if-modified-since")
        if since is None or self.modified_s is None:
            return False
        try:
            return parsedate_to_datetime(since).timestamp() >= self.modified_s
        except (ValueError, OverflowError):
            return False
