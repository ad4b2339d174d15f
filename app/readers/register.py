"""Station registers."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from app.core.errors import Fault, FieldError, InvalidError
from app.core.stations import Register, Station, name_key
from app.readers.numbers import decimal_marks, is_missing, parse_number, parse_yes_no
from app.readers.sources import expand, naming, texts
from app.readers.table import Table, Titles, read_table

BMD_REGISTER = Path(__file__).parents[1] / "bundled" / "stations.csv"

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
    """A file's or a folder's stations. A row for a `known` station keeps what the row leaves out.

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
    """NOAA's files give the station on each day's row. The last one stands."""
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
            fields[name] = _field(name, text, marks)
        except ValueError as error:
            raise FieldError.at(name, str(error)) from error
    return fields


def _field(name: str, text: str, marks: set[str]) -> object:
    if name == "rain_day_hour":
        hour = parse_number(re.sub(r"(:00)+$", "", text), marks)
        return int(hour) if hour.is_integer() else hour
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
    base = stored.model_dump() if stored else {"id": _slug(label), "name": label}
    fields = {name: v for name, v in options.items() if v is not None} | base | fields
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
        return Station.model_validate(fields)
    except ValidationError as error:
        raise FieldError.of(error) from error


def _slug(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower().replace("'", "")))
