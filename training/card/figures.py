"""The card's figures, from the marks of the scored years."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from app.models import card
from app.models.fallback import LEADS
from app.models.manifest import Manifest, Model
from app.science.months import month_of_year
from app.science.raindays import Days, Issue
from app.science.routing import CLASS_EDGES_MM
from app.science.scores import CHANCE_EDGES, skill, skill_interval
from app.science.totals import SPANS
from training.calibrate import BLOCK_DAYS
from training.dataset import Split
from training.evaluate import LEAST_FORECASTS
from training.marks import Errors, Marks

DETAILED_LEADS = (1, 2)  # later ones have too little skill to divide up
WET_MONTHS = 4

LIMITS = (
    "Gauges cannot see weather that has not reached them, such as an approaching cyclone.",
    "Where skill is near zero, a forecast is only the seasonal normal, and no all-clear.",
    "The evening issue's lead 1 is a nowcast: much of that rain day has already passed.",
    "The wettest days are underforecast. Base warnings on the chances, never on the mean.",
    "Scores are for the stations listed, with the reports that the record holds. They are "
    "untested at a new station, and lower when reports are late.",
    "Normals come from past years, and do not follow a changing climate.",
    "Gauges cannot foresee a wet or dry season. An outlook whose basis is `normal` is only that.",
    "An estimate for a silent gauge misses local storms, and is never a reading.",
)


def model_card(
    manifest: Manifest, data: Split, marks: Mapping[Issue, Marks], seed: int
) -> card.Card:
    about = _data(data)
    figures: dict[str, list[card.Section]] = {}
    for issue, its in marks.items():
        models = [model for model in manifest.models if model.issue is issue]
        for name, rows in {
            "by_lead": _by_lead(its, issue),
            "by_season": _by_season(its, issue),
            "by_station": _by_station(its, issue, data.record.station_ids),
            "totals": _totals(its, issue, about.wet_months),
            "members": _members(its, models),
            "reliability": _reliability(its, issue),
        }.items():
            figures.setdefault(name, []).extend(rows)
    fields = {"held_out": data.scored != data.validated, "seed": seed, "limits": LIMITS}
    return card.Card.model_validate(fields | {"data": about} | figures)


def scored(errors: Errors, origins: Days) -> Iterator[dict[str, Any]]:
    """The fields of a `card.Score`, or nothing where there are too few forecasts to judge."""
    known = ~np.isnan(errors.ours)
    if known.sum() < LEAST_FORECASTS:
        return
    _, block = np.unique(origins[known].astype(np.int64) // BLOCK_DAYS, return_inverse=True)
    sums = np.array([np.bincount(block, table[known]) for table in vars(errors).values()])
    ours, usual, persisting = sums.sum(axis=1) / known.sum()
    interval = skill_interval(sums[0], sums[1], 0.95)
    yield {
        "forecasts": known.sum(),
        "crps_mm": _rounded(ours),
        "climatology_crps_mm": _rounded(usual),
        "persistence_crps_mm": _rounded(persisting),
        "skill": _rounded(skill(ours, usual)),
        "skill_interval": _rounded(interval),
    }


def _rounded(values: Any) -> Any:
    return (np.round(np.asarray(values, np.float64), 4) + 0.0).tolist()


def _data(data: Split) -> card.Data:
    record, month = data.clean, month_of_year(data.clean.days)
    rain, reports = np.nansum(record.rain, axis=1), np.isfinite(record.rain).sum(axis=1)
    daily_mm = np.bincount(month, rain) / np.maximum(np.bincount(month, reports), 1)
    misdated = (data.faults["dated_early"] | data.faults["dated_late"]).any(axis=(0, 1))
    used = np.isfinite(record.values).sum(axis=(1, 2)).tolist()
    return card.Data(
        values=dict(zip(record.variables, used, strict=True)),
        left_out={check: int(mask.sum()) for check, mask in data.faults.items()},
        misdated_gauges=np.array(record.station_ids)[misdated].tolist(),
        wet_months=sorted((np.argsort(daily_mm)[-WET_MONTHS:] + 1).tolist()),
    )


def _by_lead(marks: Marks, issue: Issue) -> Iterator[card.LeadScore]:
    for lead in range(1, LEADS + 1):
        for fields in scored(marks.daily[:, lead - 1], marks.origin):
            yield card.LeadScore(issue=issue, lead=lead, **fields)


def _by_season(marks: Marks, issue: Issue) -> Iterator[card.SeasonScore]:
    for lead in DETAILED_LEADS:
        for number, season in enumerate(card.SEASONS):
            rows = card.season_of(marks.origin + lead) == number
            for fields in scored(marks.daily[rows, lead - 1], marks.origin[rows]):
                yield card.SeasonScore(issue=issue, lead=lead, season=season, **fields)


def _by_station(marks: Marks, issue: Issue, ids: Sequence[str]) -> Iterator[card.StationScore]:
    for place, station in enumerate(ids):
        rows = marks.place == place
        for lead in DETAILED_LEADS:
            for fields in scored(marks.daily[rows, lead - 1], marks.origin[rows]):
                yield card.StationScore(issue=issue, lead=lead, station=station, **fields)


def _totals(marks: Marks, issue: Issue, wet_months: list[int]) -> Iterator[card.TotalScore]:
    wet = np.isin(month_of_year(marks.origin) + 1, wet_months)
    for span, days in enumerate(SPANS):
        above = marks.above_q90[wet & ~np.isnan(marks.totals.ours[:, span]), span]
        share = _rounded(above.mean()) if len(above) else None
        for fields in scored(marks.totals[:, span], marks.origin):
            yield card.TotalScore(issue=issue, days=days, above_q90_in_wet_months=share, **fields)


def _members(marks: Marks, models: Sequence[Model]) -> Iterator[card.MemberScore]:
    usual = np.nansum(marks.daily.climatology, axis=0)
    blend = skill(np.nansum(marks.daily.ours, axis=0), usual)
    variants = skill(np.nansum(marks.variants, axis=0, dtype=np.float64), usual)
    # Without its only member, a blend is climatology.
    without = variants[len(models) :] if len(models) > 1 else np.zeros_like(variants)
    for model, alone, rest in zip(models, variants, without, strict=False):
        yield card.MemberScore(
            member=model.member,
            issue=model.issue,
            weight=model.weights,
            skill=_rounded(alone),
            loss_without=_rounded(blend - rest),
        )


def _reliability(marks: Marks, issue: Issue) -> Iterator[card.Reliability]:
    rain = marks.rain_mm[:, 0]
    for amount, chances in zip(CLASS_EDGES_MM, marks.chances.T, strict=True):
        group = np.where(np.isnan(rain), -1, np.digitize(chances, CHANCE_EDGES))
        for rows in (group == each for each in np.unique(group[group >= 0])):
            yield card.Reliability(
                issue=issue,
                amount_mm=amount,
                forecasts=int(rows.sum()),
                chance=_rounded(chances[rows].mean()),
                happened=_rounded((rain[rows] >= amount).mean()),
            )
