"""The second stage: forecasts from gauges, moved by weather models, and learning how far."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

import numpy as np

from app.models.bundle import Bundle
from app.models.fallback import LEADS
from app.models.forecaster import AHEAD, SCREENED_LOOKBACK, Forecaster, Outcome
from app.science.blending import Base, Lesson
from app.science.distribution import Distribution, Floats
from app.science.learning import Learner
from app.science.network import Network, Places
from app.science.own_normals import OwnNormals
from app.science.raindays import DAY, Days, Issue, day_of_year
from app.science.reader import RecordReader
from app.science.runs import RunDays, Signal, signal
from app.science.screening import Mask
from app.science.stations import Station

# A forecast uses the lesson of the days up to this long before its origin. They have then ended in
# every time zone, and their reports are in.
LESSON_LAG = 2 * DAY

# More add little, since they share their weather.
LEARNING_STATIONS = 60

_DAYS_AT_ONCE = 180
_NO_LESSON = Lesson()

Lessons = Mapping[Issue, Sequence[tuple[date, Lesson]]]  # each with its last day, in order


@dataclass(frozen=True)
class Guidance:
    """Weather models' runs, and what had been learnt of them by each day."""

    runs: Mapping[str, RunDays]
    lessons: Lessons = field(default_factory=dict)

    def lesson(self, issue: Issue, origin: date) -> Lesson:
        lessons = self.lessons.get(issue, ())
        place = bisect_right(lessons, origin - LESSON_LAG, key=lambda each: each[0])
        return lessons[place - 1][1] if place else _NO_LESSON

    def next_available_s(self, now_s: float) -> float:
        """Return when a run that is stored may next come into use."""
        times_s = (each.figures["available_s"] for each in self.runs.values())
        return float(min((its[its > now_s].min(initial=2**62) for its in times_s), default=np.inf))

    def signals(self, origins: Days, ids: Sequence[str], moments_s: Floats) -> dict[str, Signal]:
        found = {
            name: signal(its, origins, ids, moments_s, LEADS) for name, its in self.runs.items()
        }
        return {name: said for name, said in sorted(found.items()) if said.present.any()}


class Said(NamedTuple):
    """One model's part in some forecasts, as [day, target, ahead]."""

    signal: Signal
    skill: Floats  # over the gauges alone; 0 where it moved nothing
    untried: Mask


def issue_times_s(network: Network, origins: Days, targets: Places, issue: Issue) -> Floats:
    """Return the Unix time of each forecast, as [day, target]."""
    numbers, which = np.unique(network.calendar_of[targets], return_inverse=True)
    calendars = [network.calendars[number] for number in numbers]
    times = [[c.issue_time(day, issue).timestamp() for c in calendars] for day in origins.tolist()]
    return np.array(times)[:, which]


def guide(
    network: Network,
    outcome: Outcome,
    guidance: Guidance,
    origins: Days,
    targets: Places,
    moments_s: Floats,
) -> tuple[Outcome, dict[str, Said]]:
    """Return the outcome as the models move it, and each model's part in that."""
    signals = guidance.signals(origins, [network.ids[place] for place in targets], moments_s)
    if not signals:
        return outcome, {}
    base, shape = _base(network, outcome, origins, targets), outcome.skill.shape
    said = {name: Said(s, np.zeros(shape), np.zeros(shape, bool)) for name, s in signals.items()}
    steps, nowcast = base.steps.copy(), _is_evenings(outcome)
    for row, origin in enumerate(origins.tolist()):
        for issue in Issue:
            target, ahead = np.nonzero(nowcast[row] == (issue is Issue.EVENING))
            if not len(target):
                continue
            at = np.full_like(target, row), target, ahead
            lesson, its = guidance.lesson(issue, origin), {n: s.at(at) for n, s in signals.items()}
            own = base.at(at)
            steps[at] = own.shifted(lesson.shifts(own, its))
            for name, each in its.items():
                said[name].skill[at] = lesson.skill(name, each)
                said[name].untried[at] = lesson.is_untried(name, each)
    gain = np.max([each.skill for each in said.values()], axis=0)
    moved = Distribution.from_steps(steps).log_reach
    return replace(
        outcome,
        rain=replace(
            outcome.rain, log_reach=np.where(gain[..., None] > 0, moved, outcome.rain.log_reach)
        ),
        skill=np.where(gain > 0, (1 - (1 - outcome.skill) * (1 - gain)).round(4), outcome.skill),
        guidance_skill=gain,
    ), said


