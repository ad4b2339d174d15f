"""Reading guidance files of any kind, which their first bytes tell."""

import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from app.errors import InvalidError
from app.guidance.files import grids, rows
from app.guidance.files.given import Given, checked
from app.guidance.files.grids import Field, Nearest
from app.imports.readers.sources import Allowance, Source, labels, naming, texts
from app.platform import scratch
from app.science.runs import Periods
from app.science.stations import Register, Station

_GZIP, _GRIB, _NETCDF = b"\x1f\x8b", b"GRIB", (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")


def read_runs(
    sources: Sequence[Source],
    register: Register,
    model: str | None,
    now: datetime,
    allowance: Allowance | None = None,
) -> Given:
    """Read files together, since a run's steps and members often come one to a file."""
    stations, fields, parts = [s for s in register if s.active], list[Field](), list[Given]()
    nearest: dict[str, Nearest] = {}
    for source, label in zip(sources, labels(sources), strict=True):
        path = source if isinstance(source, Path) else source.path
        with (
            naming(source if isinstance(source, Path) else label),
            _grid_file(path, allowance) as grid,
        ):
            if grid:
                fields += _fields(grid, stations, model, nearest)
            else:
                parts += [
                    rows.read_table(t, register, model, now) for t in texts(source, allowance)
                ]
    if fields and parts:
        raise InvalidError("import grids apart from tables")
    given = _joined(parts, now) if parts else grids.gathered(fields, stations, now)
    given.runs = {name: periods for name, periods in given.runs.items() if len(periods)}
    if not given.runs:
        raise InvalidError("no period in it has any rain given, even none")
    return given


def _joined(parts: Sequence[Given], now: datetime) -> Given:
    by_model = defaultdict(list)
    for part in parts:
        for name, periods in part.runs.items():
            by_model[name].append(periods)
    given = Given(remarks=sorted({remark for part in parts for remark in part.remarks}))
    for name, its in by_model.items():
        given.runs[name] = checked(Periods.join(its), now) if len(its) > 1 else its[0]
    return given


@contextmanager
def _grid_file(path: Path, allowance: Allowance | None) -> Iterator[Path | None]:
    """Yield the file, unpacked if need be, if it is GRIB or NetCDF."""
    if not _start(path).startswith(_GZIP):
        yield path if _start(path).startswith((_GRIB, *_NETCDF)) else None
        return
    try:
        with gzip.open(path) as packed:
            is_grid = packed.peek(4).startswith((_GRIB, *_NETCDF))
            data = (allowance or Allowance()).read(packed) if is_grid else None
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidError(f"it is cut short or damaged: {error}") from error
    with scratch.folder() as folder:
        (folder / "grid").write_bytes(data or b"")
        yield folder / "grid" if data else None


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _fields(
    path: Path, stations: Sequence[Station], model: str | None, nearest: dict[str, Nearest]
) -> Iterator[Field]:
    try:
        from app.guidance.files import grib, netcdf  # noqa: PLC0415  (they need an extra)
    except ImportError as error:
        raise InvalidError(
            'GRIB and NetCDF need the extra `grids`: pip install ".[grids]"'
        ) from error
    if _start(path) == _GRIB:
        return grib.read(path, stations, model, nearest)
    return netcdf.read(path, stations, model)
