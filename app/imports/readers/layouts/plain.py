"""Any table, by the roles of its columns. Whatever bears on its rain is honoured, or stops it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

import numpy as np
from numpy.typing import NDArray

from app.errors import InvalidError
from app.imports.readers import logged
from app.imports.readers.cells import Cells, Codes, Measure, Parsed, marked, measured, parse
from app.imports.readers.dates import offset_in
from app.imports.readers.heading import Heading
from app.imports.readers.layouts import qualifiers, variables
from app.imports.readers.layouts.qualifiers import Meaning
from app.imports.readers.layouts.reshaping import Columns, has_station_columns, reshaped
from app.imports.readers.layouts.variables import Candidate, is_rainy, meaning_of
from app.imports.readers.numbers import is_number
from app.imports.readers.options import DatedBy, Hints, OptionNeededError
from app.imports.readers.quantities import Quantity, Units
from app.imports.readers.table import Column, Table, Titles
from app.imports.readers.timing import NOT_DAYS, Dated, dated
from app.imports.readers.titles import (
    DATE_PARTS,
    Role,
    day_columns,
    flag_stem,
    is_dated,
    month_columns,
    named_columns,
    roles_of,
)
from app.imports.readers.zeros import DAY_COLUMNS, without_stray_zeros
from app.science.raindays import DAY
from app.science.screening import Mask
from app.science.stations import Station, name_key
from app.science.variables import AS_OF, RAIN, SO_FAR

# The titles of BMD's compiled record name no unit, and are known to be metric.
_BMD = {*DATE_PARTS, "rainfall", "sunshine", "humidity", "temperature"}
_PLACE = re.compile(
    "(district|upazila|thana|town|city|village|place|area|basin|logger|sensor|device)?(name|code|id|)"
)
_MOST_VARIABLES = 100


def fits(titles: Titles, hints: Hints) -> bool:
    roles, days = roles_of(titles.given, hints), day_columns(titles.given)
    named = {key for key, role in named_columns(hints).items() if not (days and role is Role.VALUE)}
    if not named <= titles.keys:
        return False
    if days:
        return Role.MONTH in roles or Role.DATE in roles
    if month_columns(titles.given):
        return bool({Role.DAY, Role.DATE, Role.YEAR} & {*roles})
    known = Role.VALUE in roles or any(map(meaning_of, titles.given))
    if not is_dated(roles):
        return known and {Role.YEAR, Role.MONTH} <= {*roles}
    return (
        known
        or any(map(is_rainy, titles.given))
        or has_station_columns(titles.given, hints.register)
    )


def read(table: Table, heading: Heading, hints: Hints) -> Cells:
    hints.used.update(("date_column", "station_column", "value_column"))
    columns = reshaped(Columns.of(table, hints), heading, hints)
    dates = columns.dates or _dated(columns, heading, hints)
    stations = _stations(columns, heading, hints)
    codes = stations.codes if stations else np.zeros(len(columns.lines), np.int32)
    within_days = bool(hints.options.logger) or logged.is_within_days(dates, codes)
    metric = Units.METRIC if table.titles.keys >= _BMD else None
    measures, rows_of, left = _measures(columns, heading, hints, metric)
    if RAIN not in measures:
        variables.require_rain_read(left, heading, hints)
    if not measures:
        raise InvalidError("no column holds a known variable, such as rain_mm")
    unused = [column for _, column in left]
    if within_days:
        unused += [measure.column for name, measure in measures.items() if name != RAIN]
        if RAIN not in measures:
            raise InvalidError("it holds hours, not days, and only rain can be added up")
        measures = {RAIN: measures[RAIN]}
    missing = {*hints.listed("missing"), *heading.missing}
    marks = dict.fromkeys(measures, Codes(missing))
    if RAIN in measures:
        marks[RAIN] = Codes(missing, hints.listed("trace"))
    # A tenth of a millimetre is too coarse for a tip of a hundredth of an inch.
    values = measured(measures, marks, digits=4 if within_days else 1)
    if columns.layout == DAY_COLUMNS:
        values = [*map(without_stray_zeros, values)]
    values, blank, flags_read = _qualified(values, measures, columns, dates, codes, hints)
    unused = [
        c
        for c in (*unused, *columns[Role.FLAG], *columns[Role.REMARK])
        if c.title not in flags_read
    ]
    _require_no_other_meaning(columns, unused, stations, hints)
    as_of = [column for column in unused if name_key(column.title) == name_key(AS_OF)]
    cells = Cells(
        columns.layout,
        columns.lines,
        dates,
        stations,
        _with_times_so_far(values, as_of),
        [column.title for column in unused if column.title and column not in as_of],
        positions=_positions(columns, heading),
        rain_unit=variables.named_unit(measures[RAIN]) if RAIN in measures else None,
        blank=None if blank is None else blank & rows_of.get(RAIN, True),
    )
    if RAIN not in measures:
        return cells
    if within_days:
        kind = hints.take("logger") or logged.kind_of(values[0].values, dates, codes)
        return replace(cells, layout=f"a logger's {kind}", logger=kind)
    if dates.clock_s is None and hints.take("dated_by") is DatedBy.START:
        return replace(cells, day_end=_next_day_end)
    if heading.by_start and not hints.options.dated_by:
        raise OptionNeededError(
            "its heading may date rain by its day's start; give --dated-by start or end",
            {"dated_by": DatedBy.START},
        )
    return cells


def stated_position(heading: Heading, rows: int) -> Column | None:
    return heading.position and Column.constant("", "{}\n{}".format(*heading.position), rows)


def _next_day_end(station: Station, day: date) -> datetime:
    return station.calendar.rain_day_end(day + DAY)


def _dated(columns: Columns, heading: Heading, hints: Hints) -> Dated:
    dating = columns.dating()
    if not is_dated([*map(Role, dating)]):
        raise InvalidError(NOT_DAYS)
    dates = dated(dating, hints.options.date_order, hints.now.date())
    zones = [
        zone for c in dating.values() if (zone := offset_in(c.title.replace("_", " "))) is not None
    ]
    if dates.clock_s is None:
        if hints.options.logger:
            raise InvalidError(
                "--logger needs each row's time; name it with --date-column DATE,TIME"
            )
        if zones and not hints.options.dated_by:
            raise OptionNeededError(
                "its days are another zone's; say with --dated-by start or end which of the "
                "station's rain days each date is nearest to",
                {"dated_by": DatedBy.START},
            )
        return dates
    assert dates.offset_s is not None
    if zones:
        return dates._replace(offset_s=np.nan_to_num(dates.offset_s, nan=zones[0]))
    if heading.in_utc and np.isnan(dates.offset_s).all() and not hints.options.times_in:
        raise OptionNeededError(
            "its heading speaks of UTC; give the zone of its times with --times-in",
            {"times_in": heading.in_utc},
        )
    return dates


def _stations(columns: Columns, heading: Heading, hints: Hints) -> Column | None:
    if named := [*columns[Role.STATION_ID], *columns[Role.STATION]]:
        return Column.joined(named, "\n")
    return (
        Column.constant("", "\n".join(heading.stations), len(columns.lines))
        if heading.stations
        else None
    )


def _positions(columns: Columns, heading: Heading) -> Column | None:
    if columns[Role.LATITUDE] and columns[Role.LONGITUDE]:
        return Column.joined([columns[Role.LATITUDE][0], columns[Role.LONGITUDE][0]], "\n")
    return stated_position(heading, len(columns.lines))


def _measures(
    columns: Columns, heading: Heading, hints: Hints, usual: Units | None
) -> tuple[dict[str, Measure], dict[str, Mask], list[Candidate]]:
    """Return each variable's column, its rows if it has only some, and the columns left over."""
    titled = [Candidate(meaning_of(column.title), column) for column in columns[None]]
    units, reshaped_ = next(iter(columns[Role.UNIT]), None), columns.layout != "table"
    named = bool(hints.options.value_column) and not reshaped_
    if not columns[Role.VALUE] or (
        any(each.meaning for each in titled) and not (named or reshaped_)
    ):
        measures, left = variables.choose(titled, heading, hints, None, usual)
        if units and (name := RAIN if RAIN in measures else next(iter(measures), None)):
            own = Candidate(meaning_of(measures[name].column.title), measures[name].column)
            measures |= variables.choose([own], heading, hints, units)[0]
        return measures, {}, left + [Candidate(None, column) for column in columns[Role.VALUE]]
    value, rows_of = columns[Role.VALUE][0], dict[str, Mask]()
    if columns[Role.VARIABLE] and not named:
        candidates, rows_of = _by_variable(columns[Role.VARIABLE][0], value, hints)
    else:
        candidates = [Candidate(variables.lone_variable(value.title, heading, hints), value)]
    measures, left = variables.choose(candidates, heading, hints, units)
    rows = {
        name: rows_of[m.column.title] for name, m in measures.items() if m.column.title in rows_of
    }
    if reshaped_:  # the others describe a whole row, as its total does
        return measures, rows, left + [Candidate(None, c) for _, c in titled if RAIN in measures]
    others = [Candidate(None if m and m.name in measures else m, column) for m, column in titled]
    more, unread = variables.choose(others, heading, hints) if named else ({}, others)
    return measures | {name: m for name, m in more.items() if m.unit}, rows, left + unread