def learning_stations(network: Network, ids: Sequence[str]) -> list[Station]:
    """Choose the stations to learn at, among these: the trained ones, and others spread evenly."""
    places = np.array(sorted(network.places[id_] for id_ in ids if id_ in network.places), np.int64)
    chosen: list[int] = []
    for group in places[network.trained[places]], places[~network.trained[places]]:
        count = min(LEARNING_STATIONS - len(chosen), len(group))
        chosen += group[np.linspace(0, len(group) - 1, count).astype(np.int64)].tolist()
    return [network.stations[place] for place in sorted(chosen)]


def learn(
    bundle: Bundle,
    stations: Sequence[Station],
    runs: Mapping[str, RunDays],
    read: Callable[[Sequence[str], date, date], RecordReader],
    issues: Sequence[Issue],
    last: date,
    own_normals: OwnNormals | None = None,
) -> Lessons:
    """Walk through the days up to `last`, and return the lesson after each that taught something.

    `read` gives the record of some stations from one day to another.
    """
    forecaster, guidance = Forecaster(bundle, stations, own_normals), Guidance(runs)
    network, whole_mm = forecaster.network, bundle.manifest.whole_mm
    learners = {issue: Learner(whole_mm) for issue in issues if issue in bundle.blends}
    lessons: dict[Issue, list[tuple[date, Lesson]]] = {issue: [] for issue in learners}
    for days in _stretches(runs, last) if stations else ():
        origins = np.arange(days[0] - LEADS, days[-1])
        reader = read(network.ids, origins[0].item() - SCREENED_LOOKBACK, days[-1].item())
        reports = reader.for_hindcast(network.peers)
        observed = reports.usable.rain[reports.usable.rows(days)].astype(np.float64)
        if np.isnan(observed).all():
            continue
        for issue, learner in learners.items():
            where = origins, network.everyone
            outcome = forecaster.forecast(reports.usable, *where, issue)
            base = _base(network, outcome, *where)
            # On its training days the gauge model knows too much, so the normal stands in for it.
            seen = origins < np.datetime64(bundle.manifest.trained.last)
            base.steps[seen] = base.usual_steps[seen]
            signals = guidance.signals(origins, network.ids, issue_times_s(network, *where, issue))
            usable = np.any([said.present for said in signals.values()], axis=0)
            usable = usable & (_is_evenings(outcome) == (issue is Issue.EVENING))
            for day, rain_mm in zip(days, observed, strict=True):
                rows = (day - origins[0]).astype(np.int64) - AHEAD
                ahead, target = np.nonzero(usable[rows, :, AHEAD - 1] & ~np.isnan(rain_mm))
                if len(target):
                    at = rows[ahead], target, ahead
                    its = {name: said.at(at) for name, said in signals.items()}
                    own = base.at(at)
                    learner.learn(own, its, rain_mm[target], len(np.unique(target)))
                    lessons[issue].append((day.item(), learner.lesson))
    return lessons


def _stretches(runs: Mapping[str, RunDays], last: date) -> Iterator[Days]:
    """Yield the days that any run speaks of, in batches that each span a bounded time."""
    days = np.unique(
        np.concatenate([np.zeros(0, "M8[D]"), *(r.figures["day"] for r in runs.values())])
    )
    days = days[days <= np.datetime64(last)]
    while len(days):
        count = days.searchsorted(days[0] + _DAYS_AT_ONCE)
        yield days[:count]
        days = days[count:]


def _base(network: Network, outcome: Outcome, origins: Days, targets: Places) -> Base:
    season = day_of_year(origins[:, None, None] + AHEAD)
    usual_root = network.normals.mean[season, targets[:, None], 0].astype(np.float64)
    return Base(outcome.rain.steps(), outcome.normal.steps(), usual_root)


def _is_evenings(outcome: Outcome) -> Mask:
    """Say which forecasts know the weather of the day under way, and so need guidance less."""
    coverage = outcome.coverage
    return np.broadcast_to((coverage.evening & (coverage.age == 0))[..., None], outcome.skill.shape)
