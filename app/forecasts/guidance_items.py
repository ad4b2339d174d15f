"""Writing what weather models say into a forecast."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby

from app.forecasts.day_items import Item
from app.guidance.open_meteo import CREDITS
from app.models.prediction import Prediction
from app.science.routing import CLASS_EDGES_MM

# A model has heavy rain if its mean does, or this share of its members.
HEAVY_SHARE = 0.3
# A forecast lacks it below this chance.
HEAVY_CHANCE = 0.5


def add_guidance(made: Prediction, target: int, days: Sequence[Item]) -> list[Item]:
    """Give a target's days each model's own rain, and return the runs that those come from."""
    for day in days:
        day["guidance_mm"] = {}
    runs = []
    for model, (signal, skill, untried) in made.said.items():
        said, used = signal.at((0, target)), []
        columns = said.present, said.run_s, said.figures["mean_mm"], said.figures["heavy_share"]
        for day, present, run_s, mean_mm, heavy_share, earned, is_untried in zip(
            days,
            *(each.tolist() for each in (*columns, skill[0, target], untried[0, target])),
            strict=True,
        ):
            if not present:
                continue
            day["guidance_mm"][model] = round(mean_mm, 2)
            used.append((run_s, earned > 0, day["date"]))
            heavy = mean_mm >= CLASS_EDGES_MM[-1] or heavy_share >= HEAVY_SHARE
            if is_untried and heavy and day["intensity"]["probabilities"]["heavy"] < HEAVY_CHANCE:
                day["intensity"]["route"] = "review"
                day.setdefault("guidance_warning", []).append(model)
        for (run_s, weighted), its in groupby(used, lambda each: each[:2]):
            dates = [each[2] for each in its]
            run = {"model": model, "run": datetime.fromtimestamp(run_s, UTC), "weighted": weighted}
            runs.append(run | {"from": dates[0], "to": dates[-1], "credit": CREDITS.get(model)})
    return runs
