"""A bundle's model card: what it learnt from, and how well it did."""

from pydantic import BaseModel, ConfigDict

from app.core.raindays import Issue


class Part(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Score(Part):
    forecasts: int
    crps_mm: float
    climatology_crps_mm: float
    persistence_crps_mm: float
    """The error of saying that the latest reported amount will fall each day."""
    skill: float
    """The share of climatology's error that is removed."""
    skill_interval: tuple[float, float]
    """95%, from resampling blocks of 30 days with all their stations."""


class LeadScore(Score):
    issue: Issue
    lead: int


class SeasonScore(LeadScore):
    season: str


class StationScore(LeadScore):
    station: str


class TotalScore(Score):
    issue: Issue
    days: int
    above_q90_in_wet_months: float | None
    """The share of totals that passed their 0.9 quantile."""


class MemberScore(Part):
    """Lists are by lead."""

    member: str
    issue: Issue
    weight: list[float]
    skill: list[float]
    """Alone, with a calibration of its own."""
    loss_without: list[float]
    """The skill that the blend loses when it is weighted and calibrated without this member."""


class Reliability(Part):
    """Lead-1 forecasts that gave a like chance of reaching an amount."""

    issue: Issue
    amount_mm: int
    forecasts: int
    chance: float
    happened: float


class Data(Part):
    """Of the training and validation years."""

    values: dict[str, int]
    """Those used, by variable."""
    left_out: dict[str, int]
    """Those that failed a check, by check."""
    misdated_gauges: list[str]
    wet_months: list[int]
    """The network's four wettest."""


class Card(Part):
    held_out: bool
    """False where the scores are of the validation years, which flatters them."""
    seed: int
    data: Data
    by_lead: list[LeadScore]
    by_season: list[SeasonScore]
    by_station: list[StationScore]
    totals: list[TotalScore]
    members: list[MemberScore]
    reliability: list[Reliability]
    limits: list[str]
