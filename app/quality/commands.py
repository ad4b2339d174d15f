"""The `brishti flags` commands."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Annotated

import typer

from app import terminal
from app.errors import InvalidError, NotFoundError
from app.places.register import open_runtime
from app.platform.settings import load_settings
from app.quality import checking, verdicts
from app.quality.flags import Flag, spells
from app.science.screening import Verdict

commands = terminal.command_line("List suspect values, and accept or reject them.")

Station = Annotated[str, typer.Argument(help="Its id, name, alias or WMO number.")]
Field = Annotated[str, typer.Argument(help="Such as rain_mm.")]
Day = Annotated[datetime, typer.Argument(formats=["%Y-%m-%d"], metavar="DATE", help="Its day.")]
Until = Annotated[
    datetime | None, terminal.day_option("--to", help="Judge each value to this day.")
]
Reason = Annotated[str | None, typer.Option(help="Kept in the value's history.")]


@commands.command("list")
def list_flags(
    station: Annotated[str | None, typer.Option(metavar="ID", help="One station.")] = None,
    first: Annotated[datetime | None, terminal.day_option("--from", help="The first day.")] = None,
    last: Annotated[datetime | None, terminal.day_option("--to", help="The last day.")] = None,
    judged: Annotated[bool, typer.Option("--all", help="Show judged values too.")] = False,
) -> None:
    """Check the stored record, and show each fault that awaits a verdict."""
    days = terminal.day_range(first, last)
    flags = checking.list_flags(open_runtime(load_settings()), station, *days)
    shown = [flag for flag in flags if judged or flag.status == "open"]
    typer.echo("\n".join([*described(shown), f"Values: {len(shown)} flagged."]))


@commands.command()
def accept(
    station: Station, field: Field, day: Day, last: Until = None, reason: Reason = None
) -> None:
    """Say that a value is true, so that forecasts use it."""
    _judge(station, field, day.date(), (last or day).date(), "accepted", reason)


@commands.command()
def reject(
    station: Station, field: Field, day: Day, last: Until = None, reason: Reason = None
) -> None:
    """Say that a value is false. It stays in the record, and no forecast uses it."""
    _judge(station, field, day.date(), (last or day).date(), "rejected", reason)


def described(flags: Iterable[Flag]) -> Iterator[str]:
    """Yield a line of text for each fault, which may cover many flags."""
    for first, *rest in spells(flags):
        what = f"{first.date}: {first.field}: {first.value:g}"
        if rest:
            what = f"{first.date} to {rest[-1].date}: {first.field}: {1 + len(rest)} values"
        status = "" if first.status == "open" else f" ({first.status})"
        yield f"{first.station} {what}: {first.cause}{status}"


def _judge(
    name: str, field: str, first: date, last: date, verdict: Verdict, reason: str | None
) -> None:
    if field not in checking.JUDGED:
        raise InvalidError(f"{field!r:.40} is none of {', '.join(checking.JUDGED)}")
    runtime = open_runtime(load_settings())
    with runtime.database.read() as connection:
        id_ = runtime.view(connection).register.find(name).id
        stored = verdicts.stored_values(connection, id_, first, last)
    decisions = [
        verdicts.Decision(day, field, verdict, value, reason)
        for (day, variable), value in stored.items()
        if variable == field
    ]
    if not decisions:
        raise NotFoundError(f"{id_} has no {field} from {first} to {last}")
    verdicts.judge(runtime, id_, decisions, "command line")
    typer.echo(f"Values: {len(decisions)} {verdict}.")
