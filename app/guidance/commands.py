"""The `brishti guidance` commands."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from app import terminal
from app.guidance import open_meteo, refitting, status, storing
from app.guidance.files.given import model_name
from app.places.register import open_runtime
from app.platform.settings import load_settings

commands = terminal.command_line("Take in weather models' runs, and see what they are worth.")

Model = Annotated[str | None, typer.Option(metavar="NAME", help="Such as ecmwf-ifs.")]


@commands.command("import")
def import_runs(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Tables, GRIB or NetCDF.")],
    model: Model = None,
    dry_run: terminal.DryRunOption = False,
    as_json: terminal.JsonOption = False,
) -> None:
    """Store runs, and learn from those whose days have been observed."""
    from app.guidance.files.reading import read_runs  # noqa: PLC0415  (it loads pandas)

    runtime = open_runtime(load_settings())
    register, name = runtime.current_view().register, model_name(model) if model else None
    report = storing.store(
        runtime, read_runs(files, register, name, runtime.clock()), dry_run=dry_run
    )
    if not dry_run:
        refitting.learn_if_due(runtime)
    lines = [*map(str, report.models), *report.remarks, *["Dry run, nothing written."] * dry_run]
    typer.echo(report.model_dump_json() if as_json else "\n".join(lines))


@commands.command()
def fetch(
    first: Annotated[
        datetime | None, terminal.day_option("--from", help="The first run's day.")
    ] = None,
    last: Annotated[
        datetime | None, terminal.day_option("--to", help="The last run's day.")
    ] = None,
) -> None:
    """Fetch ECMWF's past runs from Open-Meteo, to learn from. If it is stopped, run it again."""
    days, runtime = terminal.day_range(first, last), open_runtime(load_settings())
    typer.echo(open_meteo.CREDITS[open_meteo.MODEL], err=True)
    try:
        for line in open_meteo.fetch_past(runtime, *days):
            typer.echo(line)
    finally:
        refitting.learn_if_due(runtime)


@commands.command("list")
def list_models(as_json: terminal.JsonOption = False) -> None:
    """Show each model's runs, and the skill that it has earned over the gauges alone."""
    refitting.learn_if_due(runtime := open_runtime(load_settings()))
    found = status.status(runtime)
    if as_json:
        typer.echo(found.model_dump_json())
        return
    for each in found.models:
        span = f"{each.first_run:%Y-%m-%d} to {each.last_run:%Y-%m-%d %H:%M} UTC"
        typer.echo(f"{each.model}: {each.runs} runs, {span}; {each.stations} stations")
        earned = ", ".join(f"{horizon.days}: {horizon.skill:.2f}" for horizon in each.horizons)
        typer.echo(
            f"  Skill by day of the run: {earned}" if earned else "  Untried, so it moves nothing"
        )
    for source in found.sources:
        if source.fault:
            typer.echo(f"{source.name}: {source.fault}")


@commands.command()
def export(station: Annotated[str, typer.Argument(metavar="ID")], model: Model = None) -> None:
    """Write the periods that a station has received in the last ten days, as CSV."""
    runtime = open_runtime(load_settings())
    status.export(runtime, runtime.current_view().register.find(station).id, model, sys.stdout)


@commands.command()
def remove(model: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Remove a model's runs, and so all that was learnt of it."""
    storing.remove(runtime := open_runtime(load_settings()), model)
    refitting.learn_if_due(runtime)
