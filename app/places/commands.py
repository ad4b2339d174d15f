"""The `brishti stations` and `brishti simulate` commands."""

import csv
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from app import terminal
from app.imports.readers.register import BMD_REGISTER, read_register
from app.imports.registers import import_stations
from app.places.register import open_runtime
from app.platform.settings import load_settings
from app.science.simulator import LABEL, simulate
from app.science.variables import NAMES

# Long past, so that importing a simulated record can never move a live forecast.
LAST_SIMULATED_YEAR = 2023

stations = terminal.command_line("Keep the station register.")


@stations.command("import")
def import_register(
    file: Annotated[Path, typer.Argument(help="A table with a row per station, or NOAA's files.")],
    timezone: terminal.TimezoneOption = None,
    rain_day_hour: terminal.HourOption = None,
    dry_run: terminal.DryRunOption = False,
) -> None:
    """Add or update stations from a register, all or nothing."""
    runtime = open_runtime(load_settings())
    added, updated, unchanged = import_stations(
        runtime, file, timezone, rain_day_hour, dry_run=dry_run
    )
    if dry_run:
        for station in added:
            typer.echo(f"Add {station.id}: {station.name}")
        for before, after in updated:
            changes = (
                f"{name} {was} to {now}"
                for (name, was), (_, now) in zip(before, after, strict=True)
                if was != now
            )
            typer.echo(f"Update {after.id}: {', '.join(changes)}")
    typer.echo(
        f"{'Dry run, nothing written. ' * dry_run}"
        f"Stations: {len(added)} added, {len(updated)} updated, {unchanged} unchanged."
    )


@stations.command("list")
def list_stations() -> None:
    """Show the stations."""
    for s in open_runtime(load_settings()).current_view().register:
        day = f"{s.calendar.reading_time} {s.timezone}"
        state = "" if s.active else "  (inactive)"
        typer.echo(f"{s.id:16} {s.latitude:8.3f} {s.longitude:8.3f}  {day}  {s.name}{state}")


def write_simulated(
    out: Annotated[Path, typer.Option(help="A new CSV file.")] = Path("simulated.csv"),
    years: Annotated[int, typer.Option(min=1, max=100, help="They end with 2023.")] = 6,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same record.")] = 0,
    stations: Annotated[
        Path, typer.Option(help="A station register.", show_default="BMD's")
    ] = BMD_REGISTER,
) -> None:
    """Write a simulated record, to try `import` and `fit` on."""
    first, last = date(LAST_SIMULATED_YEAR - years + 1, 1, 1), date(LAST_SIMULATED_YEAR, 12, 31)
    readings = simulate(read_register(stations).stations, first, last, seed)
    names = [NAMES[code] for code in dict.fromkeys(readings.variable.tolist())]
    days, values = readings[:: len(names)], readings.value.reshape(-1, len(names))
    with out.open("x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([[f"# {LABEL}"], ["station", "date", *names]])
        writer.writerows(zip(days.station, days.day.tolist(), *values.T.tolist(), strict=True))
    typer.echo(f"Wrote {out}: {len(days)} simulated days, {first} to {last}")