def _by_variable(
    names: Column, value: Column, hints: Hints
) -> tuple[list[Candidate], dict[str, Mask]]:
    """Split a column of values by the variable that each row names."""
    if len(titles := sorted(set(names.texts))) > _MOST_VARIABLES:
        raise InvalidError(f"it names more than {_MOST_VARIABLES} variables")
    rows_of = {title: names.where(title.__eq__) for title in titles}
    return [
        Candidate(meaning_of(title), value.only(rows)._replace(title=title))
        for title, rows in rows_of.items()
        if not hints.ignores(title)
    ], rows_of


def _qualified(
    values: list[Parsed],
    measures: dict[str, Measure],
    columns: Columns,
    dates: Dated,
    stations: NDArray[np.int32],
    hints: Hints,
) -> tuple[list[Parsed], Mask | None, set[str]]:
    """Apply flags and periods. Return the values, where rain is missing, and the flags' titles."""
    by_name, read, blank = {each.name: each for each in values}, set(), None
    flags = [
        *columns[Role.FLAG],
        *map(qualifiers.telling_remarks, columns[Role.REMARK]),
        *filter(qualifiers.looks_like_flags, columns[None]),
    ]
    for name in measures:
        its = [column for column in flags if _qualifies(column, name, measures, columns)]
        read |= {column.title for column in its if any(column.texts)}
        meanings = qualifiers.meanings_of(its, by_name[name], hints)
        by_name[name].values[meanings >= Meaning.IN_TOTAL] = np.nan
        if name != RAIN:
            continue
        rain = by_name[RAIN]
        if (traces := meanings == Meaning.TRACE).any():
            rain.values[traces & np.isnan(rain.values)] = 0
            by_name["trace"] = marked(
                "trace", traces | (by_name.get("trace", marked("", traces)).values == 1)
            )
        blank = np.isnan(rain.values)
        periods = [*map(qualifiers.days_covered, columns[Role.PERIOD]), by_name.get("rain_days")]
        spans = next(filter(None, periods), None) or marked("rain_days", np.zeros_like(blank))
        by_name[RAIN], days = qualifiers.with_spans(
            rain, meanings, spans.values, dates.days, stations
        )
        if columns[Role.PERIOD]:
            days[blank] = np.nan
        if not np.isnan(days).all():
            by_name["rain_days"] = spans._replace(values=days)
    return list(by_name.values()), blank, read


