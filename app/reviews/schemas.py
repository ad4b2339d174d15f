"""Reviews and decisions, as users receive them."""

import datetime as dt
from typing import Literal

from pydantic import AwareDatetime, ConfigDict, Field

from app.forecasts.schemas import Day, Reviewed, Stamp
from app.platform.documents import Document
from app.science.routing import Intensity, Ruling

ReviewStatus = Literal["open", "lapsed"] | Ruling


class Figures(Stamp):
    """The model's own figures for a day, without any reviewer's decision."""

    model_version: str
    issued_at: AwareDatetime
    stale: bool
    day: Day

    @property
    def heavy_chance(self) -> float:
        return self.day.intensity.probabilities["heavy"]


class Decision(Reviewed):
    reason: str
    source: str
    model: Figures
    """As they were when it was decided."""


class Review(Document):
    id: str
    station: str
    date: dt.date
    status: ReviewStatus
    """`lapsed` where the day ended, or the risk passed, with no decision standing."""
    requested_at: AwareDatetime
    heavy_chance: float
    model: Figures
    decisions: list[Decision]
    """Oldest first."""


class Seen(Document):
    """What a reviewer had before them. If it has changed since, the decision gets 409."""

    model_config = ConfigDict(extra="forbid")

    decisions: int | None = Field(None, ge=0, le=1_000)
    """How many the review had. 0 for a day that had no review."""
    class_: Intensity | None = Field(None, alias="class")
    """The likeliest class. Only a confirmation is held to it."""
