"""When an alert is issued, updated, cancelled and expired. Live, in replays and in drills alike.

A rule has at most one active alert at a station. It holds the windows that met the rule, and lasts
until the last of them is over. Only the station's own reports, a reviewer, a change of the rule or
the loss of a report that raised it can take a window back.
"""

import math
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from app.alerts.evidence import Evidence
from app.alerts.rules import Rule, Terms
from app.alerts.schemas import Alert, Cause, Doubt, HeavyReport, Status, Window
from app.alerts.windows import Windows
from app.forecasts.schemas import Reviewed, Stamp
from app.models.fallback import SKILFUL_DAYS
from app.science.raindays import DAY, Calendar
from app.science.routing import class_reaches
from app.science.stations import Station

# A window stays until its chance falls below this share of the rule's.
HOLD = 2 / 3

# While a message is this new, neighbours are still reporting, and the chance must fall further.
SETTLING, SETTLING_HOLD = timedelta(hours=2), 1 / 3

# An alert outlasts its rain day by this, so that the morning's reports carry it on without a break.
REPORT_WAIT = timedelta(hours=4)

# Smaller changes wait for the next message.
CHANCE_STEP = 0.15
RAIN_STEP_MM = 10


@dataclass(frozen=True)
class Moment:
    """What `advance` needs beside a row of evidence: the time, forecast, flags and reviews."""

    now: datetime
    forecast: Stamp | None
    exercise: bool
    doubts: Sequence[Doubt] = ()
    decisions: Mapping[date, Reviewed] = field(default_factory=dict)
    heavy_near: Sequence[HeavyReport] = ()
    taken_back: Sequence[HeavyReport] = ()  # of those that the alert leans on
    decisive: Sequence[Doubt] = ()  # on reports nearby, without which the rule would not be met


class _Seen(NamedTuple):
    window: Window
    fires: bool
    share: float  # its chance, over the rule's
    ruled: bool | None  # whether a reviewer says that it will be reached


def advance(
    alert: Alert | None, rule: Rule, evidence: Evidence, windows: Windows, row: int, moment: Moment
) -> Iterator[Alert]:
    """Yield the messages that bring a rule's alert at the row's place up to date.

    `alert` is the one that is active there, if any.
    """
    place, day, now = evidence.places[row], evidence.day[row].item(), moment.now
    calendar, terms = place.calendar, rule.terms
    if alert and alert.expires_at <= now:
        yield with_status(alert, "expired", "time", now)
        alert = None
    seen = list(_seen(terms, calendar, day, windows, row, moment.decisions))
    previous = {w.date: w for w in alert.windows if _expiry(w, calendar) > now} if alert else {}
    cause = _cause(alert, terms, previous, seen, day, moment) if alert else "reports"
    curves, hold = evidence.exceedance_curves[row], _hold(alert, cause, moment)
    kept, withdrawn = _keep_or_withdraw(
        previous, seen, hold, cause, curves, corrected=bool(moment.taken_back)
    )
    if not kept:
        if alert and withdrawn:
            yield with_status(alert, "cancelled", cause, now)
        return

    leans_on = _leans_on(alert, previous, kept, moment)
    doubts = _doubts(terms, day, kept, leans_on, moment)
    if alert and not (
        withdrawn
        or moment.taken_back
        or terms != alert.terms
        or doubts != alert.flags
        or any(_is_news(previous.get(window.date), window) for window in kept)
        or any(_is_overtaken(previous.get(each.window.date), each.window) for each in seen)
    ):
        return
    stamped = calendar.local(now.replace(microsecond=0))
    station = place if isinstance(place, Station) else None
    yield Alert(
        id=alert.id if alert else f"alert-{secrets.token_hex(8)}",
        sequence=alert.sequence + 1 if alert else 1,
        status="active",
        cause=cause,
        exercise=moment.exercise,
        drill=None,
        station=station.id if station else None,
        station_name=station.name if station else None,
        area=None if station else place.id,
        area_name=None if station else place.name,
        rule=rule.id,
        issued_at=alert.issued_at if alert else stamped,
        updated_at=stamped,
        expires_at=calendar.local(max(_expiry(window, calendar) for window in kept)),
        windows=kept,
        flags=doubts,
        forecast=moment.forecast,
        leans_on=leans_on,
        terms=terms,
    )


