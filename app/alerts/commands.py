"""The `brishti rules` and `brishti drill` commands."""

import json
import time
from calendar import month_name
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer

from app import terminal
from app.alerts import drill, past, rulebook
from app.alerts.replay import Replay
from app.alerts.rules import Rule
from app.errors import InvalidError
from app.places.register import open_runtime
from app.platform.settings import load_settings
from app.runtime import Runtime, View
from app.science.stations import Station

rules = terminal.command_line("List alert rules, and try them on the past.")

Stations = Annotated[
    list[str] | None, typer.Option("--station", metavar="ID", help="Only here. Repeatable.")
]

_COLUMNS = {
    "issue": "Issue",
    "lead": "Lead",
    "hits": "Hits",
    "misses": "Misses",
    "false_alarms": "False alarms",
    "hit_rate": "Hit rate",
    "false_alarm_ratio": "False ratio",
    "critical_success_index": "CSI",
}


@rules.command("list")
def list_rules() -> None:
    """Show the rules. They are changed over HTTP, at /rules."""
    with open_runtime(load_settings()).database.read() as connection:
        for rule in rulebook.load(connection).values():
            typer.echo(_described(rule) + " (inactive)" * (not rule.active))


@rules.command("replay")
def replay_rule(
    name: Annotated[
        str, typer.Argument(metavar="RULE", help="A rule's id, or a .json file that holds one.")
    ],
    first: Annotated[datetime | None, terminal.day_option("--from", help="The first day.")] = None,
    last: Annotated[datetime | None, terminal.day_option("--to", help="The last day.")] = None,
    station: Stations = None,
    chance: Annotated[
        list[float] | None, typer.Option(help="Try this chance, at both issues. Repeatable.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Run a rule over the stored record, and show how it would have fared. Nothing is sent."""
    runtime = open_runtime(load_settings())
    view, fields = runtime.current_view(), _fields(runtime, name)
    variants = (
        [fields | {"chance": each, "nowcast_chance": None} for each in chance]
        if chance
        else [fields]
    )
    with runtime.database.read() as connection:
        tried = [rulebook.checked(each, connection, view) for each in variants]
    chosen = _chosen(view, station)
    areas = past.areas_at(runtime, tried[0].areas or (), chosen)
    stations = [*filter(rulebook.applies_to(tried[0]), chosen)] or past.readers_of(areas)
    if not stations:
        raise InvalidError("the rule applies to none of those stations")
    period = first.date() if first else date.min, last.date() if last else date.max
    batches = past.recorded_days(runtime, stations, *period)
    replays = [Replay(rule, areas or stations) for rule in tried]
    for days in terminal.progress(batches, "Replaying"):
        if areas:
            stretch = past.area_stretch(runtime, view, areas, days, tried)
        else:
            stretch = past.stretch(runtime, view, stations, days, tried)
        for replay in replays:
            replay.add(stretch)
    start, end = batches[0][0].item(), batches[-1][-1].item()
    if start < (seen := view.manifest.validated.last):
        typer.echo(f"The bundle was fitted on days to {seen}: scores on them flatter it.", err=True)
    reports = [{"from": start, "to": end} | replay.report() for replay in replays]
    if as_json:
        typer.echo(orjson.dumps(reports))
    else:
        typer.echo(
            "\n\n".join("\n".join(_lines(*each)) for each in zip(tried, reports, strict=True))
        )


def run_drill(
    first: Annotated[datetime, terminal.day_option("--from", help="The storm's first day.")],
    last: Annotated[datetime, terminal.day_option("--to", help="Its last.")],
    station: Stations = None,
    pause: Annotated[
        float, typer.Option(min=0, max=drill.MAX_PAUSE_S, help="Seconds between two issues.")
    ] = 5,
) -> None:
    """Send a past storm's alerts again, marked as an exercise. A running service delivers them."""
    runtime = open_runtime(load_settings())
    steps = drill.script(
        runtime, _chosen(runtime.current_view(), station), first.date(), last.date()
    )
    if not steps:
        raise InvalidError("no active rule would have raised an alert on those days")
    exercise = drill.Drill(runtime)
    with exercise.running():
        for messages in steps:
            for alert in exercise.send(messages):
                typer.echo(f"{alert.event:16} {alert.headline}")
            time.sleep(pause)
    typer.echo(f"EXERCISE {exercise.id} is over, and its alerts have expired.")


def _fields(runtime: Runtime, name: str) -> dict[str, Any]:
    if not name.lower().endswith(".json"):
        with runtime.database.read() as connection:
            return rulebook.find(connection, name).model_dump()
    try:
        return {"id": "draft", **json.loads(Path(name).read_bytes())}
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidError(f"{name} does not hold a JSON object: {error}") from error


def _chosen(view: View, names: list[str] | None) -> list[Station]:
    stations = [*dict.fromkeys(map(view.register.find, names or view.forecaster.network.ids))]
    for station in stations:
        view.require_covered(station)
    if not stations:
        raise InvalidError("no station has a forecast")
    return stations


def _described(rule: Rule) -> str:
    normal = f" and {rule.times_normal:g} times the normal" * bool(rule.times_normal)
    normal += f" (at most {rule.cap_mm:g} mm)" if rule.cap_mm and rule.times_normal else ""
    season = f", from {rule.season.first} to {rule.season.last}" if rule.season else ""
    window = f"{rule.threshold_mm:g} mm{normal} in {rule.days} day{'s' * (rule.days > 1)}"
    nowcast = f" ({rule.nowcast_chance:g} in a nowcast)" if rule.nowcast_chance else ""
    return f"{rule.id}: {window}, at a chance of {rule.chance:g}{nowcast}{season}; {rule.level}"


def _lines(rule: Rule, report: dict[str, Any]) -> Iterator[str]:
    most = report["most_in_alert"]
    counts = ", ".join(f"{n:,} {kind[6:]}" for kind, n in report["messages"].items())
    yield _described(rule)
    places = "Areas" if rule.areas else "Stations"
    yield f"{report['from']} to {report['to']}. {places}: {report['stations']}."
    yield f"Alerts: {counts or 'none'}."
    yield (
        f"Days in alert: {report['station_days_in_alert']:,}, or {report['share_in_alert']:.1%}. "
        f"Most: {most['station']} in {month_name[most['month']]}, {most['share']:.0%}."
    )
    rows = [[*_COLUMNS.values(), "Climatology's CSI"]] + [
        [*(score[name] for name in _COLUMNS), score["climatology"]["critical_success_index"]]
        for score in report["scores"]
    ]
    for row in rows * bool(report["scores"]):
        cells = ("-" if cell is None else cell for cell in row)
        yield "  ".join(
            f"{c!s:>{max(len(head), 7)}}" for c, head in zip(cells, rows[0], strict=True)
        )
