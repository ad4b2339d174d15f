"""ECMWF's runs from Open-Meteo's Single Runs API: following new ones, and fetching past ones.

Both come from one API and one model, so what is learnt from the past holds for the new.
"""

import logging
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import httpx
import numpy as np

from app.errors import BrishtiError, InvalidError, UnavailableError
from app.guidance import lesson_queries, queries, storing
from app.guidance.files.given import UNSTATED_S, Given, checked, spelled
from app.guidance.schemas import SourceStatus
from app.models.guided import learning_stations
from app.observations import queries as observation_queries
from app.platform.database import Connection
from app.platform.settings import Settings
from app.runtime import Runtime
from app.science.loggers import DAY_S, HOUR_S
from app.science.runs import Periods
from app.science.stations import Station

NAME = "open-meteo"
MODEL = "ecmwf-ifs-open-meteo"
CREDITS = {MODEL: "Weather data by Open-Meteo.com, from ECMWF, under CC BY 4.0"}
FIRST_DAY = date(2024, 3, 14)

# Its free limits by seconds, less a tenth. Each place in a request counts as one call.
LIMITS = {60: 540, HOUR_S: 4_500, DAY_S: 9_000}
# Of each limit, past runs may take this much, so that new ones are never shut out.
PAST_SHARE = 0.75

_FREE_URL = "https://single-runs-api.open-meteo.com/v1/forecast"
_CUSTOMER_URL = "https://customer-single-runs-api.open-meteo.com/v1/forecast"
_PLACES_AT_ONCE = 100
_RUN_EVERY_S = 12 * HOUR_S  # those between run for six days only
_READY_AFTER_S = 6 * HOUR_S
_RETRY_S = 600
_WHOLE_RUN_HOURS = 240
_TIMEOUT_S = 60

log = logging.getLogger("brishti")


class LimitError(UnavailableError):
    """The service's limit has been reached."""

    def __init__(self, wait_s: float) -> None:
        super().__init__(f"Open-Meteo's limit is reached for {wait_s / 60:.0f} minutes")
        self.wait_s = wait_s


class NoRunError(UnavailableError):
    """The service does not have the run, or not yet."""


def follow(runtime: Runtime) -> None:
    """Fetch the last day's runs for the stations that lack them, unless a try was made just now."""
    now_s = runtime.clock().timestamp()
    with runtime.database.read() as connection:
        if now_s < lesson_queries.note(connection, NAME).get("next_try_s", 0) <= now_s + DAY_S:
            return
        network = runtime.view(connection).forecaster.network
    _update_note(runtime, next_try_s=now_s + _RETRY_S)
    # Trained stations first, in case the limits do not stretch to all.
    stations = [network.stations[place] for place in np.argsort(~network.trained, kind="stable")]
    latest_s = int(now_s - _READY_AFTER_S) // _RUN_EVERY_S * _RUN_EVERY_S
    for run_s in (latest_s, latest_s - _RUN_EVERY_S):
        try:
            _fetch_run(runtime, stations, run_s, share=1)
            _update_note(runtime, fault=None)
            return
        except NoRunError as error:
            fault = str(error) if run_s < latest_s else None  # the latest is often just late
        except BrishtiError as error:
            wait_s = error.wait_s if isinstance(error, LimitError) else _RETRY_S
            _update_note(runtime, next_try_s=now_s + wait_s)
            fault = str(error)
            break
    log.warning("Cannot fetch guidance: %s", fault)
    _update_note(runtime, fault=fault)


def fetch_past(runtime: Runtime, first: date, last: date) -> Iterator[str]:
    """Fetch each day's run of 12 UTC that the store lacks, the latest first, and tell of it."""
    with runtime.database.read() as connection:
        network = runtime.view(connection).forecaster.network
        stations = learning_stations(
            network, observation_queries.reporting(connection, network.ids)
        )
        absent = set(lesson_queries.note(connection, NAME).get("absent", ()))
    if not stations:
        raise InvalidError("no station has observations to learn from; import some first")
    last = min(last, (runtime.clock() - timedelta(days=1)).astimezone(UTC).date())
    for day in np.arange(np.datetime64(max(first, FIRST_DAY)), np.datetime64(last) + 1)[::-1]:
        run_s = int(day.astype(np.int64)) * DAY_S + 12 * HOUR_S
        while run_s not in absent:
            try:
                if _fetch_run(runtime, stations, run_s, PAST_SHARE):
                    yield f"{spelled(run_s)}: stored"
                break
            except NoRunError as error:
                if run_s < runtime.clock().timestamp() - 2 * DAY_S:
                    _update_note(runtime, absent=sorted(absent := absent | {run_s}))
                yield str(error)
                break
            except LimitError as error:
                if error.wait_s > 60:
                    raise UnavailableError(
                        f"{error}. Run this again then, and it goes on"
                    ) from error
                time.sleep(error.wait_s)