def _qualifies(flags: Column, name: str, measures: dict[str, Measure], columns: Columns) -> bool:
    """Say whether a column of flags is a variable's: by its title, or else by being no other's."""
    stem = flag_stem(flags.title)
    owners = [
        column.title
        for column in (*columns[None], *columns[Role.VALUE])
        if len(stem) > 1 and column is not flags and name_key(column.title).startswith(stem)
    ]
    if owners:
        return measures[name].column.title in owners
    return name == RAIN or RAIN not in measures or bool(columns[Role.VARIABLE])


def _with_times_so_far(values: list[Parsed], as_of: Sequence[Column]) -> list[Parsed]:
    """Add the time of each rain so far, as an export gives it."""
    so_far = next((each for each in values if each.name == SO_FAR), None)
    if not so_far:
        return values
    if not as_of:
        raise InvalidError(f"{SO_FAR} needs a column {AS_OF}")

    def read(text: str) -> float:
        moment = datetime.fromisoformat(text)
        return moment.timestamp() if moment.tzinfo else np.nan

    times_s = parse(AS_OF, as_of[0], read).values
    untimed, cause = ~np.isfinite(times_s) & ~np.isnan(so_far.values), so_far.cause
    so_far.values[untimed] = np.inf
    untimed_cause = f"its {AS_OF} is no time like 2024-06-17T14:00+06:00"
    timed = so_far._replace(cause=lambda row: untimed_cause if untimed[row] else cause(row))
    times = Parsed(AS_OF, np.where(np.isfinite(so_far.values), times_s, np.nan), str)
    return [*(timed if each is so_far else each for each in values), times]


def _require_no_other_meaning(
    columns: Columns, unused: Sequence[Column], stations: Column | None, hints: Hints
) -> None:
    """Stop at an unread column that may say whose a row is, what it holds, or how long it is."""
    for column in columns[Role.START]:
        cause = f"column {column.title!r} may give rows other lengths than a day"
        raise OptionNeededError(
            f"{cause}; if not, pass over it with --ignore", hints.ignoring(column.title)
        )
    for column in () if columns[Role.VALUE] else columns[Role.VARIABLE]:
        said = {meaning_of(text) or Quantity(text, None) for text in column.texts if text}
        if len({each.name for each in said}) > 1 or any(
            meaning_of(t) and not is_rainy(t) for t in column.texts
        ):
            raise InvalidError(
                f"column {column.title!r} names each row's variable, so title the values' column "
                "Value; or pass over it with --ignore"
            )
    if stations and stations.title:
        return
    for column in unused:
        names = [text for text in column.texts[:1_000] if text]
        known = {s.id for text in names if not is_number(text) and (s := hints.register.get(text))}
        # A column with another value on every row only counts them.
        placed = column.title and _PLACE.fullmatch(name_key(column.title)) and len(names) > 1
        placed = placed and (
            len(column.texts) < len(column.codes) or not any(map(is_number, names))
        )
        if len(known) > 1 or placed or (known and not stations and not hints.options.station):
            if not name_key(column.title):
                raise InvalidError("a column with no title names stations; title it Station")
            raise OptionNeededError(
                f"column {column.title!r} may name each row's station; give it as "
                "--station-column, or pass over it with --ignore",
                {"station_column": column.title},
            )
