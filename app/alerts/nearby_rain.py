"""The heavy reports behind forecast alerts, and what flags or corrections do to them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np

from app.alerts.evidence import OFFSETS, Evidence
from app.alerts.schemas import Doubt, HeavyReport
from app.forecasts.annotations import Annotations
from app.forecasts.compose import are_stale, predictions
from app.models.exceedance import CURVES, NO_CURVES
from app.models.fallback import SKILFUL_DAYS
from app.platform.database import Connection
from app.quality.checking import rain_flags
from app.runtime import Runtime, View
from app.science.features import report_weights
from app.science.raindays import DAY, Days
from app.science.reader import Reports
from app.science.readings import Readings
from app.science.routing import CLASS_EDGES_MM
from app.science.screening import WET_MM, without

MOST_REPORTS = 5

# A report that falls below this share of what it was has been taken back, and not just adjusted.
TAKEN_BACK_SHARE = 0.5

log = logging.getLogger("brishti")


@dataclass(frozen=True)
class RecentRain:
    """The network's recent reports at one moment, for finding those that an alert rests on."""

    runtime: Runtime
    view: View
    now: datetime
    reports: Reports
    annotations: Annotations

    def heavy_near(self, station_id: str, day: date) -> list[HeavyReport]:
        """Return the reports that weigh most in the forecast after the station's rain day `day`."""
        network, first = self.view.forecaster.network, day - (SKILFUL_DAYS - 1) * DAY
        if (place := network.places.get(station_id)) is None:
            return []
        record = self.reports.usable
        start = (first - record.first).days
        rain = record.rain[start : start + SKILFUL_DAYS + 1]  # others may have ended the next day
        weights = report_weights(network, rain, place)
        row, column = np.nonzero((rain >= CLASS_EDGES_MM[-1]) & (weights > 0))
        # Each day back counts for half.
        weight = rain[row, column] * weights[row, column] * 2.0**row
        chosen = np.argsort(-weight, kind="stable")[:MOST_REPORTS]
        return [
            HeavyReport(
                station=network.ids[c], date=first + r * DAY, rain_mm=float(str(rain[r, c]))
            )
            for r, c in zip(row[chosen].tolist(), column[chosen].tolist(), strict=True)
        ]

    def is_taken_back(self, report: HeavyReport) -> bool:
        record, row = self.reports.usable, (report.date - self.reports.usable.first).days
        place = self.view.forecaster.network.places.get(report.station)
        if place is None or not 0 <= row < len(record.rain):
            return False
        return not record.rain[row, place] >= TAKEN_BACK_SHARE * report.rain_mm

    def evidence_without(
        self, doubts: Iterable[Doubt], evidence: Evidence, rows: Mapping[str, int]
    ) -> Evidence:
        """Return the evidence with these stations forecast again, without the doubted rain."""
        ids: Sequence[str] = list(rows)
        doubted = Readings.from_rows([(d.station, d.date, d.field, d.value) for d in doubts])
        record = self.reports.usable
        reports = self.reports._replace(usable=without(record, record.holds(doubted)))
        curves = evidence.exceedance_curves.copy()
        try:
            for calendar, made in predictions(self.view, reports, self.annotations, ids, self.now):
                at = [rows[record.station_ids[place]] for place in made.targets.tolist()]
                stale = are_stale(self.runtime, made, calendar, self.now)
                curves[at] = made.exceedance_curves(stale)[0]
        except Exception:  # the alerts must still go, and any that a forecast raised stay in doubt
            log.exception("Cannot forecast without the doubted rain")
            curves[list(rows.values())] = np.frombuffer(NO_CURVES, CURVES)
        return replace(evidence, exceedance_curves=curves)


def open_doubts(
    connection: Connection, view: View, ids: Sequence[str], last_days: Days
) -> dict[str, list[Doubt]]:
    """Return each station's flagged rain that the windows around these days could rest on."""
    first, last = (last_days.min() + OFFSETS[0]).item(), last_days.max().item() + DAY
    doubts: dict[str, list[Doubt]] = defaultdict(list)
    for flag in sorted(rain_flags(connection, view, ids, first, last)):
        # A contradiction only says that there may have been more rain.
        if flag.status == "open" and flag.value >= WET_MM and flag.check != "contradiction":
            doubts[flag.station].append(Doubt.model_validate(flag._asdict()))
    return doubts
