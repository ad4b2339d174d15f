"""Who may do what."""

import hashlib
import secrets
from dataclasses import dataclass
from enum import StrEnum

from app.errors import BrishtiError


class Role(StrEnum):
    """A key's role. Each may do all that the one before it may."""

    READER = "reader"
    OBSERVER = "observer"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class UnauthenticatedError(BrishtiError):
    """The request has no key, or a wrong one."""


class ForbiddenError(BrishtiError):
    """The key is valid, but its role or its stations do not allow the request."""


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    stations: frozenset[str] | None = None  # None means all

    def holds(self, role: Role) -> bool:
        return list(Role).index(self.role) >= list(Role).index(role)

    def require(self, role: Role) -> None:
        if not self.holds(role):
            raise ForbiddenError(f"this needs the {role} role, and the key's is {self.role}")

    def require_station(self, station_id: str) -> None:
        if self.stations is not None and station_id not in self.stations:
            raise ForbiddenError(f"this key may not report for station {station_id}")


def new_key() -> str:
    return "brishti_" + secrets.token_urlsafe(32)


def key_digest(key: str) -> str:
    # A key holds 256 random bits, so a slow, salted hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