def with_status(alert: Alert, status: Status, cause: Cause, now: datetime) -> Alert:
    """Return the alert's next message, with the same windows."""
    stamped = now.replace(microsecond=0).astimezone(alert.updated_at.tzinfo)
    changes = {"sequence": alert.sequence + 1, "updated_at": stamped}
    return alert.model_copy(update=changes | {"status": status, "cause": cause})


def unheard(
    active: Sequence[Alert], changed: Sequence[Alert], restore_number: int, now: datetime
) -> list[Alert]:
    """Say alerts again after a restore, when what receivers last heard is unknown."""
    told = {alert.id for alert in changed}
    restored = (a for a in active if a.sequence == restore_number and a.id not in told)
    return [with_status(alert, "active", "restore", now) for alert in restored]


def next_check(alert: Alert, now: datetime) -> datetime:
    """Return when the clock alone may next change an active alert."""
    settled_at = alert.updated_at + SETTLING
    return min(alert.expires_at, settled_at) if settled_at > now else alert.expires_at


def _seen(
    terms: Terms,
    calendar: Calendar,
    day: date,
    windows: Windows,
    row: int,
    decisions: Mapping[date, Reviewed],
) -> Iterator[_Seen]:
    leads, *tables = vars(windows).values()
    for lead, days, threshold, observed, missing, chance, reached, least, in_season, fires in zip(
        leads.tolist(), *(table[row].tolist() for table in tables), strict=True
    ):
        last = day + lead * DAY
        decision = decisions.get(last) if terms.days == 1 and lead > 0 and not reached else None
        confirmed = decision and decision.decision == "confirmed"
        overriding = decision.class_ if decision and not confirmed else None
        ruled = class_reaches(overriding, threshold) if overriding else None
        if in_season:
            window = Window(
                date=last,
                valid_from=calendar.local(calendar.rain_day_end(last - days * DAY)),
                valid_to=calendar.local(calendar.rain_day_end(last)),
                ended=lead <= 0,
                threshold_mm=threshold,
                observed_mm=None if math.isnan(observed) else observed,
                days_missing=missing,
                chance=chance,
                reached=reached,
                review="confirmed" if confirmed else None if ruled is None else "overridden",
            )
            yield _Seen(window, fires if ruled is None else ruled, chance / least, ruled)


def _cause(
    alert: Alert,
    terms: Terms,
    previous: Mapping[date, Window],
    seen: Sequence[_Seen],
    day: date,
    moment: Moment,
) -> Cause:
    """Return why the alert may have changed: its rule, a correction, a review or new reports."""
    if terms != alert.terms:
        return "rule"
    pairs = [(previous[s.window.date], s.window) for s in seen if s.window.date in previous]
    # A report that the alert stood on cannot have fallen silent: it was taken back.
    forecast = moment.forecast
    retracted = _has_report(alert.forecast, day) and forecast and not _has_report(forecast, day)
    retracted = retracted or any(report.raised_it for report in moment.taken_back)
    if retracted or any((now.observed_mm or 0) < (was.observed_mm or 0) for was, now in pairs):
        return "correction"
    reviewed = any(was.review != now.review for was, now in pairs if not now.ended)
    return "review" if reviewed else "reports"


def _has_report(forecast: Stamp | None, day: date) -> bool:
    return forecast is not None and (forecast.origin, forecast.basis) == (day, "observations")


def _hold(alert: Alert | None, cause: Cause, moment: Moment) -> float:
    """Return the share of the rule's chance that keeps a window."""
    if alert and cause == "correction" and alert.unconfirmed:
        return 1  # it stays only if it would have been raised without the false value
    settling = alert and cause == "reports" and moment.now - alert.updated_at < SETTLING
    return SETTLING_HOLD if settling else HOLD


