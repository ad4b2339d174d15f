"""Replaying a rule over past days, and scoring its alerts against what fell."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.alerts.lifecycle import REPORT_WAIT
from app.alerts.past import ISSUES, Stretch
from app.alerts.rules import Rule
from app.alerts.schemas import Alert
from app.alerts.windows import FIRST_LEAD, Windows
from app.areas.weights import Area
from app.science.scores import Contingency
from app.science.stations import Station

_NOW = -FIRST_LEAD  # the window that ends with the last finished day


@dataclass
class Replay:
    """One rule's replay: `add` stretches of days in order, and then call `report`."""

    rule: Rule
    stations: Sequence[Station | Area]
    _live: dict[str, Alert] = field(default_factory=dict)
    _messages: Counter[str] = field(default_factory=Counter)
    _parts: list[dict[str, NDArray[Any]]] = field(default_factory=list)

    def add(self, stretch: Stretch) -> None:
        rule, evidence = self.rule, stretch.evidence
        windows = Windows.of(rule, evidence)
        warned, active = np.zeros(windows.fires.shape, bool), np.zeros(len(evidence.day), bool)
        for row, sent in stretch.follow(rule, windows, ~active, self._live):
            self._messages.update(alert.event for alert in sent)
            if alert := self._live.get(evidence.places[row].id):
                leads = ((w.date - evidence.day[row].item()).days for w in alert.windows)
                warned[row, [_NOW + lead for lead in leads if lead > 0]] = True
                # Not one that is only waiting for the morning's reports before it expires.
                active[row] = alert.expires_at > stretch.time(row) + REPORT_WAIT
        usual = Windows.of(rule, replace(evidence, exceedance_curves=stretch.climatology))
        tables = {
            "warned": warned,
            "usual": usual.fires,
            "active": active,
            "reached": windows.reached,
            "known": windows.in_season & (windows.reached | (windows.days_missing == 0)),
            "month": evidence.day.astype("M8[M]").astype(np.int64) % 12,
        }
        self._parts.append({k: v.reshape(*stretch.shape, *v.shape[1:]) for k, v in tables.items()})

    def report(self) -> dict[str, Any]:
        tables = {name: np.concatenate([p[name] for p in self._parts]) for name in self._parts[0]}
        in_alert, month = np.asarray(tables["active"].any(axis=1)), tables["month"][:, 0, 0]
        months = np.unique(month)
        by_month = np.array([in_alert[month == each].mean(axis=0) for each in months])
        worst_month, worst = np.unravel_index(by_month.argmax(), by_month.shape)
        return {
            "rule": self.rule.model_dump(),
            "stations": len(self.stations),
            "days": len(in_alert),
            "messages": dict(self._messages),
            "station_days_in_alert": int(in_alert.sum()),
            "share_in_alert": round(float(in_alert.mean()), 4),
            "most_in_alert": {
                "station": self.stations[int(worst)].id,
                "month": int(months[worst_month]) + 1,
                "share": round(float(by_month.max()), 4),
            },
            "scores": list(self._scores(tables)),
        }

    def _scores(self, tables: dict[str, NDArray[Any]]) -> Iterator[dict[str, Any]]:
        """Yield the rule's scores and climatology's, for each issue and lead.

        A window that observed rain had already filled was no forecast, and is left out.
        """
        for place, issue in enumerate(ISSUES):
            for lead in range(1, self.rule.reach + 1):
                then, later = (
                    (slice(-lead), place, ..., _NOW + lead),
                    (slice(lead, None), 0, ..., _NOW),
                )
                counted = tables["known"][later] & ~tables["reached"][then]
                happened = tables["reached"][later][counted]
                ours, usual = (
                    Contingency.of(tables[name][then][counted], happened).figures()
                    for name in ("warned", "usual")
                )
                yield {"issue": issue, "lead": lead, **ours, "climatology": usual}
