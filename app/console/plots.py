"""Charts as data, which the `plot` macro draws.

Across, places are percentages, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_TOP, _BELOW = 22, 40  # pixels, for the unit and for two lines of labels


class Shape(NamedTuple):
    tag: Literal["polygon", "polyline"]
    style: str
    points: str


class Spot(NamedTuple):
    x: float
    y: float
    style: str
    text: str = ""


@dataclass
class Plot:
    description: str
    unit: str
    across: tuple[float, float]
    steps: Sequence[float]  # up the side, from the lowest to the highest
    height: int = 250
    shapes: list[Shape] = field(default_factory=list)
    shades: list[tuple[float, float]] = field(default_factory=list)
    dots: list[Spot] = field(default_factory=list)
    texts: list[Spot] = field(default_factory=list)

    top = _TOP

    def x(self, value: float) -> float:
        return round(100 * (value - self.across[0]) / (self.across[1] - self.across[0]), 2)

    def y(self, value: float) -> float:
        share = (self.steps[-1] - value) / (self.steps[-1] - self.steps[0])
        return round(_TOP + share * (self.height - _TOP - _BELOW), 1)

    def line(
        self, style: str, xs: Iterable[float], ys: Iterable[float], *, dotted: bool = False
    ) -> None:
        points = list(zip(xs, ys, strict=True))
        self._add("polyline", style, points)
        self.dots += [Spot(self.x(x), self.y(y), style) for x, y in points if dotted]

    def band(
        self, style: str, xs: Sequence[float], lows: Iterable[float], highs: Iterable[float]
    ) -> None:
        below, above = (list(zip(xs, ys, strict=True)) for ys in (lows, highs))
        self._add("polygon", style, below + above[::-1])

    def bar(self, style: str, x: float, low: float, high: float, width: float = 0.7) -> None:
        self.band(style, (x - width / 2, x + width / 2), (low, low), (high, high))

    def shade(self, start: float, end: float) -> None:
        self.shades.append((self.x(start), round(self.x(end) - self.x(start), 2)))

    def note(self, x: float, y: float, text: str) -> None:
        self.texts.append(Spot(self.x(x), self.y(y) - 4, "note", text))

    def tick(self, x: float, *lines: str) -> None:
        floor = self.y(self.steps[0])
        self.texts += [Spot(self.x(x), floor + 16 * n, "", text) for n, text in enumerate(lines, 1)]

    def _add(
        self, tag: Literal["polygon", "polyline"], style: str, points: Iterable[tuple[float, float]]
    ) -> None:
        self.shapes.append(
            Shape(tag, style, " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points))
        )


def round_steps(values: Iterable[float], least: float) -> list[float]:
    """Return about five round axis steps that span the values, zero and `least`."""
    every = [0, least, *values]
    rough = (max(every) - min(every)) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = next(times * power for times in (1, 2, 5, 10) if times * power >= rough)
    first, last = math.floor(min(every) / step), math.ceil(max(every) / step)
    return [round(n * step, 6) for n in range(first, last + 1)]
