"""What both command lines share: options, progress bars and failing without a traceback."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import track

from app.errors import BrishtiError, InvalidError
from app.imports.readers.cells import Hints
from app.imports.readers.dates import DateOrder
from app.imports.readers.files import Archive, read_files
from app.imports.readers.quantities import Units
from app.imports.readers.sources import expand
from app.science.raindays import system_clock
from app.science.stations import Register

T = TypeVar("T")

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Tables, workbooks or downloads, or folders of them."),
]
StationOption = Annotated[
    str | None, typer.Option(metavar="ID", help="The station, for files that do not name it.")
]
DateOrderOption = Annotated[
    DateOrder | None, typer.Option(help="How to read dates such as 01/02/2024.")
]
VariableOption = Annotated[
    str | None,
    typer.Option(metavar="FIELD", help="Such as rain_mm, for a table that does not name its own."),
]
UnitsOption = Annotated[Units | None, typer.Option(help="For files that do not say theirs.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Report, but store nothing.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
TimezoneOption = Annotated[
    str | None, typer.Option(help="For register rows without one, such as Asia/Dhaka.")
]
HourOption = Annotated[
    int | None,
    typer.Option(min=0, max=23, help="The hour that ends a rain day, for rows without one."),
]


def day_option(*names: str, help: str) -> Any:  # noqa: A002
    return typer.Option(*names, formats=["%Y-%m-%d"], metavar="DATE", help=help)


def day_range(first: datetime | None, last: datetime | None) -> tuple[date, date]:
    if first and last and first > last:
        raise InvalidError("--to comes before --from")
    return first.date() if first else date.min, last.date() if last else date.max


def command_line(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )


def run(commands: typer.Typer) -> None:
    try:
        commands()
    except (BrishtiError, OSError) as error:
        raise SystemExit(f"Error: {error}") from error


def progress(items: Sequence[T], doing: str) -> Iterable[T]:
    """Show a progress bar on standard error, so that output stays fit for pipes."""
    return track(items, doing, console=Console(stderr=True))


def read_observations(
    files: Sequence[Path],
    register: Register,
    station: str | None,
    order: DateOrder | None,
    variable: str | None,
    units: Units | None,
) -> Archive:
    hints = Hints(register.find(station) if station else None, order, variable, units)
    bar = partial(progress, doing="Reading")
    return read_files(expand(files), register, system_clock(), hints, bar)
