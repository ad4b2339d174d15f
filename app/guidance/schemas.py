"""What senders and operators are told of guidance."""

import datetime as dt

from pydantic import AwareDatetime

from app.platform.documents import Document


class ModelRead(Document):
    model: str
    runs: int
    first_run: AwareDatetime
    last_run: AwareDatetime
    stations: int
    members: int
    periods: int
    rain_days: int
    """Those that the periods cover whole, counted for each run and station."""
    wettest_mm: float
    """In any one period, as a check on the unit."""

    def __str__(self) -> str:
        return (
            f"{self.model}: {self.runs} runs, {self.first_run:%Y-%m-%d %H:%M} to "
            f"{self.last_run:%Y-%m-%d %H:%M} UTC; {self.stations} stations; "
            f"{self.members} members; {self.periods} periods, the wettest "
            f"{self.wettest_mm:g} mm; {self.rain_days} whole rain days"
        )


class GuidanceReport(Document):
    dry_run: bool
    models: list[ModelRead]
    remarks: list[str]


class Horizon(Document):
    days: int
    """From the run's start to the end of the rain day, rounded up."""
    skill: float
    """The share of the gauge forecast's error that it removes. At 0 it moves nothing."""
    tried: bool
    """It has been scored on enough days to be judged."""


class ModelStatus(Document):
    model: str
    credit: str | None
    runs: int
    stations: int
    first_run: AwareDatetime
    last_run: AwareDatetime
    horizons: list[Horizon]
    """Those that it has earned or been tried at, for the morning issue."""


class SourceStatus(Document):
    name: str
    following: bool
    last_fetched_at: AwareDatetime | None
    fault: str | None
    """Why the latest try failed."""


class GuidanceStatus(Document):
    models: list[ModelStatus]
    learnt_to: dt.date | None
    """The last day that has been learnt from."""
    sources: list[SourceStatus]
