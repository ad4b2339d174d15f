"""What both command lines share: options, progress bars and failing without a traceback."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from functools import partial, update_wrapper
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_type_hints

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.progress import track

from app.errors import BrishtiError, FieldError, InvalidError
from app.imports.readers.archive import Archive
from app.imports.readers.dates import DateOrder
from app.imports.readers.files import read_files
from app.imports.readers.logged import Earlier
from app.imports.readers.options import ReadOptions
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


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command each field of `ReadOptions` as an option, in place of its `options`."""

    def with_fields(**given: Any) -> None:
        fields = {name: given.pop(name) for name in ReadOptions.model_fields}
        try:
            options = ReadOptions(**fields)
        except ValidationError as error:
            raise FieldError.of(error) from error
        command(options=options, **given)

    own = [each for each in signature(command).parameters.values() if each.name != "options"]
    added = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=field.default,
            annotation=Annotated[
                get_type_hints(ReadOptions)[name],
                typer.Option(
                    f"--{name.replace('_', '-')}",
                    help=field.description,
                    rich_help_panel="Reading the files",
                ),
            ],
        )
        for name, field in ReadOptions.model_fields.items()
    ]
    update_wrapper(with_fields, command, assigned=("__name__", "__doc__"))
    with_fields.__signature__ = Signature([*own, *added])  # type: ignore[attr-defined]
    with_fields.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return with_fields


def read_observations(
    files: Sequence[Path],
    register: Register,
    options: ReadOptions,
    earlier_logs: Earlier | None = None,
    *,
    overwrite: bool = False,
) -> Archive:
    if any(path.is_dir() for path in files):
        options = options.model_copy(update={"skip_unknown": True})
    bar = partial(progress, doing="Reading")
    return read_files(
        expand(files),
        register,
        system_clock(),
        options,
        bar,
        earlier_logs=earlier_logs,
        overwrite=overwrite,
    )
