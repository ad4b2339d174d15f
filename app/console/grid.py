"""A day's reports as cells of text, and what typing in them changes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from app.console.language import Language
from app.imports.readers.cells import TRACE
from app.imports.readers.numbers import is_missing, parse_number
from app.science.raindays import DAY, Calendar
from app.science.readings import Readings, Row
from app.science.stations import Station
from app.science.variables import MODELLED, RAIN, VARIABLES, Period


@dataclass
class Cell:
    station: str
    variable: str
    stored: str
    was: str  # as the form first showed it
    text: str
    fault: str = ""
    doubt: str = ""
    confirmed: bool = False

    @property
    def name(self) -> str:
        return f"{self.station}:{self.variable}"


@dataclass
class Line:
    station: Station
    given: dict[str, float]
    cells: list[Cell] = field(default_factory=list)

    @property
    def reported(self) -> bool:
        rain = RAIN in self.given or self.given.get("trace") or self.given.get("rained")
        return bool(rain) and not self.given.get(MODELLED)


class Grid:
    def __init__(
        self,
        day: date,
        stations: Sequence[Station],
        variables: Sequence[str],
        stored: Readings,
        form: Mapping[str, str],
    ) -> None:
        given: dict[str, dict[str, float]] = defaultdict(dict)
        for id_, _, name, value in stored.rows():
            if value is not None:
                given[id_][name] = value
        self.day, self.variables, self._form = day, variables, form
        self.lines = [Line(station, given[station.id]) for station in stations]
        for line in self.lines:
            line.cells = [self._cell(line, variable) for variable in variables]
        self.cells = {(c.station, c.variable): c for line in self.lines for c in line.cells}

    def by_calendar(self) -> dict[Calendar, list[Line]]:
        groups = defaultdict(list)
        for line in self.lines:
            groups[line.station.calendar].append(line)
        return groups

    def period(self, calendar: Calendar, variable: str) -> tuple[datetime, datetime]:
        """Return the local start and end of a variable's period on this day.

        They are the same moment for a value taken at the reading.
        """
        period = VARIABLES[variable].period
        end = calendar.calendar_day_end if period is Period.CALENDAR_DAY else calendar.rain_day_end
        first = self.day if period is Period.READING else self.day - DAY
        return calendar.local(end(first)), calendar.local(end(self.day))

    def changes(self, language: Language) -> list[Row]:
        """Return rows for the cells that were changed to a value. Unreadable cells get a fault."""
        rows: list[Row] = []
        for line in self.lines:
            for cell in line.cells:
                text = cell.text.strip()
                if text not in (cell.was, cell.stored) and not is_missing(text):
                    rows += self._values(line, cell, text, language)
                    # Or a form left open would silently undo somebody else's report.
                    if cell.stored != cell.was:
                        stored = cell.stored or language.number(None)
                        cell.doubt = language.say(
                            "it was changed to {value} meanwhile", value=stored
                        )
        return rows

    def _cell(self, line: Line, variable: str) -> Cell:
        stored, id_ = "", line.station.id
        if not line.given.get(MODELLED):
            stored = str(line.given.get(variable, "")).removesuffix(".0")
            stored = "T" if variable == RAIN and line.given.get("trace") else stored
        name, form = f"{id_}:{variable}", self._form
        was = form.get(f"was:{name}", "") if name in form else stored
        text = form.get(name, stored)
        return Cell(id_, variable, stored, was, text, confirmed=form.get(f"yes:{name}") == text)

    def _values(self, line: Line, cell: Cell, text: str, language: Language) -> Iterator[Row]:
        at, bounds = (cell.station, self.day), VARIABLES[cell.variable]
        if cell.variable == RAIN and TRACE.fullmatch(text):
            yield from ((*at, RAIN, 0), (*at, "trace", 1))
            return
        try:
            value = parse_number(text, set())
        except ValueError:
            cell.fault = language.say("“{text}” is not a number like 12.5", text=text[:40])
            return
        if not bounds.low <= value <= bounds.high:
            cell.fault = language.say(
                "must be from {low} to {high}", low=bounds.low, high=bounds.high
            )
            return
        yield *at, cell.variable, value
        if cell.variable == RAIN and line.given.get("trace"):
            yield *at, "trace", None
