"""What is to be estimated, from what, and which rows test it.

A frame has a row for every day or month, with none left out, and a column for each station. So
`shift` looks back by exactly that long, and a gap stays a gap.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from app.errors import InvalidError
from app.science.distribution import Floats
from app.science.months import YEAR_MONTHS
from training.studies.study import Protocol

Frame: TypeAlias = pd.DataFrame
Inputs = Mapping[str, ArrayLike]  # frames, or whatever broadcasts to one
Places = NDArray[np.int64]
Matrix = NDArray[np.floating]

LEAST_TRAINING_ROWS = 14
LEAST_TEST_ROWS = 3

# The served models are chosen on BMD's years before this day, and tested on the rest.
BMD_TEST_FROM = pd.Timestamp("2016-01-01")


@dataclass(frozen=True)
class Split:
    """Places in a flattened frame. Any model that holds rows back takes the last of `train`."""

    train: Places
    test: Places
    words: str


def shuffled(outcome: Frame, test_share: float, seed: int) -> Split:
    cells = np.random.default_rng(seed).permutation(_known(outcome))
    train, test = np.split(cells, [round(len(cells) * (1 - test_share))])
    return _checked(Split(train, test, f"Rows are shuffled, and {test_share:.0%} are the test."))


def by_date(
    outcome: Frame, test_share: float, test_from: pd.Timestamp | None = None, lead: int = 1
) -> Split:
    """At `test_from` if enough rows lie on each side of it, and otherwise by the share.

    Training stops `lead` days or months sooner, when the first test row would be forecast.
    """
    cells = _known(outcome)
    times = outcome.index[cells // outcome.shape[1]]
    least, spare = (max(len(cells) / 10, n) for n in (LEAST_TRAINING_ROWS + lead, LEAST_TEST_ROWS))
    if test_from is None or not least <= np.sum(times < test_from) <= len(cells) - spare:
        test_from = times[int(len(cells) * (1 - test_share))]
    words = (
        f"Split by date: training from {times[0]:%Y-%m-%d}, and the test from "
        f"{test_from:%Y-%m-%d} to {times[-1]:%Y-%m-%d}."
    )
    seen = cells // outcome.shape[1] <= outcome.index.searchsorted(test_from) - lead
    return _checked(Split(cells[seen], cells[times >= test_from], words))


def _known(outcome: Frame) -> Places:
    cells = np.flatnonzero(outcome.notna().to_numpy())
    if len(cells) < (least := LEAST_TRAINING_ROWS + LEAST_TEST_ROWS):
        raise InvalidError(f"too short a record: it gives {len(cells)} rows, and needs {least}")
    return cells


def _checked(split: Split) -> Split:
    if len(split.train) < LEAST_TRAINING_ROWS or len(split.test) < LEAST_TEST_ROWS:
        raise InvalidError(
            f"too short a record: it gives {len(split.train)} training and {len(split.test)} test "
            f"rows, and needs {LEAST_TRAINING_ROWS} and {LEAST_TEST_ROWS}"
        )
    return split


@dataclass(frozen=True)
class Rows:
    x: Matrix  # NaN where missing
    y: Floats  # an amount, or a class's place
    usual: Floats  # the calendar mean's estimate
    previous: Floats  # persistence's
    whole: int  # the count before any sampling

    def __len__(self) -> int:
        return len(self.y)

    def sample(self, most: int) -> Self:
        """In the same order, and the same for every model."""
        if most >= len(self):
            return self
        kept = np.sort(np.random.default_rng(0).permutation(len(self))[:most])
        y, usual, previous = (array[kept] for array in (self.y, self.usual, self.previous))
        return replace(self, x=self.x[kept], y=y, usual=usual, previous=previous)


@dataclass(frozen=True)
class Target:
    """An estimate is an amount for each row or, where there are `classes`, a chance of each."""

    protocol: Protocol
    outcome: Frame
    split: Split
    classes: Sequence[str] = ()
    lead: int = 1  # persistence repeats the outcome of so many days or months before
    station: str | None = None
    r2_is_correlation: bool = False

    def task(self, variant: str, inputs: Inputs) -> "Task":
        parts = self.split.train, self.split.test
        outcomes, before = (
            frame.to_numpy(float).ravel() for frame in (self.outcome, self.outcome.shift(self.lead))
        )
        columns = [
            np.broadcast_to(np.asarray(each, np.float32), self.outcome.shape).ravel()
            for each in inputs.values()
        ]
        usual, rows = self._calendar_means(outcomes), []
        for cells in parts:
            x, previous = np.column_stack([each[cells] for each in columns]), usual[cells]
            known = ~np.isnan(before[cells])
            previous[known] = self.as_estimates(before[cells][known])
            rows.append(Rows(x, outcomes[cells], usual[cells], previous, len(cells)))
        return Task(self, variant, list(inputs), *rows)

    def as_estimates(self, outcomes: Floats) -> Floats:
        return np.eye(len(self.classes))[outcomes.astype(int)] if self.classes else outcomes

    def _calendar_means(self, outcomes: Floats) -> Floats:
        """From the training rows of each station and month, or else from them all."""
        stations = self.outcome.shape[1]
        month = self.outcome.index.month.to_numpy()[:, None] - 1
        season = (month * stations + np.arange(stations)).ravel()
        seen = pd.DataFrame(self.as_estimates(outcomes[self.split.train]))
        means = seen.groupby(season[self.split.train]).mean().reindex(range(YEAR_MONTHS * stations))
        usual: Floats = means.fillna(seen.mean()).to_numpy()[season]
        return usual if self.classes else usual[:, 0]


@dataclass(frozen=True)
class Task:
    target: Target
    variant: str
    names: list[str]
    train: Rows
    test: Rows

    def sample(self, train_rows: int, test_rows: int) -> Self:
        return replace(self, train=self.train.sample(train_rows), test=self.test.sample(test_rows))

    def named(self, variant: str) -> Self:
        return replace(self, variant=variant)

    def only(self, names: Sequence[str]) -> Self:
        kept = [self.names.index(name) for name in names]
        train, test = (replace(rows, x=rows.x[:, kept]) for rows in (self.train, self.test))
        return replace(self, names=list(names), train=train, test=test)


def by_time(values: ArrayLike) -> Matrix:
    """An input that all stations share."""
    return np.asarray(values, float)[:, None]


def waves(name: str, values: ArrayLike, period: float) -> Inputs:
    angle = 2 * np.pi * by_time(values) / period
    return {f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}


def lagged(frames: Mapping[str, Frame], *lags: int) -> dict[str, Frame]:
    """By lag, and then by name."""
    return {
        f"{name}_lag_{lag}" if lag else name: frame.shift(lag)
        for lag in lags
        for name, frame in frames.items()
    }
