"""What a bundle says about itself. docs/bundles.md describes the format."""

from datetime import date
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from app.models.card import Card, Section
from app.models.fallback import LEADS, Evidence
from app.science.gap_features import Source
from app.science.month_features import MonthModel
from app.science.raindays import Issue
from app.science.stations import Station
from app.science.traces import DEFAULT_SHARES, PERSISTENCES, RANGES_KM

FORMAT = 3
MANIFEST_FILE = "manifest.json"
TABLES_FILE = "tables.npz"
CARD_FILE, SKILL_FILE, RELIABILITY_FILE = CARD_FILES = "CARD.md", "skill.svg", "reliability.svg"

FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
ByLead = Annotated[list[float], Field(min_length=LEADS, max_length=LEADS)]
_ByPersistence = Annotated[
    tuple[NonNegativeFloat, ...], Field(min_length=len(PERSISTENCES), max_length=len(PERSISTENCES))
]
TraceShares = Annotated[
    tuple[_ByPersistence, ...], Field(min_length=len(RANGES_KM), max_length=len(RANGES_KM))
]
ByEvidence = Annotated[dict[Evidence, ByLead], Field(min_length=len(Evidence))]


class Period(Section):
    first: date
    last: date

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"


class Model(Section):
    """One member for one issue: features in, an anomaly per lead out."""

    member: str
    issue: Issue
    file: FileName
    features: list[str]
    weights: ByLead
    export_error: float  # the largest gap from the native model that the gate saw


class MonthlyFile(Section):
    file: FileName
    features: Annotated[list[str], Field(min_length=1)]
    export_error: float


class Monthly(Section):
    """The models of missed days, by what they stand on, and those of whole months."""

    days: dict[Source, MonthlyFile]
    months: dict[MonthModel, MonthlyFile]


class Scores(Section):
    """A bundle's scores by lead, with every report in, each beside climatology's."""

    crps_mm: ByLead
    climatology_crps_mm: ByLead
    accuracy: ByLead
    climatology_accuracy: ByLead


class Manifest(Section):
    format: Annotated[int, Field(ge=1)]
    version: Annotated[FileName, Field(max_length=64)]
    credit: str
    trained: Period
    validated: Period
    scored: Period  # the years after validation; the validation years if none were given
    variables: list[str]
    whole_mm: bool = False  # the gauges report no fractions
    models: list[Model]
    scores: dict[Issue, Scores]
    skill: Annotated[dict[Issue, ByEvidence], Field(min_length=len(Issue))]
    stations: list[Station]
    checksums: dict[FileName, str]
    monthly: Monthly
    trace_shares: TraceShares = DEFAULT_SHARES  # release 0.3.0 learnt none
    card: Card | None = None  # only while `fit` has yet to score it

    @property
    def members(self) -> list[str]:
        return list(dict.fromkeys(model.member for model in self.models))

    @property
    def files(self) -> list[str]:
        """The names of the files that forecasts need, besides the manifest."""
        monthly = [*self.monthly.days.values(), *self.monthly.months.values()]
        return [TABLES_FILE, *(m.file for m in self.models), *(m.file for m in monthly)]
