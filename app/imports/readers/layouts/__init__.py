"""A module for each family of files. The layout is recognised from the content alone."""

from collections.abc import Callable, Sequence
from functools import partial

from app.imports.readers.cells import Cells, Hints
from app.imports.readers.layouts import bom, ghcn, gsod, plain, services, wide
from app.imports.readers.sources import Text
from app.imports.readers.table import Table, Titles, read_table
from app.science.stations import Register

Reader = Callable[[Table, Hints], Cells]

_EXPECTED = "columns such as station,date,rain_mm, or a layout in docs/files.md"


def read_cells(text: Text, register: Register, hints: Hints) -> tuple[Cells, dict[int, str]]:
    """Read a text in whichever layout fits it.

    Returns its cells, and the lines that could not be split into columns, with why.
    """
    if ghcn.is_dly(text):
        return ghcn.read_dly(text)
    layouts = _layouts(register)
    table = read_table(text, lambda titles: any(fits(titles) for fits, _ in layouts), _EXPECTED)
    titles = Titles([column.title for column in table.columns])
    read = next(read for fits, read in layouts if fits(titles))
    return read(table, hints), table.broken


def _layouts(register: Register) -> Sequence[tuple[Callable[[Titles], bool], Reader]]:
    """Return each layout's header test and reader, the most particular first."""
    return (
        (gsod.fits, gsod.read),
        (ghcn.fits_csv, ghcn.read_csv),
        (bom.fits_rainfall, bom.read_rainfall),
        (bom.fits_weather, bom.read_weather),
        (services.fits_meteostat, services.read_meteostat),
        (services.fits_power, services.read_power),
        (services.fits_open_meteo, services.read_open_meteo),
        (wide.fits_days, wide.read_days),
        (plain.fits, plain.read),
        (plain.fits_stacked, plain.read_stacked),
        (partial(wide.fits_stations, register), partial(wide.read_stations, register)),
        (plain.fits_months, plain.refuse_months),
    )