def status(connection: Connection, settings: Settings) -> SourceStatus:
    note = lesson_queries.note(connection, NAME)
    fetched = datetime.fromtimestamp(note["fetched_s"], UTC) if "fetched_s" in note else None
    return SourceStatus(
        name=NAME, following=settings.open_meteo, last_fetched_at=fetched, fault=note.get("fault")
    )


def _fetch_run(runtime: Runtime, stations: Sequence[Station], run_s: int, share: float) -> bool:
    """Fetch a run for the stations that lack it, and say whether any did."""
    with runtime.database.read() as connection:
        done = set(queries.station_ids(connection, MODEL, run_s))
    lacking = [station for station in stations if station.id not in done]
    for start in range(0, len(lacking), _PLACES_AT_ONCE):
        part = lacking[start : start + _PLACES_AT_ONCE]
        _spend(runtime, len(part), share)
        periods = _periods(_ask(runtime.settings, part, run_s), part, run_s)
        storing.store(runtime, Given({MODEL: checked(periods, runtime.clock())}))
        _update_note(runtime, fetched_s=int(runtime.clock().timestamp()))
    return bool(lacking)


def _spend(runtime: Runtime, calls: int, share: float) -> None:
    """Count calls in the store, where replicas and commands all see them, or refuse them."""
    if runtime.settings.open_meteo_key:
        return
    now_s = time.time()
    with runtime.database.write() as connection:
        note = lesson_queries.note(connection, NAME)
        spent = [
            (time_s, count) for time_s, count in note.get("spent", ()) if time_s > now_s - DAY_S
        ]
        for span_s, limit in sorted(LIMITS.items(), reverse=True):
            total = calls
            for time_s, count in reversed(spent):
                if time_s > now_s - span_s and (total := total + count) > share * limit:
                    raise LimitError(time_s + span_s - now_s)
        lesson_queries.save_note(connection, NAME, note | {"spent": [*spent, (now_s, calls)]})


def _ask(settings: Settings, stations: Sequence[Station], run_s: int) -> Any:
    key = settings.open_meteo_key
    query = {
        "latitude": ",".join(f"{station.latitude:.4f}" for station in stations),
        "longitude": ",".join(f"{station.longitude:.4f}" for station in stations),
        "run": spelled(run_s).removesuffix("Z"),
        "models": "ecmwf_ifs",
        "hourly": "precipitation",  # `rain` leaves out showers
        "forecast_days": "12",
        "timeformat": "unixtime",
    } | ({"apikey": key.get_secret_value()} if key else {})
    url = settings.open_meteo_url or (_CUSTOMER_URL if key else _FREE_URL)
    try:
        answer = httpx.get(url, params=query, timeout=_TIMEOUT_S)
    except httpx.HTTPError as error:  # its message could hold the address, and so the key
        raise UnavailableError(f"Open-Meteo did not answer: {type(error).__name__}") from None
    if answer.status_code == httpx.codes.TOO_MANY_REQUESTS:
        raise LimitError(HOUR_S)
    if answer.status_code == httpx.codes.BAD_REQUEST and "run" in answer.text.lower():
        raise NoRunError(f"{spelled(run_s)}: Open-Meteo does not have this run")
    try:
        return answer.raise_for_status().json()
    except (httpx.HTTPError, ValueError):
        raise UnavailableError(
            f"Open-Meteo answered {answer.status_code}, with no forecast"
        ) from None


def _periods(answer: Any, stations: Sequence[Station], run_s: int) -> Periods:
    parts = []
    try:
        for station, place in zip(
            stations, answer if isinstance(answer, list) else [answer], strict=True
        ):
            if (unit := place["hourly_units"]["precipitation"]) != "mm":
                raise InvalidError(f"Open-Meteo gave rain in {unit!r:.20}, and not in mm")
            # An amount is for the hour that ends at its time.
            end_s = np.array(place["hourly"]["time"], np.int64)
            rain_mm = np.array(place["hourly"]["precipitation"], np.float32)[end_s > run_s, None]
            if np.isfinite(rain_mm).sum() < _WHOLE_RUN_HOURS - 24:
                raise NoRunError(f"{spelled(run_s)}: Open-Meteo has only a part of this run")
            end_s = end_s[end_s > run_s]
            ids = np.full(len(end_s), station.id, object)
            parts.append(
                Periods(
                    ids, 0 * end_s + run_s, 0 * end_s + UNSTATED_S, end_s - HOUR_S, end_s, rain_mm
                )
            )
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise UnavailableError(
            f"Open-Meteo's answer is not as it is documented: {error!r:.100}"
        ) from error
    return Periods.join(parts)


def _update_note(runtime: Runtime, **facts: object) -> None:
    with runtime.database.write() as connection:
        lesson_queries.save_note(connection, NAME, lesson_queries.note(connection, NAME) | facts)
