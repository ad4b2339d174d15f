"""One station of `weatherAUS.csv`, which names its stations and does not place them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from app.errors import InvalidError
from app.imports.readers.layouts.bom import READING_HOUR
from app.imports.readers.sources import expand
from app.science.stations import Register, Station, name_key
from training.studies.reading.columns import Layout
from training.studies.reading.daily import Daily, given_register, read_daily
from training.studies.study import Request

SYDNEY_AIRPORT = Station(
    id="sydney-airport",
    name="Sydney Airport",
    latitude=-33.9411,
    longitude=151.1725,
    timezone="Australia/Sydney",
    rain_day_hour=READING_HOUR,
    aliases=("66037",),
)
LAYOUT = Layout(
    (
        *("Date", "Location", "Rainfall", "MinTemp", "MaxTemp", "Evaporation"),
        *("Temp9am", "Temp3pm", "Humidity9am", "Humidity3pm", "Pressure3pm"),
    )
)

# Many of the Bureau's stations have no pan, and leave its column empty.
_MAY_BE_EMPTY = "evaporation_mm"


def read_one_station(request: Request, needed: Sequence[str], optional: Sequence[str]) -> Daily:
    """The one asked for, or Sydney Airport, or else the one with the most days."""
    locations, name = _locations(request), request.station or SYDNEY_AIRPORT.name
    if locations:
        if name_key(name) not in map(name_key, locations):
            if request.station:
                raise InvalidError(f"--station: the files have no location {name!r:.60}")
            name = locations[0]
        request, optional = replace(request, station=None), [_MAY_BE_EMPTY, *optional]
        needed = [each for each in needed if each != _MAY_BE_EMPTY]
    if request.stations:
        station = given_register(request).find(name)
    else:
        # Another station stands in its place, as only a name and a reading hour are used.
        other = SYDNEY_AIRPORT.model_copy(update={"id": "other", "name": name, "aliases": ()})
        station = Register([SYDNEY_AIRPORT]).get(name) or other
    if name_key(station.name) != name_key(SYDNEY_AIRPORT.name):
        request.notes.append(f"The station is {station.name}, and the paper's is Sydney Airport")
    return read_daily(request, Register([station]), LAYOUT, needed, optional, among_others=True)


def _locations(request: Request) -> list[str]:
    """Those with the most days first. There are none if the files are in another layout."""
    days = Counter[str]()
    for table in (table for path in expand(request.files) for table in LAYOUT.tables(path)):
        column = table.pick({"location": "station"})[0]["station"]
        days.update(column.texts[code] for code in column.codes.tolist())
    return [name for name, _ in days.most_common() if name_key(name)]
