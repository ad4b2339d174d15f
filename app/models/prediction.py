"""A forecast from everything that is known: gauges, rain so far, model output and guidance.

Model output stands in only at a station whose own latest day it is. Every other forecast comes
from gauges alone, so model output cannot move an alert there.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.models.exceedance import ExceedanceCurves, exceedance_curves, higher
from app.models.fallback import LEADS, Basis
from app.models.forecaster import Forecaster, Outcome
from app.models.guided import Guidance, Said, guide, issue_times_s
from app.science.distribution import Distribution
from app.science.floor import Floored, SoFar
from app.science.lookahead import ON_TIME
from app.science.network import Places
from app.science.raindays import Days, Issue
from app.science.reader import Reports
from app.science.record import Record
from app.science.screening import Mask


@dataclass(frozen=True)
class Prediction:
    """Forecasts for some days and targets, from gauges, rain so far and model output.

    Arrays are [day, target, ...], and each is worked out when it is first asked for.
    """

    forecaster: Forecaster
    reports: Reports
    days: Days
    targets: Places
    issue: Issue
    later: timedelta = ON_TIME
    so_far: SoFar | None = None
    members: bool = False
    with_totals: bool = True
    guidance: Guidance | None = None

    @cached_property
    def of_gauges(self) -> Outcome:
        return self._forecast(self.reports.usable)

    @cached_property
    def stand_in(self) -> Mask:
        """True where model output is a station's latest day, and as new as the gauges' origin."""
        coverage, model_output = self.of_gauges.coverage, self.reports.model_output
        if model_output is None:
            return np.zeros(coverage.age.shape, bool)
        modelled_age, own_age = map(self._latest_age, (model_output, self.reports.usable))
        origin_age = np.where(coverage.reported > 0, coverage.age, LEADS)
        stands_in: Mask = (modelled_age < own_age) & (modelled_age <= origin_age)
        return stands_in

    @cached_property
    def outcome(self) -> Outcome:
        return self._guided[0]

    @property
    def said(self) -> dict[str, Said]:
        """Each weather model's part in the outcome."""
        return self._guided[1]

    @cached_property
    def unguided(self) -> Outcome:
        """The forecast before guidance, from model output where that stands in for a gauge.

        Skill and the count of reports are always the gauges'.
        """
        gauges, at = self.of_gauges, self.stand_in
        if not at.any():
            return gauges
        filled = self._with_model_output

        def chosen(ours: Distribution, theirs: Distribution) -> Distribution:
            curves = np.where(at[..., None, None], theirs.log_reach, ours.log_reach)
            return replace(ours, log_reach=curves)

        same_origin = ~at | (filled.coverage.age == gauges.coverage.age)
        coverage = replace(
            gauges.coverage,
            age=np.where(at, filled.coverage.age, gauges.coverage.age),
            evening=np.where(at, filled.coverage.evening, gauges.coverage.evening),
            own=gauges.coverage.own & same_origin,
            reported=gauges.coverage.reported * same_origin,
        )
        rain, members = chosen(gauges.rain, filled.rain), chosen(gauges.members, filled.members)
        return replace(gauges, coverage=coverage, rain=rain, members=members)

    @cached_property
    def published(self) -> tuple[Distribution, Distribution | None]:
        """The distributions of the days and of the totals, with the rain so far as their floor."""
        return self._with_so_far(self.outcome)

    def basis(self, at: tuple[int, int]) -> Basis:
        basis = self.outcome.coverage.basis(at)
        from_models = self.stand_in[at] or self.outcome.guided[at].any()
        return "guidance" if from_models and basis == "climatology" else basis

    def source(self, at: tuple[int, int]) -> tuple[Record, Outcome]:
        """Return the values that this forecast was made from, and the model's run on them."""
        if self.stand_in[at]:
            return self._filled_record, self._with_model_output
        return self.reports.usable, self.of_gauges

    def exceedance_curves(self, overdue: Mask | bool) -> ExceedanceCurves:
        """Return the exceedance curves that alert rules are evaluated on.

        `overdue` says where the station's latest report is no longer awaited.
        """
        if not self.stand_in.any():
            return exceedance_curves(*self.published, self.outcome, overdue)
        gauges = self._guide(self.of_gauges)[0]
        ours = exceedance_curves(*self._with_so_far(gauges), gauges, overdue)
        filled = replace(self.outcome, coverage=self._with_model_output.coverage)
        theirs = exceedance_curves(*self.published, filled, overdue)
        return np.where(self.stand_in, higher(ours, theirs), ours)

    @cached_property
    def _guided(self) -> tuple[Outcome, dict[str, Said]]:
        return self._guide(self.unguided)

    def _guide(self, outcome: Outcome) -> tuple[Outcome, dict[str, Said]]:
        if not self.guidance:
            return outcome, {}
        network, since = self.forecaster.network, Issue.MORNING if self.later else self.issue
        moments_s = (
            issue_times_s(network, self.days, self.targets, since) + self.later.total_seconds()
        )
        return guide(network, outcome, self.guidance, self.days, self.targets, moments_s)

    @cached_property
    def _filled_record(self) -> Record:
        usable, model_output = self.reports.usable, self.reports.model_output or self.reports.usable
        return replace(usable, values=np.fmax(usable.values, model_output.values))  # one is NaN

    @cached_property
    def _with_model_output(self) -> Outcome:
        return self._forecast(self._filled_record)

    def _forecast(self, record: Record) -> Outcome:
        return self.forecaster.forecast(
            record, self.days, self.targets, self.issue, members=self.members, later=self.later
        )

    def _latest_age(self, record: Record) -> NDArray[np.int64]:
        """Return the days back to each target's latest rain, or `LEADS` if there is none."""
        rows = record.rows(self.days)[:, None] - np.arange(LEADS)
        known = ~np.isnan(record.rain[:, self.targets][rows])
        return np.where(known.any(axis=1), known.argmax(axis=1), LEADS)

    def _with_so_far(self, outcome: Outcome) -> tuple[Distribution, Distribution | None]:
        totals = None
        if self.with_totals:
            totals = self.forecaster.totals(outcome, self.days, self.targets)
        if self.so_far is None:
            return outcome.rain, totals
        floored = Floored.days(outcome.rain, self.so_far)
        return floored, totals and floored.under(totals)
