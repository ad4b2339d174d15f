"""A bundle's model card: what it learnt from, and how well it did."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from app.science.gap_features import Source
from app.science.months import month_of_year
from app.science.raindays import Days, Issue

Figure = Literal["dry_days", "rain_mm"]
FIGURES: tuple[Figure, ...] = get_args(Figure)
SEASONS = ("Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov")


def season_of(days: Days) -> NDArray[np.int64]:
    return (month_of_year(days) + 1) % 12 // 3


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Score(Section):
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


class MemberScore(Section):
    """One member's weight and skill at one issue. Lists are by lead."""

    member: str
    issue: Issue
    weight: list[float]
    skill: list[float]
    """Alone, with a calibration of its own."""
    loss_without: list[float]
    """The skill that the blend loses when it is weighted and calibrated without this member."""


class Reliability(Section):
    """Forecasts that gave a like chance of reaching an amount. The card's are at lead 1."""

    issue: Issue
    amount_mm: int
    forecasts: int
    chance: float
    happened: float


class MonthScore(Section):
    """One station's scores for a monthly figure, beside those of each calendar month's mean."""

    job: str
    """`mid_month`, `next_month`, `year_ahead`, `silent_SOURCE`, or `process_NAME` for one alone."""
    figure: Figure
    station: str
    months: int
    rmse: float
    calendar_rmse: float
    r2: float
    """Squared correlation."""
    calendar_r2: float
    in_range: float | None
    """The share of `varying_months` that lay in their 80% range."""


class DayScore(Section):
    """How often a station's missed days would have been given the right class."""

    source: Source
    station: str
    days: int
    accuracy: float
    climatology_accuracy: float


class MonthlyScores(Section):
    varying_months: list[int]
    """The eight in which dry days vary most."""
    trend: dict[Figure, bool]
    """Whether the validation years supported one."""
    months_ahead: dict[Figure, int]
    """How far the process that looks ahead is served. Past that, it had no skill."""
    blend: dict[str, dict[Figure, float]]
    """By `SOURCE.PROCESS`, that process's weight beside the sum of a silent month's days."""
    months: list[MonthScore]
    days: list[DayScore]


class Data(Section):
    """A summary of the data in the training and validation years."""

    values: dict[str, int]
    """Those used, by variable."""
    left_out: dict[str, int]
    """Those that failed a check, by check."""
    misdated_gauges: list[str]
    wet_months: list[int]
    """The network's four wettest."""


class Card(Section):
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
    monthly: MonthlyScores | None = None
    limits: list[str]
