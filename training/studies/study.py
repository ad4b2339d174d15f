"""What a recipe is given, and what it hands to the runner."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pydantic import BaseModel

from app.imports.readers.dates import DateOrder
from app.imports.readers.quantities import Units

Protocol = Literal["paper", "forecast"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)

QUICK_ROWS = 2_000
QUICK_DIVISOR = 15


@dataclass(frozen=True)
class Request:
    files: Sequence[Path] = field(repr=False)  # a run is known by their content
    quick: bool = False
    seed: int = 0
    stations: Path | None = None
    timezone: str | None = None
    rain_day_hour: int | None = None
    station: str | None = None
    units: Units | None = None
    date_order: DateOrder | None = None
    # What the reader of the report should know about the data. Readers and recipes add to it.
    notes: list[str] = field(default_factory=list, repr=False)

    def count(self, full: int) -> int:
        """Of trees, epochs, draws and the like."""
        return max(full // QUICK_DIVISOR, 1) if self.quick else full


class Score(BaseModel, frozen=True):
    """An item of `results.json`."""

    protocol: Protocol
    variant: str
    station: str | None
    model: str
    metric: str
    value: float
    published: float | None = None


class Plot(BaseModel):
    protocol: Protocol
    variant: str
    title: str
    svg: str


class Findings(BaseModel):
    scores: list[Score] = []
    plots: list[Plot] = []
    notes: list[tuple[Protocol, str, str]] = []  # with the variant that each belongs under

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(**{name: [*items, *getattr(other, name)] for name, items in self})


class Step(NamedTuple):
    """The unit of progress and of resuming. It needs nothing from another step."""

    label: str
    run: Callable[[], Findings]


@dataclass(frozen=True)
class Study:
    title: str
    paper: str
    readings: Mapping[Protocol, str]  # what each protocol does, and our reading of the paper
    steps: Callable[[Request], Iterable[Step]]
    tables: Sequence[Sequence[str]]  # metrics to show together. The very first is plotted
    published: Mapping[tuple[str, str], Mapping[str, float]]  # by variant and model, then metric
