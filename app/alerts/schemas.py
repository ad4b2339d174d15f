"""Alerts, as users receive them."""

import datetime as dt
from typing import Literal

from pydantic import AwareDatetime, Field, computed_field

from app.alerts.rules import Level, Terms
from app.forecasts.schemas import Stamp
from app.platform.documents import Document

Status = Literal["active", "cancelled", "expired"]
Cause = Literal["reports", "correction", "review", "rule", "time", "restore"]


class Window(Document):
    date: dt.date
    """The window's last rain day."""
    valid_from: AwareDatetime
    valid_to: AwareDatetime
    ended: bool
    threshold_mm: float
    observed_mm: float | None
    """With the rain so far today. Null where nothing in it has been observed."""
    days_missing: int
    """Past days without an amount. With any, the amount and the chance may be higher."""
    chance: float
    reached: bool
    """Whether observed rain alone has reached the threshold."""
    review: Literal["confirmed", "overridden"] | None

    def rank(self) -> tuple[float, ...]:
        """Return a sort key that is higher for a surer window, and then for a wetter one."""
        return self.reached, self.review == "overridden", self.chance, self.observed_mm or 0


class Doubt(Document):
    """A flagged value that nobody has accepted or corrected."""

    station: str
    date: dt.date
    field: str
    value: float
    cause: str


class HeavyReport(Document):
    """A recent day's heavy rain, at the station or near it."""

    station: str
    date: dt.date
    rain_mm: float
    raised_it: bool = False
    """It was known when a forecast window joined the alert, so taking it back can end that."""


class Alert(Document):
    id: str
    sequence: int
    """Rises with each message, by far at a restore. Drop one that is not above the last."""
    status: Status
    """Neither `cancelled` nor `expired` is an all-clear."""
    cause: Cause
    """Why this message was sent."""
    exercise: bool
    """True in a drill and in the demo: do not act on it."""
    drill: str | None
    station: str | None
    station_name: str | None
    area: str | None = None
    """In an alert on an area's mean rain, whose `station` is null."""
    area_name: str | None = None
    rule: str
    headline: str = ""
    issued_at: AwareDatetime
    updated_at: AwareDatetime
    expires_at: AwareDatetime
    windows: list[Window]
    """The windows that met the rule."""
    flags: list[Doubt]
    forecast: Stamp | None
    leans_on: list[HeavyReport] = Field([])
    """The heavy reports that weigh most in its forecast windows."""
    terms: Terms

    @computed_field  # type: ignore[prop-decorator]
    @property
    def level(self) -> Level:
        return self.terms.level

    @computed_field  # type: ignore[prop-decorator]
    @property
    def certainty(self) -> Literal["observed", "likely", "possible"]:
        window = max(self.windows, key=Window.rank)
        if window.reached:
            return "observed"
        return "likely" if window.chance > 0.5 or window.review == "overridden" else "possible"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unconfirmed(self) -> bool:
        """Whether the alert rests on flagged values, which `flags` lists."""
        return bool(self.flags)

    @property
    def place(self) -> str:
        """The id of its station or its area."""
        return self.station or self.area or ""

    @property
    def event(self) -> str:
        kind = "issued" if self.sequence == 1 else self.status.replace("active", "updated")
        return f"alert.{kind}"
