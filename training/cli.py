"""`brishti-train`."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from app import terminal
from app.errors import InvalidError
from app.guidance.files.given import with_availability
from app.imports.readers.archive import Archive
from app.imports.readers.options import ReadOptions
from app.imports.readers.register import BMD_REGISTER, read_register
from app.imports.readers.sources import expand
from app.models.bundle import SHIPPED_BUNDLE, load_bundle
from app.models.forecaster import LOOKBACK, Forecaster
from app.science.normals import BORROW_KM
from app.science.raindays import EARLIEST_DAY, Issue, system_clock
from app.science.reader import is_model_output
from app.science.readings import Readings
from app.science.runs import RunDays, run_days
from app.science.stations import Register
from app.science.traces import MOST_TRACES
from app.science.variables import NAMES, WEATHER
from app.terminal import day_option
from training.dataset import split
from training.hindcast import hindcast
from training.members import MEMBERS, choose_members
from training.output import check_destination, write_bundle
from training.report import fault_notes, summary
from training.studies import STUDIES, find_study
from training.studies.study import Request

SHOWN_NOTES = 200

commands = terminal.command_line("Train Brishti's models, replay past years, and rerun papers.")

Stations = Annotated[Path, typer.Option(help="A station register.", show_default="BMD's")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed repeats a run.")]


@commands.command("fit")
@terminal.with_read_options
def fit_command(
    files: terminal.Files,
    options: ReadOptions,
    train_until: Annotated[datetime, day_option(help="The last day that models learn from.")],
    validate_until: Annotated[
        datetime,
        day_option(help="The last day used to choose and calibrate; the rest is the test."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the bundle.")],
    stations: Stations = BMD_REGISTER,
    timezone: terminal.TimezoneOption = None,
    rain_day_hour: terminal.HourOption = None,
    credit: Annotated[
        str | None, typer.Option(help="The data's source and terms.", show_default="the files")
    ] = None,
    members: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help=f"Of {', '.join(MEMBERS)}.", show_default="all"),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train, calibrate, export and score a bundle."""
    if validate_until <= train_until:
        raise InvalidError("the periods overlap: --validate-until must come after --train-until")
    chosen = choose_members(members or [])
    register = read_register(stations, timezone, rain_day_hour)
    archive = terminal.read_observations(files, register, options)
    for name in archive.zero_filled:
        raise InvalidError(f"{name}: its gaps are filled with zeros, which a model would learn")
    readings = _readings(archive)
    del archive
    if modelled := int(is_model_output(readings).sum()):
        _note(f"Left out, being model output: the days of {modelled:,} values")
    data = split(readings, register, train_until.date(), validate_until.date())
    if unused := sorted(set(readings.station_ids()) - set(data.record.station_ids)):
        _note(f"Left out, being inactive or without rain in training: {', '.join(unused)}")
    given = {NAMES[code] for code in np.unique(readings.variable)}
    if unused := sorted(given.intersection(WEATHER) - set(data.record.variables)):
        _note(f"Left out, having too few sound values: {', '.join(unused)}")
    for note in fault_notes(data):
        _note(note)
    check_destination(out)
    # Only now: `hindcast` runs on a serving install, and mistakes need not wait for the import.
    from training.fit import fit  # noqa: PLC0415

    credit = credit or f"Trained on {', '.join(path.name for path in files)}"
    manifest, contents = fit(data, chosen, credit, seed)
    write_bundle(out, manifest, contents)
    typer.echo("\n".join(summary(manifest, out)))


@commands.command("hindcast")
@terminal.with_read_options
def hindcast_command(
    files: terminal.Files,
    options: ReadOptions,
    first: Annotated[datetime, day_option("--from", help="The first origin.")],
    last: Annotated[datetime, day_option("--to", help="The last origin.")],
    issue: Annotated[Issue, typer.Option(help="Evening's lead 1 is a nowcast.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    stations: Stations = BMD_REGISTER,
    models: Annotated[
        Path, typer.Option(help="A bundle's folder.", show_default="the shipped bundle")
    ] = SHIPPED_BUNDLE,
    guidance: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Weather models' runs. Repeat it.")
    ] = None,
    totals: Annotated[
        bool, typer.Option("--totals", help="Write the totals over several days instead.")
    ] = False,
    traces: Annotated[
        int | None,
        typer.Option(min=2, max=MOST_TRACES, metavar="N", help="Write so many traces instead."),
    ] = None,
    timezone: terminal.TimezoneOption = None,
    rain_day_hour: terminal.HourOption = None,
) -> None:
    """Write what the service would have said on each past day."""
    period = terminal.day_range(first, last)
    if totals and traces:
        raise InvalidError("give --totals or --traces, not both")
    register = read_register(stations, timezone, rain_day_hour)
    forecaster = Forecaster(load_bundle(models), register.stations)
    readings = _readings(terminal.read_observations(files, register, options))
    if out.resolve() in {path.resolve() for path in (*expand(files), stations, *(guidance or ()))}:
        raise InvalidError(f"--out {out} is one of the input files")
    _check_cover(forecaster, readings, *period)
    runs = _runs(guidance, register) if guidance else None
    with out.open("w", encoding="utf-8", newline="") as file:
        file.writelines(
            hindcast(forecaster, readings, *period, issue, totals=totals, traces=traces, runs=runs)
        )
    typer.echo(f"Wrote {out}")


@commands.command("study")
def study_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=f"Of {', '.join(STUDIES)}.")],
    files: terminal.Files,
    out: Annotated[Path, typer.Option(help="The folder for the report. A stopped run resumes.")],
    quick: Annotated[
        bool, typer.Option("--quick", help="Try it out, on small samples with short training.")
    ] = False,
    seed: Seed = 0,
    stations: Annotated[
        Path | None, typer.Option(help="A station register.", show_default="the paper's stations")
    ] = None,
    timezone: terminal.TimezoneOption = None,
    rain_day_hour: terminal.HourOption = None,
    station: terminal.StationOption = None,
    units: terminal.UnitsOption = None,
    date_order: terminal.DateOrderOption = None,
) -> None:
    """Rerun a paper's experiments, as published and as forecasts."""
    study = find_study(name)
    from training.studies.runner import run_study  # noqa: PLC0415

    reading = stations, timezone, rain_day_hour, station, units, date_order
    typer.echo(f"Wrote {run_study(study, Request(files, quick, seed, *reading), out, _note)}")


def main() -> None:
    terminal.run(commands)


def _note(text: str) -> None:
    typer.echo(text, err=True)


def _readings(archive: Archive) -> Readings:
    # Each cause at its first line, or one unknown station's rows would hide all the rest.
    notes = list({(note.file, note.cause): note for note in archive.set_aside[::-1]}.values())[::-1]
    for note in notes[:SHOWN_NOTES]:
        _note(f"{note.outcome.capitalize()}: {note}")
    if len(notes) > SHOWN_NOTES:
        _note(f"And {len(notes) - SHOWN_NOTES} more, which `brishti import --dry-run --all` lists")
    for remark in archive.remarks():
        _note(remark)
    return archive.readings


def _runs(files: list[Path], register: Register) -> dict[str, RunDays]:
    from app.guidance.files.reading import read_runs  # noqa: PLC0415  (it loads pandas)

    given = read_runs(files, register, None, now := system_clock())
    for remark in given.remarks:
        _note(remark)
    calendars = {station.id: station.calendar for station in register}
    return {
        name: run_days(with_availability(its, now), calendars) for name, its in given.runs.items()
    }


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
