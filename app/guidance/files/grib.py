"""Rain from GRIB: ECMWF's, in metres from the run's start, and NOAA's, in buckets of six hours."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import eccodes
import numpy as np

from app.errors import InvalidError
from app.guidance.files.grids import Field, Nearest, in_mm
from app.science.stations import Station

# By the centre, and whether the message is an ensemble's member.
_MODELS = {
    ("ecmf", False): "ecmwf-ifs",
    ("ecmf", True): "ecmwf-ens",
    ("kwbc", False): "gfs",
    ("kwbc", True): "gefs",
}
_MEMBERS = ("cf", "pf")


def read(
    path: Path, stations: Sequence[Station], model: str | None, grids: dict[str, Nearest]
) -> Iterator[Field]:
    """`grids` keeps each grid's nearest points, for the run's other files."""
    found = False
    try:
        with path.open("rb") as file:
            while (message := eccodes.codes_grib_new_from_file(file)) is not None:
                try:
                    if field := _field(message, stations, model, grids):
                        yield field
                    found |= eccodes.codes_get(message, "shortName") == "tp"
                finally:
                    eccodes.codes_release(message)
    except eccodes.CodesInternalError as error:
        raise InvalidError(f"the GRIB file is cut short or damaged: {error}") from error
    if not found:
        raise InvalidError("it has no total precipitation, `tp`")


def _field(
    message: Any, stations: Sequence[Station], model: str | None, grids: dict[str, Nearest]
) -> Field | None:
    def key(name: str, kind: type = str) -> Any:
        return (
            eccodes.codes_get(message, name, kind)
            if eccodes.codes_is_defined(message, name)
            else None
        )

    def time_s(day: str, clock: str) -> int:
        text = f"{key(day, int):08}{key(clock, int):04}"
        return int(datetime.strptime(text, "%Y%m%d%H%M").replace(tzinfo=UTC).timestamp())

    if key("shortName") != "tp":
        return None
    run_s, end_s = time_s("dataDate", "dataTime"), time_s("validityDate", "validityTime")
    first, last = key("startStep", int), key("endStep", int)
    # GRIB1 calls a sum from the run's start an instant.
    start_s = run_s + (end_s - run_s) * first // last if first < last else run_s
    if end_s == run_s:
        return None
    if (grid := key("md5GridSection")) not in grids:
        places = (eccodes.codes_get_array(message, name) for name in ("latitudes", "longitudes"))
        grids[grid] = Nearest.of(next(places), next(places), stations)
    values = eccodes.codes_get_values(message)
    if key("bitmapPresent", int):
        values[values == key("missingValue", float)] = np.nan
    is_member = key("dataType") in _MEMBERS or key("productDefinitionTemplateNumber", int) in (
        1,
        11,
    )
    if not (name := model or _MODELS.get((key("centre"), is_member))):
        raise InvalidError("its model is not known; give --model")
    member = key("number", int) if is_member else 0
    return Field(
        name, run_s, member or 0, (start_s, end_s), grids[grid].take(values) * in_mm(key("units"))
    )
