"""A module for each publisher's files, and `plain` for any other table.

The layout is recognised from the content alone.
"""

from collections.abc import Callable, Iterator
from functools import partial

from app.errors import InvalidError
from app.imports.readers.blocks import read_blocks
from app.imports.readers.cells import Cells
from app.imports.readers.heading import Heading
from app.imports.readers.layouts import bom, ghcn, gsod, meteostat, models, plain
from app.imports.readers.options import Hints
from app.imports.readers.sources import Text, naming
from app.imports.readers.suggestions import headerless, no_header
from app.imports.readers.table import Table, Titles, find_header, first_lines
from app.imports.readers.titles import named_columns

Reader = Callable[[Table, Heading, Hints], Cells]

# Each layout's header test and reader, the most particular first.
_LAYOUTS: tuple[tuple[Callable[[Titles, Hints], bool], Reader], ...] = (
    (gsod.fits, gsod.read),
    (ghcn.fits_csv, ghcn.read_csv),
    (bom.fits_rainfall, bom.read_rainfall),
    (bom.fits_weather, bom.read_weather),
    (meteostat.fits, meteostat.read),
    (models.fits_power, models.read_power),
    (models.fits_open_meteo, models.read_open_meteo),
    (plain.fits, plain.read),
)


def read_cells(text: Text, hints: Hints) -> Iterator[tuple[Cells, Table]]:
    """Read each of a text's tables in whichever layout fits it."""
    if ghcn.is_dly(text):
        yield ghcn.read_dly(text, hints)
        return
    is_header, lines = partial(_is_header, hints), first_lines(text)
    header = (
        find_header(text, is_header) or headerless(lines, hints) or meteostat.bulk_header(lines)
    )
    if not header:
        raise no_header(lines, hints)
    hourly, count = None, 0
    for table, heading in read_blocks(text, header, is_header, hints):
        if not len(table.lines):
            faults = (f"line {line}: {cause}" for line, cause in table.broken.items())
            raise InvalidError(next(faults, "it holds no values"))
        with naming(f"from line {table.lines[0]}" if count or hourly else None):
            if not (read := _reader(table.titles, hints)):
                raise InvalidError(f"its header, {table.titles.given[:20]}, is in no known layout")
            try:
                cells = read(table, heading, hints)
            except models.HourlyError as error:
                hourly = error
                continue
        count += 1
        yield cells, table
    if not count:
        raise hourly or InvalidError("it holds no values")


def _is_header(hints: Hints, titles: Titles) -> bool:
    return _reader(titles, hints) is not None


def _reader(titles: Titles, hints: Hints) -> Reader | None:
    layouts = _LAYOUTS[-1:] if named_columns(hints) else _LAYOUTS
    return next((read for fits, read in layouts if fits(titles, hints)), None)
