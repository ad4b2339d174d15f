"""Stations, the names they answer to and the distances between them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from app.errors import ConflictError, NotFoundError
from app.science.raindays import Calendar

EARTH_RADIUS_KM = 6371.0
DEGREE_KM = 111.2

Places = NDArray[np.int64]
Positions = NDArray[np.float64]  # the last axis is latitude and longitude

_timezones = cache(available_timezones)


def name_key(name: str) -> str:
    """Return a name without its case, spaces and punctuation, for matching."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    # Marks stay: they are Bangla's vowels.
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")


def slug(name: str) -> str:
    """Return the id that a name gives. It is empty if the name has no Latin letter or digit."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower().replace("'", "")))


def _known_timezone(name: str) -> str:
    if name not in _timezones():
        raise ValueError(f"{name!r:.60} is not an IANA time zone, such as Asia/Dhaka")
    return name


def _readable(name: str) -> str:
    if not name_key(name) or any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise ValueError("needs a letter or digit, and no control characters")
    return name.strip()


StationId = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=64)]
Name = Annotated[str, Field(max_length=120), AfterValidator(_readable)]
Aliases = Annotated[tuple[Name, ...], Field(max_length=50)]
Latitude = Annotated[float, Field(ge=-90, le=90, strict=True)]
Longitude = Annotated[float, Field(ge=-180, le=180, strict=True)]
Elevation = Annotated[float, Field(ge=-500, le=9000, strict=True)]
Timezone = Annotated[str, AfterValidator(_known_timezone)]
Hour = Annotated[int, Field(ge=0, le=23, strict=True)]
Wmo = Annotated[str, Field(pattern=r"^[0-9]{5}$", coerce_numbers_to_str=True)]


class Station(BaseModel):
    """A rain gauge. Its rain day ends at `rain_day_hour` and `rain_day_minute` in `timezone`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    id: StationId
    name: Name
    latitude: Latitude
    longitude: Longitude
    timezone: Timezone
    rain_day_hour: Hour
    rain_day_minute: Annotated[int, Field(ge=0, le=59, strict=True)] = 0
    active: bool = True
    wmo: Wmo | None = None
    division: Name | None = None
    elevation_m: Elevation | None = None
    aliases: Aliases = ()

    @property
    def calendar(self) -> Calendar:
        return Calendar(self.timezone, self.rain_day_hour, self.rain_day_minute)

    @property
    def names(self) -> list[str]:
        return [self.id, self.name, *self.aliases, *([self.wmo] if self.wmo else [])]


class Register:
    """Stations in order of id, found by id, name, alias or WMO number."""

    def __init__(self, stations: Iterable[Station]) -> None:
        self.stations = sorted(stations, key=lambda station: station.id)
        self._by_id = {station.id: station for station in self.stations}
        self._by_key: dict[str, Station] = {}
        for station in self.stations:
            for name in station.names:
                holder = self._by_key.setdefault(name_key(name), station)
                if holder is not station:
                    raise ConflictError(
                        f"{name!r} would name two stations: {holder.id} and {station.id}"
                    )

    def __iter__(self) -> Iterator[Station]:
        return iter(self.stations)

    def get(self, name: str) -> Station | None:
        return self._by_id.get(name) or self._by_key.get(name_key(name))

    def find(self, name: str) -> Station:
        if station := self.get(name):
            return station
        raise NotFoundError(f"unknown station {name[:60]!r}")


def positions(stations: Sequence[Station]) -> Positions:
    return np.array([(s.latitude, s.longitude) for s in stations], np.float64).reshape(-1, 2)


def on_the_globe(
    latitudes: NDArray[np.float64], longitudes: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return points on a sphere of radius 1, where longitudes of 0 to 360 need no care."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    return np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def in_parts(places: Places, most: int) -> list[Places]:
    """Split places into runs of at most so many. No places make one empty run."""
    return [places[start : start + most] for start in range(0, max(len(places), 1), most)]


def offsets_between(
    origins: Positions, others: Positions
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return how many km east and north the others lie, for positions that broadcast.

    Great-circle distance along the initial bearing, so it holds across the date line.
    """
    lat, lon = np.radians(origins[..., 0]), np.radians(origins[..., 1])
    to_lat, to_lon = np.radians(others[..., 0]), np.radians(others[..., 1])
    east = np.cos(to_lat) * np.sin(to_lon - lon)
    across = np.cos(to_lat) * np.cos(to_lon - lon)
    north = np.cos(lat) * np.sin(to_lat) - np.sin(lat) * across
    up = np.sin(lat) * np.sin(to_lat) + np.cos(lat) * across
    level = np.sqrt(east**2 + north**2)
    scale = EARTH_RADIUS_KM * np.arctan2(level, up) / np.where(level > 0, level, 1)
    return scale * east, scale * north


def offsets_km(
    origins: Sequence[Station], others: Sequence[Station]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return how far east and north each other station lies, as [origin, other]."""
    return offsets_between(positions(origins)[:, None], positions(others))


def distances_km(origins: Sequence[Station], others: Sequence[Station]) -> NDArray[np.float64]:
    return np.hypot(*offsets_km(origins, others))
