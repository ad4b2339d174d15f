"""What a user can say about a file. The command line, HTTP and the console all take these."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from app.errors import InvalidError
from app.imports.readers.dates import DateOrder
from app.imports.readers.quantities import Units
from app.observations.merging import Provenance
from app.science.loggers import LoggerKind
from app.science.stations import Register, Station, name_key

_Words = Annotated[str, Field(min_length=1, max_length=500)]


class DatedBy(StrEnum):
    START = "start"
    END = "end"


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    station: _Words | None = None
    """The station, for a file that does not name it."""
    variable: _Words | None = None
    """Such as rain_mm, for a table that does not name its own."""
    units: Units | None = None
    """For a file that does not say its own."""
    date_order: DateOrder | None = None
    """How to read dates such as 01/02/2024."""
    date_column: _Words | None = None
    """One column; or two, as DATE,TIME; or three, as YEAR,MONTH,DAY."""
    station_column: _Words | None = None
    """The column that names the station."""
    value_column: _Words | None = None
    """The column of rain, or of the variable that you name."""
    flag_column: _Words | None = None
    """The column that qualifies those values."""
    flags: _Words | None = None
    """What flags mean, as E=ok,X=missing. The meanings are ok, trace, missing and total."""
    missing: _Words | None = None
    """Codes for a missing value, as -99,8888."""
    trace: _Words | None = None
    """Codes for a trace of rain, as -1."""
    dated_by: DatedBy | None = None
    """Whether rain is dated by the start of its day or interval. By default, by its end."""
    logger: LoggerKind | None = None
    """What rows within a day are: amounts in each interval, a bucket's tips, or a running total."""
    unbroken: bool = False
    """The logger ran throughout the file's days, so a time without a row was dry."""
    times_in: _Words | None = None
    """The zone of the file's times, as UTC or +06:00. By default, the station's."""
    source: Provenance | None = None
    """Where the values come from. A worse source does not replace a better one."""
    ignore: _Words | None = None
    """Columns to pass over, between commas. Also `heading`, and `position`."""
    keep_zeros: bool = False
    """Take a month of zeros as it is, though the file's other years suggest a gap."""
    skip_unknown: bool = False
    """Go on past a file that has no registered station, as is done in a folder."""

    def given(self) -> dict[str, Any]:
        return {name: value for name in ReadOptions.model_fields if (value := getattr(self, name))}


class OptionNeededError(InvalidError):
    """A file that options would read. `options` holds their likeliest values."""

    def __init__(self, cause: str, options: Mapping[str, Any]) -> None:
        super().__init__(cause, options)
        self.cause, self.options = cause, dict(options)

    def __str__(self) -> str:
        return self.cause


@dataclass(frozen=True)
class Hints:
    """The options of one import, with all else that its readers need to know."""

    options: ReadOptions
    register: Register
    now: datetime
    # So that an option which no file has a use for can stop the import.
    used: set[str] = field(default_factory=set)

    def take(self, name: str) -> Any:
        """Return an option's value, and count it as used."""
        self.used.add(name)
        return getattr(self.options, name)

    def listed(self, name: str) -> list[str]:
        """Return the items of an option that is a list between commas, and count it as used."""
        return [item.strip() for item in (self.take(name) or "").split(",") if item.strip()]

    def ignores(self, title: str) -> bool:
        """Say whether `--ignore` names this, and if so count it as used."""
        ignored = name_key(title) in map(name_key, (self.options.ignore or ",").split(","))
        if ignored and title:
            self.used.add("ignore")
        return ignored and bool(name_key(title))

    def ignoring(self, title: str) -> dict[str, str]:
        """Return the option that would ignore this too."""
        return {"ignore": ",".join(filter(None, (self.options.ignore, title.replace(",", ""))))}

    @property
    def station(self) -> Station | None:
        if not (name := self.options.station):
            return None
        if not (station := self.register.get(name)):
            raise InvalidError(f"--station names the unknown station {name[:60]!r}")
        return station


def as_arguments(options: Mapping[str, Any]) -> str:
    """Spell options as they are typed in a shell."""
    return " ".join(
        f"--{name.replace('_', '-')}" + ("" if value is True else f" {shlex.quote(str(value))}")
        for name, value in options.items()
    )
