"""`brishti-train`."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from app import terminal
from app.core.errors import BrishtiError, InvalidError
from app.core.normals import BORROW_KM
from app.core.raindays import EARLIEST_DAY, Issue
from app.core.readings import Readings
from app.core.stations import Register
from app.inference.bundle import SHIPPED_BUNDLE, load_bundle
from app.inference.fallback import Evidence
from app.inference.forecaster import LOOKBACK, Forecaster
from app.inference.manifest import Manifest
from app.readers.dates import DateOrder
from app.readers.files import expand
from app.readers.register import BMD_REGISTER, read_register
from training.dataset import split
from training.hindcast import hindcast

commands = terminal.command_line("Train Brishti's models, and replay them over past years.")

Stations = Annotated[Path, typer.Option(help="A station register.", show_default="BMD's")]


def day_option(*names: str, help: str) -> Any:  # noqa: A002
    return typer.Option(*names, formats=["%Y-%m-%d"], metavar="DATE", help=help)


@commands.command("fit")
def fit_command(
    files: terminal.Files,
    train_until: Annotated[datetime, day_option(help="The last day that models learn from.")],
    validate_until: Annotated[
        datetime,
        day_option(help="The last day used to choose and calibrate; the rest is the test."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the bundle.")],
    stations: Stations = BMD_REGISTER,
    timezone: terminal.TimezoneOption = None,
    rain_day_hour: terminal.HourOption = None,
    station: terminal.StationOption = None,
    date_order: terminal.DateOrderOption = None,
    credit: Annotated[
        str | None, typer.Option(help="The data's source and terms.", show_default="the files")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Repeats a fit.")] = 0,
) -> None:
    """Train, calibrate, export and score a bundle."""
    if validate_until <= train_until:
        raise InvalidError("the periods overlap: --validate-until must come after --train-until")
    try:
        # Here, so that `hindcast` runs on a serving install.
        from training.fit import check_destination, fit, write_bundle  # noqa: PLC0415
    except ModuleNotFoundError as error:
        raise BrishtiError(
            f"training needs {error.name}: install Brishti with its `train` extra, "
            'as in pip install ".[train]"'
        ) from error

    register = read_register(stations, timezone, rain_day_hour)
    readings = _read(files, register, station, date_order)
    data = split(readings, register, train_until.date(), validate_until.date())
    if unused := sorted(set(readings.station_ids()) - set(data.record.station_ids)):
        _note(f"Left out, being inactive or without rain in training: {', '.join(unused)}")
    check_destination(out)
    credit = credit or f"Trained on {', '.join(path.name for path in files)}"
    manifest, contents = fit(data, credit, seed)
    write_bundle(out, manifest, contents)
    _report(manifest, out)


@commands.command("hindcast")
def hindcast_command(
    files: terminal.Files,
    first: Annotated[datetime, day_option("--from", help="The first origin.")],
    last: Annotated[datetime, day_option("--to", help="The last origin.")],
    issue: Annotated[Issue, typer.Option(help="Evening's lead 1 is a nowcast.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    stations: Stations = BMD_REGISTER,
    models: Annotated[
        Path, typer.Option(help="A bundle's folder.", show_default="the shipped bundle")
    ] = SHIPPED_BUNDLE,
    timezone: terminal.TimezoneOption = None,
    rain_day_hour: terminal.HourOption = None,
    station: terminal.StationOption = None,
    date_order: terminal.DateOrderOption = None,
) -> None:
    """Write what the service would have said on each past day."""
    if last < first:
        raise InvalidError("--to comes before --from")
    register = read_register(stations, timezone, rain_day_hour)
    forecaster = Forecaster(load_bundle(models), register.stations)
    readings = _read(files, register, station, date_order)
    if out.resolve() in {path.resolve() for path in (*expand(files), stations)}:
        raise InvalidError(f"--out {out} is one of the input files")
    _check_cover(forecaster, readings, first.date(), last.date())
    with out.open("w", encoding="utf-8", newline="") as file:
        file.writelines(hindcast(forecaster, readings, first.date(), last.date(), issue))
    typer.echo(f"Wrote {out}")


def main() -> None:
    terminal.run(commands)


def _note(text: str) -> None:
    typer.echo(text, err=True)


def _read(
    files: list[Path], register: Register, station: str | None, order: DateOrder | None
) -> Readings:
    reading = terminal.read_observations(files, register, station, order)
    for note in reading.notes():
        _note(note)
    return reading.readings


def _check_cover(forecaster: Forecaster, readings: Readings, first: date, last: date) -> None:
    start, end = readings.day.min().item(), readings.day.max().item()
    if last < start or first > end or first < EARLIEST_DAY or last - LOOKBACK > date.today():
        raise InvalidError(f"the files cover {start} to {end}, not {first} to {last}")
    ids = readings.station_ids()
    if beyond := [id_ for id_ in ids if id_ not in forecaster.network.places]:
        cause = f"inactive, or over {BORROW_KM:.0f} km from every station in the bundle"
        if beyond == ids:
            raise InvalidError(f"every station is {cause}")
        _note(f"Left out, being {cause}: {', '.join(beyond)}")
    if first < (seen := forecaster.bundle.manifest.validated.last):
        _note(f"The bundle was fitted on days to {seen}: scores on them flatter it.")


def _report(manifest: Manifest, out: Path) -> None:
    held_out = manifest.scored != manifest.validated
    kind = "test years" if held_out else "validation years, for want of later ones: optimistic"
    typer.echo(f"Wrote bundle {manifest.version} to {out}")
    typer.echo(f"Scores on {manifest.scored.first} to {manifest.scored.last} ({kind})")
    typer.echo("issue    lead  CRPS mm  climatology   skill")
    for issue, scores in manifest.scores.items():
        skill = manifest.skill[issue][Evidence.STATION_AND_MOST]
        rows = zip(scores.crps_mm, scores.climatology_crps_mm, skill, strict=True)
        for lead, (ours, usual, gain) in enumerate(rows, 1):
            if usual:
                typer.echo(f"{issue:8} {lead:4} {ours:8.3f} {usual:12.3f} {gain:7.3f}")
