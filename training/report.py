"""What `fit` tells the person who runs it."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from app.models.card import MonthlyScores
from app.models.manifest import CARD_FILE, Manifest
from training.dataset import Split

_FAULTS = {
    "stuck": "from stuck sensors",
    "copied": "in copied runs",
    "dated_early": "dated a day early",
    "dated_late": "dated a day late",
}
_NAMED_STATIONS = 8


def fault_notes(data: Split) -> Iterator[str]:
    for check, mask in data.faults.items():
        counts = mask.sum(axis=(0, 1))
        worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        if len(worst):
            names = ", ".join(data.record.station_ids[place] for place in worst[:_NAMED_STATIONS])
            more = f" and {len(worst) - _NAMED_STATIONS} more" * (len(worst) > _NAMED_STATIONS)
            yield f"Left out of training, {counts.sum():,} values {_FAULTS[check]}: {names}{more}"


def summary(manifest: Manifest, out: Path) -> Iterator[str]:
    yield f"Wrote bundle {manifest.version} to {out}"
    if not (card := manifest.card):
        return
    kind = "test years" if card.held_out else "validation years, for want of later ones: optimistic"
    yield f"Scores on {manifest.scored} ({kind})"
    yield "issue    lead  CRPS mm  climatology   skill"
    for row in card.by_lead:
        errors = f"{row.crps_mm:8.3f} {row.climatology_crps_mm:12.3f}"
        yield f"{row.issue:8} {row.lead:4} {errors} {row.skill:7.3f}"
    yield "At lead 1:\nissue    member         weight   skill  loss without it"
    for each in card.members:
        figures = f"{each.weight[0]:6.2f} {each.skill[0]:7.3f} {each.loss_without[0]:16.4f}"
        yield f"{each.issue:8} {each.member:14} {figures}"
    if card.monthly:
        yield from _dry_days(card.monthly)
    yield f"The model card is {out / CARD_FILE}"


def _dry_days(scores: MonthlyScores) -> Iterator[str]:
    yield f"{'Dry days in a month':30}   RMSE  calendar mean"
    rows = (row for row in scores.months if row.figure == "dry_days")
    for job, its in groupby(rows, lambda row: row.job):
        ours, calendar = np.mean([(row.rmse, row.calendar_rmse) for row in its], axis=0)
        yield f"{job:30} {ours:6.2f} {calendar:14.2f}"