def _keep_or_withdraw(
    previous: Mapping[date, Window],
    seen: Sequence[_Seen],
    hold: float,
    cause: Cause,
    curves: Any,
    *,
    corrected: bool,
) -> tuple[list[Window], bool]:
    """Return the windows that the alert keeps from now on, and whether any was withdrawn."""
    kept, unseen, withdrawn = [], dict(previous), False
    # Climatology alone carries no alert on.
    founded = curves["may_raise"] or curves["guided"].any() or cause == "rule"
    for window, fires, share, ruled in seen:
        was = unseen.pop(window.date, None)
        if was is None:
            kept += [window] * fires
        elif window.reached or ruled:
            kept.append(window)
        elif window.ended:  # a forecast whose day has passed just runs out
            withdrawn |= was.reached
        elif ruled is None and not _may_lower(was, window, cause, curves):
            # Silence lowers no chance, but one that a false report had raised must not stay.
            chance = window.chance if curves["may_raise"] else was.chance
            chance = chance if corrected else max(chance, was.chance)
            kept.append(window.model_copy(update={"chance": chance}))
        elif ruled is None and founded and share >= hold:
            kept.append(window)
        else:
            withdrawn = True
    return kept, withdrawn or (cause == "rule" and bool(unseen))


def _may_lower(was: Window, now: Window, cause: Cause, curves: Any) -> bool:
    """Say whether the new forecast may lower a window's chance.

    A gap makes a window incomplete, never drier, unless what it stood on is gone.
    """
    undone = cause in ("rule", "correction") or was.review == "overridden"
    return undone or (bool(curves["may_lower"]) and not now.days_missing)


def _leans_on(
    alert: Alert | None, previous: Mapping[date, Window], kept: Sequence[Window], moment: Moment
) -> list[HeavyReport]:
    forecast_days = {window.date for window in kept if not window.reached}
    if not forecast_days:
        return []
    joined = not forecast_days <= previous.keys()
    raised_earlier = [
        report
        for report in (alert.leans_on if alert and forecast_days & previous.keys() else ())
        if report.raised_it and report not in moment.taken_back
    ]
    latest = [report.model_copy(update={"raised_it": joined}) for report in moment.heavy_near]
    by_day = {(r.date, r.station): r for r in (*latest, *raised_earlier)}
    since = min(forecast_days) - (SKILFUL_DAYS + 1) * DAY
    return [by_day[key] for key in sorted(by_day) if key[0] >= since]


def _doubts(
    terms: Terms, day: date, kept: Sequence[Window], leans_on: Sequence[HeavyReport], moment: Moment
) -> list[Doubt]:
    """Return the flagged values that the alert rests on."""
    # A forecast leans on the latest rain, so a doubt there reaches it too.
    first = min(min(w.date - (terms.days - 1) * DAY, w.date if w.reached else day) for w in kept)
    doubts = [doubt for doubt in moment.doubts if first <= doubt.date <= kept[-1].date]
    if not any(window.reached or window.review == "overridden" for window in kept):
        raisers = {(report.station, report.date) for report in leans_on if report.raised_it}
        doubts += [d for d in moment.decisive if (d.station, d.date) in raisers and d not in doubts]
    return doubts


def _is_overtaken(was: Window | None, now: Window) -> bool:
    """Say whether the alert still speaks of a day as to come, though its rain has been reported."""
    return was is not None and not was.ended and now.ended and not now.days_missing


def _is_news(was: Window | None, now: Window) -> bool:
    if was is None or (was.reached, was.review) != (now.reached, now.review):
        return True
    more_mm = (now.observed_mm or 0) - (was.observed_mm or 0)
    rain_changed = more_mm != 0 if now.ended else not 0 <= more_mm < RAIN_STEP_MM
    return rain_changed or abs(now.chance - was.chance) >= CHANCE_STEP


def _expiry(window: Window, calendar: Calendar) -> datetime:
    """Return when a window stops keeping its alert active.

    One that was reached lasts a day longer, since its rain is still running off.
    """
    return calendar.rain_day_end(window.date + DAY * window.reached) + REPORT_WAIT
