"""One station of `weatherAUS.csv`, which names its stations and does not place them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from app.core.errors import InvalidError
from app.core.stations import Register, Station, name_key
from app.readers.layouts.bom import READING_HOUR
from app.readers.sources import expand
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


def read_one_station(request: Request, needed: Sequence[str], optional: Sequence[str]) -> Daily:
    if request.stations:
        station = given_register(request).find(request.station or SYDNEY_AIRPORT.name)
    else:
        station = _chosen(request)
    if station.id != SYDNEY_AIRPORT.id:
        request.notes.append(f"The station is {station.name}, and the paper's is Sydney Airport")
    return read_daily(request, Register([station]), LAYOUT, needed, optional, only=station)


def _chosen(request: Request) -> Station:
    """The one asked for, or Sydney Airport, or else the one with the most days."""
    days = Counter[str]()
    for table in (table for path in expand(request.files) for table in LAYOUT.tables(path)):
        column = table.pick({"location": "station"})[0]["station"]
        days.update(dict(zip(column.texts, np.bincount(column.codes).tolist(), strict=True)))
    names = {name_key(name): name for name, _ in days.most_common() if name_key(name)}
    wanted = name_key(request.station or SYDNEY_AIRPORT.name)
    if wanted == name_key(SYDNEY_AIRPORT.name) and (wanted in names or not names):
        return SYDNEY_AIRPORT
    if request.station and wanted not in names:
        raise InvalidError(f"--station: the files have no location {request.station!r:.60}")
    name = names.get(wanted) or next(iter(names.values()))
    # Only its name and its reading hour are used.
    return SYDNEY_AIRPORT.model_copy(update={"id": "station", "name": name, "aliases": ()})
