"""Failures that a user can act on. HTTP and the command line show the same words."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

LISTED_FAULTS = 20


@dataclass(frozen=True)
class Fault:
    field: str
    cause: str

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause


class BrishtiError(Exception):
    """The base of every expected failure."""


class InvalidError(BrishtiError):
    """Input that cannot be right."""


class FieldError(InvalidError):
    """Invalid input whose faults lie in named fields."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        self.faults = faults[:LISTED_FAULTS]
        unlisted = len(faults) - len(self.faults)
        more = f"; and {unlisted:,} more" if unlisted else ""
        super().__init__("; ".join(map(str, self.faults)) + more)

    @classmethod
    def at(cls, field: str, cause: str) -> "FieldError":
        return cls([Fault(field, cause)])

    @classmethod
    def of(cls, error: ValidationError, *within: int) -> "FieldError":
        details = error.errors(include_url=False, include_input=False)
        return cls([fault_at((*within, *each["loc"]), each["msg"]) for each in details])


class NotFoundError(BrishtiError):
    """No such thing exists."""


class ConflictError(BrishtiError):
    """A sound request that clashes with what is stored."""


class GoneError(BrishtiError):
    """It existed once, and is no longer kept."""


class TooLargeError(BrishtiError):
    """Input past a stated limit."""


class UnavailableError(BrishtiError):
    """The store cannot be used just now; trying again may work."""


class BundleError(BrishtiError):
    """A model bundle that is missing, damaged or from a newer release."""


def fault_at(location: Sequence[int | str], message: str) -> Fault:
    """Spell a validator's location as a path, such as `[2].rain_mm`."""
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part:.60}" for part in location)
    cause = message.removeprefix("Value error, ")
    return Fault(path.lstrip("."), cause.replace("Extra inputs are not permitted", "unknown field"))
