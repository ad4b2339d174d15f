"""Scoring archived forecasts against the record as it stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, NamedTuple

import numpy as np

from app.forecasts import archive_queries
from app.forecasts.archive import ARCHIVED, curves_of
from app.models.card import SEASONS, season_of
from app.models.fallback import LEADS
from app.models.forecaster import AHEAD
from app.models.manifest import Manifest
from app.platform.database import Connection
from app.runtime import Runtime, View
from app.science.distribution import Floats
from app.science.raindays import DAY, Days, Issue, day_range
from app.science.readings import to_days
from app.science.scores import CHANCE_EDGES, Contingency, crps, ratio, skill_interval
from app.science.summary import THRESHOLDS_MM
from app.science.variables import RAIN
from app.verification.guidance import Comparison

Drift = Literal["none", "worse", "better", "unknown"]

BLOCK_DAYS = 5
LEAST_BLOCKS = 12
INTERVAL = 0.99

# Skill varies from one season to the next by itself, so it has drifted only past this margin.
DRIFT_MARGIN = 0.03

_STATION_DAYS_AT_ONCE = 4_000
_ISSUES = [issue.value for issue in Issue]


class Question(NamedTuple):
    first: date  # of the origins
    last: date
    lead: int  # for all but the scores by lead
    threshold_mm: int
    chance: float  # from which a forecast counts as a warning


class _Sums(NamedTuple):
    forecasts: float
    crps: float
    usual_crps: float
    brier: float
    usual_brier: float
    gauges_exact: float  # of the whole curve, before guidance
    usual_exact: float
    hits: float
    misses: float
    false_alarms: float


@dataclass(frozen=True)
class _Tally:
    by_origin: Floats  # [issue, lead, origin, sum]
    by_station: Floats  # [issue, station, sum]
    by_chance: Floats  # [issue, bin, count or chance or outcome]
    guidance: Comparison


def verify(runtime: Runtime, name: str | None, asked: Question) -> dict[str, Any]:
    origins, sums = day_range(asked.first, asked.last), len(_Sums._fields)
    with runtime.database.read() as connection:
        view = runtime.view(connection)
        if name:
            view.require_covered(station := view.register.find(name))
        ids = [station.id] if name else view.forecaster.network.ids
        tally = _Tally(
            np.zeros((len(Issue), LEADS, len(origins), sums)),
            np.zeros((len(Issue), len(ids), sums)),
            np.zeros((len(Issue), len(CHANCE_EDGES) + 1, 3)),
            Comparison(),
        )
        step = max(_STATION_DAYS_AT_ONCE // max(len(ids), 35), 1)
        for start in origins[::step].tolist():
            end = min(start + (step - 1) * DAY, asked.last)
            _add_to_tally(connection, view, ids, start, end, asked, tally)
    months = (origins + asked.lead).astype("M8[M]").astype(str)
    daily = tally.by_origin[:, asked.lead - 1]
    by_month = np.array([daily[:, months == month].sum(axis=1) for month in np.unique(months)])
    return {
        "by_lead": list(_by_lead(view.manifest, origins, tally.by_origin)),
        "by_station": list(_table("station", ids, tally.by_station)),
        "by_month": list(_table("month", np.unique(months).tolist(), by_month.swapaxes(0, 1))),
        "guidance": list(tally.guidance.rows()),
        "reliability": [
            {"issue": issue, "amount_mm": asked.threshold_mm, "forecasts": n}
            | {"chance": ratio(said, n), "happened": ratio(came, n)}
            for issue, bins in zip(Issue, tally.by_chance, strict=False)
            for n, said, came in bins.tolist()
            if n
        ],
    }


def _add_to_tally(
    connection: Connection,
    view: View,
    ids: Sequence[str],
    first: date,
    last: date,
    asked: Question,
    tally: _Tally,
) -> None:
    if not (entries := archive_queries.load(connection, ids, first, last)):
        return
    end, columns = last + LEADS * DAY, {id_: column for column, id_ in enumerate(ids)}
    record = view.record_cache.reader(connection, [RAIN], first, end).observed()
    origin = to_days([entry.origin for entry in entries])
    issue, column, place = np.array(
        [
            (
                _ISSUES.index(e.issue),
                columns[e.station_id],
                view.forecaster.network.places[e.station_id],
            )
            for e in entries
        ]
    ).T
    rain = record.rain[record.rows(origin)[:, None] + AHEAD, place[:, None]].astype(np.float64)
    figures = np.frombuffer(b"".join(entry.figures for entry in entries), ARCHIVED)
    chances = figures["chances"][..., THRESHOLDS_MM.index(asked.threshold_mm)].astype(np.float64)
    known, happened = ~np.isnan(rain), rain >= asked.threshold_mm
    by_deciles = crps(rain[:, None], figures["deciles_mm"].astype(np.float64))
    curves = curves_of(entries, view.manifest.whole_mm)
    exact = curves.crps_by_rung(rain[:, None] + np.zeros(curves.log_reach.shape[:-1])).sum(axis=-1)
    tally.guidance.add(connection, view, entries, curves, rain)
    scores = [
        known,
        *by_deciles.swapaxes(0, 1),
        *((chances - happened[:, None]) ** 2).swapaxes(0, 1),
        *np.where(np.isnan(exact[:, 1:]), by_deciles, exact[:, 1:]).swapaxes(0, 1),
        *Contingency.cases(chances[:, 0] >= asked.chance, happened),
    ]
    sums = np.where(known[..., None], np.stack(scores, axis=-1), 0)  # [entry, lead, sum]
    day, at = (origin - np.datetime64(asked.first)).astype(np.int64), asked.lead - 1
    np.add.at(tally.by_origin.swapaxes(1, 2), (issue, day), sums)
    np.add.at(tally.by_station, (issue, column), sums[:, at])
    said = chances[:, 0, at]
    counts = known[:, [at]] * np.stack([known[:, at], said, happened[:, at]], axis=-1)
    np.add.at(tally.by_chance, (issue, np.digitize(said, CHANCE_EDGES)), counts)


def _scores(summed: Floats) -> dict[str, Any]:
    sums = _Sums(*summed.tolist())
    return {
        "forecasts": sums.forecasts,
        "crps_mm": ratio(sums.crps, sums.forecasts),
        "climatology_crps_mm": ratio(sums.usual_crps, sums.forecasts),
        "skill": ratio(sums.usual_crps - sums.crps, sums.usual_crps),
        "brier_skill": ratio(sums.usual_brier - sums.brier, sums.usual_brier),
    } | Contingency(*map(int, sums[-3:])).figures()


def _table(key: str, labels: Sequence[str], table: Floats) -> Iterator[dict[str, Any]]:
    for issue, rows in zip(Issue, table, strict=False):
        for label, sums in zip(labels, rows, strict=True):
            if sums[0]:
                yield {"issue": issue, key: label} | _scores(sums)


def _by_lead(manifest: Manifest, origins: Days, table: Floats) -> Iterator[dict[str, Any]]:
    blocks = np.arange(0, len(origins), BLOCK_DAYS)
    for issue, by_lead in zip(Issue, table, strict=False):
        for lead, daily in enumerate(by_lead, 1):
            if daily[:, 0].any():
                by_block = _Sums(*np.add.reduceat(daily, blocks).T)
                ours, usual = np.array([by_block.gauges_exact, by_block.usual_exact])
                claimed = _card_skill(manifest, issue, lead, origins, daily[:, 2])
                yield (
                    {"issue": issue, "lead": lead, "card_skill": claimed}
                    | _scores(daily.sum(axis=0))
                    | {"gauges_skill": ratio(usual.sum() - ours.sum(), usual.sum())}
                    | _drift(ours, usual, claimed)
                )


def _card_skill(
    manifest: Manifest, issue: Issue, lead: int, origins: Days, weights: Floats
) -> float | None:
    """Return the skill that the model card claims, for these days' seasons where it has them."""
    if not (scores := manifest.scores.get(issue)):
        return None
    usual = scores.climatology_crps_mm[lead - 1]
    skills = np.full(len(SEASONS), ratio(usual - scores.crps_mm[lead - 1], usual) or 0.0)
    for score in manifest.card.by_season if manifest.card else ():
        if (score.issue, score.lead) == (issue, lead):
            skills[SEASONS.index(score.season)] = score.skill
    return ratio(skills[season_of(origins + lead)] @ weights, weights.sum())


def _drift(ours: Floats, usual: Floats, claimed: float | None) -> dict[str, Any]:
    # In a dry spell, one shower's block can be all that counts, so they are counted by weight.
    blocks = usual.sum() ** 2 / max((usual**2).sum(), 1e-9)
    if blocks < LEAST_BLOCKS or claimed is None:
        return {"skill_interval": None, "drift": "unknown"}
    low, high = skill_interval(ours, usual, INTERVAL).round(4).tolist()
    worse, better = high < claimed - DRIFT_MARGIN, low > claimed + DRIFT_MARGIN
    drift: Drift = "worse" if worse else "better" if better else "none"
    return {"skill_interval": (low, high), "drift": drift}
