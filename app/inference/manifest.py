"""What a bundle says about itself. docs/bundles.md describes the format."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from app.core.raindays import Issue
from app.core.stations import Station
from app.inference.fallback import LEADS, Evidence

FORMAT = 1
MANIFEST_FILE = "manifest.json"
TABLES_FILE = "tables.npz"

FileName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
ByLead = Annotated[list[float], Field(min_length=LEADS, max_length=LEADS)]
ByEvidence = Annotated[dict[Evidence, ByLead], Field(min_length=len(Evidence))]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Period(_Part):
    first: date
    last: date


class Model(_Part):
    """One member for one issue: features in, an anomaly per lead out."""

    member: str
    issue: Issue
    file: FileName
    features: list[str]
    weights: ByLead
    export_error: float  # the largest gap from the native model that the gate saw


class Scores(_Part):
    """By lead, with every report in. Each stands beside climatology's."""

    crps_mm: ByLead
    climatology_crps_mm: ByLead
    accuracy: ByLead
    climatology_accuracy: ByLead


class Manifest(_Part):
    format: int
    version: str
    credit: str
    trained: Period
    validated: Period
    scored: Period  # the years after validation; the validation years if none were given
    variables: list[str]
    models: list[Model]
    scores: dict[Issue, Scores]
    skill: Annotated[dict[Issue, ByEvidence], Field(min_length=len(Issue))]
    stations: list[Station]
    checksums: dict[FileName, str]
