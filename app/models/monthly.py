"""The part of a bundle that deals in months and in missing days."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.errors import BundleError
from app.models.graph import Graph, checked_graph
from app.models.manifest import Monthly, MonthlyFile
from app.science.distribution import LADDER_MM, Floats
from app.science.gap_features import SOURCES, gap_feature_names
from app.science.month_features import MonthModel, month_feature_names
from app.science.months import YEAR_MONTHS
from app.science.spi import PARAMETERS, SCALES

# Those that estimate a missing month, in the order in which they are blended in.
SAME_MONTH: tuple[MonthModel, ...] = ("neighbours", "weather")


@dataclass(frozen=True)
class Runner:
    features: Sequence[str]
    graph: Graph

    def run(self, table: NDArray[np.float32]) -> Floats:
        """Run the model on a table of [..., feature], and return [..., output]."""
        return self.graph.run(table.reshape(-1, table.shape[-1])).reshape(*table.shape[:-1], -1)


@dataclass(frozen=True)
class MonthlyTables:
    """The monthly models' weights and parameters, as settled on the validation years.

    A weight of zero leaves a model unused.

    A last axis of 2 is for wet days and for rain.
    """

    gap_trust: Floats  # [source, rung]: how far a day's odds go from the normal's to its model's
    gap_spread: Floats  # [source, 3]: a month's spreads, over those of independent days
    month_blend: Floats  # [source, model of `SAME_MONTH`, 2]
    month_ahead: Floats  # [months ahead - 1, 2]
    spi: Floats  # [month of the year, trained station, scale, parameter]

    @classmethod
    def neutral(cls, stations: int) -> Self:
        return cls(
            np.zeros((len(SOURCES), len(LADDER_MM))),
            np.ones((len(SOURCES), 3)),
            np.zeros((len(SOURCES), len(SAME_MONTH), 2)),
            np.zeros((YEAR_MONTHS, 2)),
            np.zeros((YEAR_MONTHS, stations, len(SCALES), len(PARAMETERS))),
        )


@dataclass(frozen=True)
class MonthlyModels:
    """A bundle's models of missed days and of whole months.

    A record that is too thin for a model has none, and gets the normal.
    """

    days: Mapping[int, Runner]  # by place in `SOURCES`; each gives the chances of the ladder's bins
    months: Mapping[MonthModel, Runner]  # each gives the anomalies of wet days and of rain
    tables: MonthlyTables

    @classmethod
    def load(
        cls,
        listed: Monthly,
        variables: Sequence[str],
        files: Mapping[str, bytes],
        tables: MonthlyTables,
    ) -> Self:
        def runner(model: MonthlyFile, known: Sequence[str], outputs: int) -> Runner:
            if unknown := [name for name in model.features if name not in known]:
                raise BundleError(f"it needs the unknown feature {unknown[0]!r}")
            graph = checked_graph(model.file, files[model.file], len(model.features), leads=1)
            if graph.figures != outputs:
                raise BundleError(f"{model.file} gives {graph.figures} figures, not {outputs}")
            return Runner(model.features, graph)

        sources = {SOURCES.index(name): model for name, model in listed.days.items()}
        days = {
            source: runner(model, gap_feature_names(tuple(variables), source), len(LADDER_MM) + 1)
            for source, model in sources.items()
        }
        months = {
            name: runner(model, month_feature_names(variables, name), 2)
            for name, model in listed.months.items()
        }
        return cls(days, months, tables)
