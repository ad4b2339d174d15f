"""The `brishti import`, `imports`, `export` and `completeness` commands."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from app import terminal
from app.imports import exporting, importing
from app.imports.readers.options import ReadOptions
from app.imports.schemas import Finding, ImportReport
from app.places.register import open_runtime
from app.platform.settings import load_settings

# Of each kind, unless `--all` is given.
SHOWN_FINDINGS = 40
SHOWN_RUNS = 5

commands = terminal.command_line("List imports, and undo one.")

Stations = Annotated[
    list[str] | None, typer.Option("--station", metavar="ID", help="Repeat it.", show_default="all")
]


@terminal.with_read_options
def import_files(
    files: terminal.Files,
    options: ReadOptions,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Replace corrections and better sources; let a blank erase a 0."
        ),
    ] = False,
    dry_run: terminal.DryRunOption = False,
    everything: Annotated[bool, typer.Option("--all", help="Do not shorten the report.")] = False,
    as_json: terminal.JsonOption = False,
) -> None:
    """Store daily observations from files, in one transaction."""
    runtime = open_runtime(load_settings())
    register = runtime.current_view().register
    archive = terminal.read_observations(
        files, register, options, partial(importing.stored_logs, runtime), overwrite=overwrite
    )
    report = importing.store_archive(
        runtime, archive, None, terminal.progress, overwrite=overwrite, dry_run=dry_run
    )
    if as_json:
        typer.echo(report.model_dump_json())
        return
    typer.echo("\n".join(_described(report, everything)))
    if report.import_id:
        typer.echo(f"To take it back: brishti imports undo {report.import_id}", err=True)


@commands.command("list")
def list_imports(
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="So many.")] = 50,
) -> None:
    """Show the imports that changed something, newest first."""
    for each in importing.past_imports(open_runtime(load_settings()), limit):
        first, *rest = each.sources
        more = f" and {len(rest)} more" * bool(rest) + "  (undone)" * bool(each.undone_at)
        days = f"{each.first_day} to {each.last_day}" if each.first_day else ""
        typer.echo(f"{each.id:6}  {each.received_at:%Y-%m-%d %H:%M} UTC  {days:24}  {first}{more}")


@commands.command()
def undo(
    number: Annotated[
        int, typer.Argument(metavar="ID", min=1, max=importing.LAST_ID, help="From `list`.")
    ],
) -> None:
    """Leave the store as the other imports and reports would have left it alone."""
    undone = importing.undo_import(open_runtime(load_settings()), number)
    typer.echo(f"Values: {undone.removed} removed, {undone.restored} restored.")
    if others := ", ".join(map(str, undone.repeated_by)):
        typer.echo(f"Some stay as they were, because other imports gave them too: {others}.")


def export(
    stations: Stations = None,
    first: Annotated[datetime | None, terminal.day_option("--from", help="The first day.")] = None,
    last: Annotated[datetime | None, terminal.day_option("--to", help="The last day.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new file.", show_default="the screen")] = None,
) -> None:
    """Write observations as CSV, which `import` reads back."""
    days, runtime = terminal.day_range(first, last), open_runtime(load_settings())
    register = runtime.current_view().register
    ids = sorted({s.id for s in (map(register.find, stations) if stations else register)})
    with out.open("x", encoding="utf-8", newline="") if out else nullcontext(sys.stdout) as file:
        exporting.export(runtime, ids, *days, file)


def completeness(stations: Stations = None, as_json: terminal.JsonOption = False) -> None:
    """Show, by station and year, the days that have rain, other weather and model output."""
    runtime = open_runtime(load_settings())
    register = runtime.current_view().register
    chosen = map(register.find, stations) if stations else register
    found = [exporting.completeness(runtime, station) for station in chosen]
    if as_json:
        typer.echo(f"[{','.join(each.model_dump_json() for each in found)}]")
        return
    typer.echo(f"{'Station':16} Year  Days  Rain   Share  Weather  Modelled")
    for each in found:
        rows = (
            f"{y.year} {y.days:5} {y.days_observed:5} {y.share:7.1%} "
            f"{y.days_with_weather:8} {y.days_modelled:9}"
            for y in each.years
        )
        typer.echo("\n".join(f"{each.station:16} {row}" for row in [*rows] or ["no values"]))


def _described(report: ImportReport, everything: bool) -> Iterator[str]:
    for file in report.files:
        parts = []
        for outcome, runs in file.lines.items():
            shown = runs if everything else runs[:SHOWN_RUNS]
            lines = ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in shown)
            more = sum(b - a + 1 for a, b in runs[len(shown) :])
            parts.append(f"{outcome} {lines}" + f" and {more} more" * bool(more))
        yield f"{file.name} ({file.layout}), by line: {'; '.join(parts)}"
        yield f"  Read: {file.summary()}"
    kinds: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in report.findings:
        gist = re.sub(r"^\S+ has |.* at \S+: |^was .*|[\d.-]+", "", finding.cause)
        kinds[finding.outcome.capitalize(), gist].append(finding)
    for (label, _), alike in sorted(kinds.items()):
        listed = alike if everything else alike[:SHOWN_FINDINGS]
        yield from (f"{label}: {finding}" for finding in listed)
        if len(alike) > len(listed):
            yield f"{label}: {len(alike) - len(listed)} more like that, which --all shows"
    yield from report.remarks
    kept = f", {report.kept} kept as they were" * bool(report.kept)
    yield (
        f"{'Dry run, nothing written. ' * report.dry_run}Days: {report.stored} stored, "
        f"{report.corrected} corrected, {report.unchanged} unchanged{kept}. "
        f"Values: {report.flagged} flagged, {report.rejected} set aside."
    )
