"""Observation files as one set of readings, with every impossible cell set aside."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.core.errors import BrishtiError, InvalidError
from app.core.quality import impossible
from app.core.readings import Readings
from app.core.stations import Register, Station
from app.core.variables import NAMES
from app.readers.daily import read_daily
from app.readers.dates import DateOrder


class SetAside(NamedTuple):
    path: Path
    line: int
    what: str
    cause: str

    def __str__(self) -> str:
        return f"{self.path.name}:{self.line}: {self.what}: {self.cause}"


@dataclass(frozen=True)
class Reading:
    readings: Readings
    set_aside: list[SetAside]
    unused_columns: list[str]

    def notes(self) -> Iterator[str]:
        """What was left out, for the person who gave the files."""
        yield from (f"Set aside {cell}" for cell in self.set_aside)
        if self.unused_columns:
            yield f"Columns not read: {', '.join(map(repr, self.unused_columns))}"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except BrishtiError as error:
        raise InvalidError(f"{path}: {error}") from error
    except OSError as error:
        raise InvalidError(f"{path}: {error.strerror}") from error


def expand(paths: Sequence[Path]) -> list[Path]:
    """The files meant: a folder stands for the CSV files in it."""
    files = []
    for path in paths:
        inside = sorted(path.glob("*.[cC][sS][vV]")) if path.is_dir() else [path]
        if not inside:
            raise InvalidError(f"{path}: the folder holds no CSV file")
        files += inside
    return files


def read_files(
    paths: Iterable[Path],
    register: Register,
    now: datetime,
    station: Station | None = None,
    order: DateOrder | None = None,
) -> Reading:
    files = {}
    for path in paths:
        with naming(path):
            files[path] = file = read_daily(path, register, station, order)
            if not len(file.readings):
                first = min(file.broken.items(), default=None)
                raise InvalidError("line {}: {}".format(*first) if first else "it holds no values")

    # Checked together, so that two files that disagree are caught too.
    readings = Readings.join(file.readings for file in files.values())
    causes = impossible(readings, register, now)
    keep = np.ones(len(readings), dtype=bool)
    keep[list(causes)] = False

    set_aside, start = [], 0
    for path, file in files.items():
        set_aside += [SetAside(path, line, "row", cause) for line, cause in file.broken.items()]
        for place in np.flatnonzero(~keep[start : start + len(file.readings)]).tolist():
            cause = file.unreadable.get(place) or causes[start + place]
            name = NAMES[file.readings.variable[place]]
            set_aside.append(SetAside(path, int(file.lines[place]), name, cause))
        start += len(file.readings)
    set_aside.sort()
    if not keep.any():
        raise InvalidError(f"no value can be used; the first fault is {set_aside[0]}")
    unused = {title for file in files.values() for title in file.unused_columns}
    return Reading(readings[keep], set_aside, sorted(unused))
