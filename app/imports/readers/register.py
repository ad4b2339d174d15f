"""Reading station registers from files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from app.errors import Fault, FieldError, InvalidError
from app.imports.readers.numbers import decimal_marks, is_missing, parse_number, parse_yes_no
from app.imports.readers.sources import expand, naming, texts
from app.imports.readers.table import Table, Titles, read_table
from app.science.stations import Register, Station, distances_km, name_key, slug

BMD_REGISTER = Path(__file__).parents[2] / "bundled" / "stations.csv"

# Lists of one network round their positions, and differ by less than this.
SAME_GAUGE_KM = 1.0

_MEANINGS = {name_key(name): name for name in Station.model_fields} | {
    "stationid": "id",
    "station": "name",
    "stationname": "name",
    "lat": "latitude",
    "lon": "longitude",
    "long": "longitude",
    "lng": "longitude",
    "latituden": "latitude",
    "longitudee": "longitude",
    "elevation": "elevation_m",
    "elavationm": "elevation_m",  # so spelt in BMD's list
    "stnnum": "aliases",  # the Bureau of Meteorology's number, by which its files go
}
_NUMBERS = ("latitude", "longitude", "elevation_m", "rain_day_hour")


def read_register(
    path: Path,
    timezone: str | None = None,
    rain_day_hour: int | None = None,
    known: Register | None = None,
) -> Register:
    """Read the stations in a file or a folder.

    A row for a `known` station keeps what the row leaves out.

    `timezone` and `rain_day_hour` serve new stations whose rows have none.
    """
    options, stations = {"timezone": timezone, "rain_day_hour": rain_day_hour}, []
    in_records: dict[str, Station] = {}
    for file in expand([path]):
        with naming(file):
            table = read_table(
                texts(file)[0], _is_header, "columns such as id,name,latitude,longitude"
            )
            found = list(_stations(table, options, known or Register([])))
            if not found:
                raise InvalidError("it holds no stations")
        if _is_record(table):
            in_records |= {station.id: station for station in found}
        else:
            stations += found
    with naming(path):
        return Register([*stations, *in_records.values()])


def _stations(table: Table, options: dict[str, Any], known: Register) -> Iterator[Station]:
    for line, cause in table.broken.items():
        raise InvalidError(f"line {line}: {cause}")
    rows: Iterable[int] = range(len(table.lines))
    if _is_record(table):
        columns, _ = table.pick(_MEANINGS | {"station": "id"})
        rows = {code: row for row, code in enumerate(columns["id"].codes.tolist())}.values()
    else:
        columns, _ = table.pick(_MEANINGS)
    marks = decimal_marks(t for name in _NUMBERS if name in columns for t in columns[name].texts)
    for row in rows:
        cells = {name: column.text(row) for name, column in columns.items()}
        try:
            yield _station(_fields(cells, marks), options, known)
        except InvalidError as error:
            raise InvalidError(f"line {table.lines[row]}: {error}") from error


def _is_record(table: Table) -> bool:
    """Say whether a table is a NOAA daily record, which gives the station on each day's row.

    A station's last row is the one that counts.
    """
    return {name_key(column.title) for column in table.columns} >= {"station", "name", "date"}


def _is_header(titles: Titles) -> bool:
    meanings = {_MEANINGS.get(title) for title in titles.keys}
    return meanings >= {"latitude", "longitude"} and bool(meanings & {"id", "name"})


def _fields(cells: dict[str, str], marks: set[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, text in cells.items():
        if not text or (name not in ("id", "name") and is_missing(text)):
            continue
        try:
            if name == "rain_day_hour" and (clock := re.fullmatch(r"(\d\d?):(\d\d)(:00)?", text)):
                fields |= {name: int(clock[1]), "rain_day_minute": int(clock[2])}
            else:
                fields[name] = _field(name, text, marks)
        except ValueError as error:
            raise FieldError.at(name, str(error)) from error
    return fields


def _field(name: str, text: str, marks: set[str]) -> object:
    if name in ("rain_day_hour", "rain_day_minute"):
        number = parse_number(text, marks)
        return int(number) if number.is_integer() else number
    if name in ("latitude", "longitude"):
        return parse_number(text.replace(",", "."), {"."})  # degrees never reach the thousands
    if name in _NUMBERS:
        return parse_number(text, marks)
    if name == "active":
        return bool(parse_yes_no(text))
    if name == "aliases":
        return [alias for alias in text.split("|") if alias.strip()]
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)  # a number, as a spreadsheet may save it


def _station(fields: dict[str, Any], options: dict[str, Any], known: Register) -> Station:
    label = fields.get("id") or fields.get("name")
    if not label:
        raise InvalidError("the row has neither an id nor a name")
    stored = known.get(label)
    base = stored.model_dump() if stored else {"id": slug(label), "name": label}
    given, has_id = {name: v for name, v in options.items() if v is not None}, "id" in fields
    stated = given | fields
    fields = given | base | fields
    if stored:
        fields["id"] = stored.id
        if name_key(fields["name"]) in map(name_key, stored.aliases):  # an old spelling
            fields["name"] = stored.name
    if faults := [
        Fault(name, f"missing; add the column, or give --{name.replace('_', '-')}")
        for name in options
        if name not in fields
    ]:
        raise FieldError(faults)
    try:
        station = Station.model_validate(fields)
    except ValidationError as error:
        raise FieldError.of(error) from error
    if stored:
        _require_same_gauge(label, stored, station, stated, has_id=has_id)
    return station


def _require_same_gauge(
    label: str, stored: Station, listed: Station, stated: dict[str, Any], *, has_id: bool
) -> None:
    """Refuse a row that names a stored station but seems to describe another gauge.

    Two networks often have a gauge in one town. Taken for one, each would replace the other.
    """
    km = distances_km([stored], [listed]).item()
    moved = [f"lies {km:.1f} km away"] * (km > SAME_GAUGE_KM)
    other_days = [
        f"has the {name} {getattr(stored, name)}, not {stated[name]}"
        for name in ("rain_day_hour", "rain_day_minute", "timezone")
        if stated.get(name, getattr(stored, name)) != getattr(stored, name)
    ]
    # A row with an id may change its station, unless the options also tell of another network.
    options_differ = bool(other_days) and listed.calendar == stored.calendar
    if (moved and options_differ) if has_id else (moved or other_days):
        raise InvalidError(
            f"{label!r:.70} already names the station {stored.id}, which "
            f"{' and '.join(moved + other_days)}. For another gauge, use another name and id. "
            f"To change that station, give its id and the new values in columns"
        )
