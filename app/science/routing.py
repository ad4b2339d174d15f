"""Intensity classes, confidence tiers (after Tamim et al. 2026) and routes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

Intensity = Literal["no_rain", "light", "moderate", "heavy"]
Tier = Literal["high", "medium", "low"]
Route = Literal["auto", "review"]
Ruling = Literal["confirmed", "overridden", "dismissed"]

CLASSES: tuple[Intensity, ...] = get_args(Intensity)
CLASS_EDGES_MM = (1, 11, 44)

HIGH_CONFIDENCE = 0.8
MEDIUM_CONFIDENCE = 0.5
LOW_HEAVY_CHANCE = 0.005  # docs/review.md says how it was chosen

# A decision was about another forecast, once the chance of heavy rain has moved by this.
OUTDATING_CHANGE = 0.2


def tier(confidence: float) -> Tier:
    if confidence >= HIGH_CONFIDENCE:
        return "high"
    return "medium" if confidence >= MEDIUM_CONFIDENCE else "low"


def class_reaches(name: Intensity, amount_mm: float) -> bool | None:
    """Say whether rain of this class reaches an amount, or None if only some of it does."""
    low, high = (0, *CLASS_EDGES_MM, math.inf)[CLASSES.index(name) :][:2]
    return None if low < amount_mm < high else amount_mm <= low


def classified(chances: Sequence[float]) -> dict[str, Any]:
    """Return the likeliest class and how sure it is, as they are published."""
    confidence = max(chances)
    return {
        "class": CLASSES[chances.index(confidence)],
        "confidence": confidence,
        "tier": tier(confidence),
        "probabilities": dict(zip(CLASSES, chances, strict=True)),
    }


def route(confidence: float, heavy_chance: float, *, informed: bool) -> Route:
    """Return `auto` for a confident forecast of little risk, and otherwise `review`.

    `auto` also needs current reports behind it. Without them, a network that fell silent in winter
    would send an automatic "no rain".
    """
    safe = tier(confidence) == "high" and heavy_chance < LOW_HEAVY_CHANCE
    return "auto" if safe and informed else "review"


def decision_stands(
    ruling: Ruling, class_: Intensity | None, then: Mapping[str, Any], now: Mapping[str, Any]
) -> bool:
    """Say whether a decision still holds, from the day's `classified` figures then and now."""
    rise = round(now["probabilities"]["heavy"] - then["probabilities"]["heavy"], 4)
    if ruling == "confirmed":
        return now["class"] == then["class"] and bool(abs(rise) < OUTDATING_CHANGE)
    return class_ == "heavy" or bool(rise < OUTDATING_CHANGE)
