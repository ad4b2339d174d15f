"""What the store holds of each model, and what each has earned."""

import csv
from datetime import UTC, datetime
from typing import IO

import numpy as np

from app.guidance import lesson_queries, open_meteo, queries
from app.guidance.files.given import spelled
from app.guidance.schemas import GuidanceStatus, Horizon, ModelStatus
from app.runtime import Runtime
from app.science.blending import Learnt
from app.science.variables import RAIN


def status(runtime: Runtime) -> GuidanceStatus:
    with runtime.database.read() as connection:
        held = queries.held(connection)
        last_day, lesson = lesson_queries.latest(connection)
        source = open_meteo.status(connection, runtime.settings)
    learnt = lesson.models
    models = [
        ModelStatus(
            model=each.model,
            credit=open_meteo.CREDITS.get(each.model),
            runs=each.runs,
            stations=each.stations,
            first_run=datetime.fromtimestamp(each.first_run_s, UTC),
            last_run=datetime.fromtimestamp(each.last_run_s, UTC),
            horizons=_horizons(learnt[each.model]) if each.model in learnt else [],
        )
        for each in held
    ]
    return GuidanceStatus(models=models, learnt_to=last_day, sources=[source])


def export(runtime: Runtime, station_id: str, model: str | None, file: IO[str]) -> None:
    """Write a station's periods that are still kept, as a table that imports back."""
    with runtime.database.read() as connection:
        runs = list(queries.periods_of(connection, [station_id], model))
    members = max((periods.rain_mm.shape[1] for _, periods in runs), default=1)
    amounts = [f"{RAIN}_{n + 1}" for n in range(members)] if members > 1 else [RAIN]
    writer = csv.writer(file)
    writer.writerow(["station", "model", "run", "available_at", "valid_from", "valid_to", *amounts])
    for name, periods in runs:
        for id_, *times_s, rain_mm in zip(*vars(periods).values(), strict=True):
            cells = ["" if np.isnan(mm) else f"{mm:.6g}" for mm in rain_mm.tolist()]
            writer.writerow(
                [id_, name, *map(spelled, times_s), *cells, *[""] * (members - len(cells))]
            )


def _horizons(learnt: Learnt) -> list[Horizon]:
    return [
        Horizon(days=place + 1, skill=round(skill, 4), tried=tried)
        for place, (skill, tried) in enumerate(
            zip(learnt.skill.tolist(), learnt.tried.tolist(), strict=True)
        )
        if skill or tried
    ]
