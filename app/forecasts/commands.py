"""`brishti forecast`."""

from collections.abc import Iterator
from typing import Annotated
from urllib.parse import quote

import httpx
import typer
from pydantic import ValidationError

from app import terminal
from app.errors import BrishtiError, UnavailableError
from app.forecasts.issue import issue
from app.forecasts.schemas import Forecast
from app.models.fallback import LEAST_SKILL
from app.places.register import open_runtime
from app.platform.settings import load_settings
from app.science.simulator import LABEL

_BASES = {
    "observations": "Based on the station's own report",
    "neighbours": "The station has not reported. Based on its neighbours' reports",
    "guidance": "NO REPORTS. Based on a weather model's output",
    "climatology": "NO REPORTS: this is only the seasonal normal, and no all-clear",
}


def forecast(
    station: Annotated[str, typer.Argument(help="Its id, name, alias or WMO number.")],
    url: Annotated[
        str | None,
        typer.Option(help="A running service.", envvar="BRISHTI_URL", show_default="the store"),
    ] = None,
    key: Annotated[
        str | None, typer.Option(help="For a private service.", envvar="BRISHTI_KEY")
    ] = None,
    as_json: terminal.JsonOption = False,
) -> None:
    """Show a station's forecast for the next ten rain days."""
    body = _fetched(url, station, key) if url else _stored(station)
    try:
        issued = Forecast.model_validate_json(body)
    except ValidationError as error:
        raise BrishtiError("the answer is not a forecast of this release of Brishti") from error
    typer.echo(body if as_json else "\n".join(_table(issued)))


def _stored(name: str) -> bytes:
    runtime = open_runtime(load_settings())
    view = runtime.current_view()
    view.require_covered(station := view.register.find(name))
    if (issued := issue(runtime, [station.id]).get(station.id)) is None:
        raise UnavailableError("the forecast could not be issued")
    return issued.body


def _fetched(url: str, name: str, key: str | None) -> bytes:
    address = f"{url.rstrip('/')}/stations/{quote(name, safe='')}/forecast"
    try:
        answer = httpx.get(address, auth=("", key) if key else None, timeout=30)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"cannot reach the service: {error}") from error
    if answer.headers.get("content-type") == "application/problem+json":
        raise BrishtiError(answer.json()["detail"])
    if not answer.is_success:
        raise UnavailableError(f"the service answered {answer.status_code} {answer.reason_phrase}")
    return answer.content


def _table(issued: Forecast) -> Iterator[str]:
    yield f"{issued.station}: the {issued.issue} issue, made {issued.issued_at:%Y-%m-%d %H:%M %z}"
    yield _BASES[issued.basis] + f" of {issued.origin}" * (issued.basis != "climatology") + "."
    for so, warning in (
        (issued.simulated, f"DEMO. {LABEL}."),
        (issued.age_seconds is not None, "OLD: the service cannot issue a newer forecast."),
        (issued.stale, "STALE: the station's report is overdue."),
        (issued.stand_in, "The station's latest values are model output, and no reading."),
        (not issued.trained_station, "The model was not trained here, so its skill is untested."),
    ):
        yield from [warning] * so
    yield "\nRain day ends      Mean mm  80% range  Normal  Heavy  Likeliest"
    for day in issued.days:
        rain, intensity = day.rain_mm, day.intensity
        span = f"{rain.quantiles['0.1']:.0f}-{rain.quantiles['0.9']:.0f}"
        notes = " *" * (day.skill < LEAST_SKILL)
        if day.rain_so_far_mm is not None:
            notes += f"  {day.rain_so_far_mm:g} mm so far"
        if day.review:
            notes += f"  {day.review.decision} {day.review.class_ or ''}".rstrip()
        yield (
            f"{day.valid_to:%a %d %b %H:%M}  {rain.mean:8.1f} {span:>10} {rain.normal:7.1f} "
            f"{intensity.probabilities['heavy']:6.1%}  {intensity.class_.replace('_', ' '):8} "
            f"{intensity.confidence:4.0%}{notes}"
        )
    yield "* Little more than the seasonal normal, and no all-clear. Heavy is 44 mm or more."
    for total in issued.totals:
        rain = total.rain_mm
        yield f"{total.days:2} days: {rain.mean:6.1f} mm, where {rain.normal:.1f} is normal"
