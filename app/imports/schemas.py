"""What a sender is told of an import."""

import datetime as dt
from typing import Literal

from pydantic import AwareDatetime, Field

from app.observations.merging import Provenance
from app.platform.documents import Document
from app.reports.schemas import Receipt

LineOutcome = Literal["unchanged", "kept", "stored", "corrected", "flagged", "rejected"]

_NAMED_STATIONS = 10


class Finding(Document):
    """A finding about one line of a file, or about several lines that share it."""

    file: str
    line: int
    last_line: int
    outcome: LineOutcome
    field: str
    cause: str

    def __str__(self) -> str:
        lines = f"{self.line}-{self.last_line}" if self.last_line > self.line else self.line
        return f"{self.file}:{lines}: {self.field}: {self.cause}"


class FileRead(Document):
    name: str
    layout: str
    modelled: bool
    source: Provenance
    stations: list[str]
    first_day: dt.date | None
    last_day: dt.date | None
    rain_unit: str | None
    """The unit that its rain was taken to be in. Null if it has none."""
    lines: dict[LineOutcome, list[tuple[int, int]]]
    """Runs of lines, first and last. A line that is rejected in part is listed twice."""

    def summary(self) -> str:
        more = len(self.stations) - _NAMED_STATIONS
        stations = ", ".join(self.stations[:_NAMED_STATIONS]) + f" and {more} more" * (more > 0)
        rain = f"rain in {self.rain_unit}" if self.rain_unit else "no rain"
        read = f"{stations}; {self.first_day} to {self.last_day}; {rain}; from a {self.source}"
        return read if self.stations else "nothing was read"


class ImportReport(Receipt):
    import_id: int | None
    """For undoing it. Null if it changed nothing."""
    dry_run: bool
    flagged: int
    """Values. `flags` lists the first 10,000."""
    rejected: int
    """Cells and rows that were set aside."""
    files: list[FileRead]
    findings: list[Finding]
    """Why lines were rejected, flagged, kept or corrected."""
    remarks: list[str]


class PastImport(Document):
    id: int
    received_at: AwareDatetime
    sources: list[str]
    first_day: dt.date | None
    last_day: dt.date | None
    undone_at: AwareDatetime | None


class Undone(Document):
    """What undoing an import changed, as counts of values."""

    restored: int
    removed: int
    repeated_by: list[int] = Field([], exclude_if=lambda given: not given)
    """Other imports that gave the same values, which therefore stay."""
