"""What a sender is told about the observations that it sent."""

import datetime as dt

from pydantic import Field

from app.forecasts.schemas import Forecast
from app.platform.documents import Document
from app.quality.flags import Check, Status


class Flag(Document):
    station: str
    date: dt.date
    field: str
    value: float
    check: Check
    cause: str
    status: Status
    withheld: bool
    """Forecasts do not use it."""


class Receipt(Document):
    """What a request stored. Counts are of observations, each one station's day."""

    stored: int
    corrected: int
    unchanged: int
    kept: int
    """The store kept its own: a correction made by hand, or a better source's value."""
    flags: list[Flag]
    """Values that are worth a second look. They are stored all the same."""


class StationReceipt(Receipt):
    forecast: Forecast | None = Field(description="Null if the station has no forecast.")
