"""Past forecasts as CSV, made by the code that the service uses."""

from collections.abc import Iterator
from datetime import date
from itertools import product

import numpy as np
import orjson

from app.core.raindays import Issue
from app.core.readings import Readings
from app.core.record import Record
from app.core.routing import CLASSES
from app.core.scores import DECILES
from app.core.summary import Summary
from app.inference.forecaster import AHEAD, LOOKBACK, Forecaster
from app.terminal import progress
from training.dataset import batches

COLUMNS = (
    *("station", "origin", "lead", "mean"),
    *(f"q{level * 100:.0f}" for level in DECILES),
    *(f"p_{name}" for name in CLASSES),
)


def hindcast(
    forecaster: Forecaster, readings: Readings, first: date, last: date, issue: Issue
) -> Iterator[str]:
    """The file's text, in pieces. It covers the stations that the readings name."""
    network, variables = forecaster.network, forecaster.bundle.manifest.variables
    record = Record.from_readings(readings, variables, network.ids, first - LOOKBACK, last)
    ids = [id_ for id_ in readings.station_ids() if id_ in network.places]
    targets = np.array([network.places[id_] for id_ in ids])
    yield ",".join(COLUMNS) + "\n"
    for origins in progress(batches(first, last, len(network.ids)), "Hindcasting"):
        outcome = forecaster.forecast(record, origins, targets, issue)
        summary = Summary.of(outcome.rain)
        figures = np.concatenate([summary.mean[..., None], summary.deciles, summary.classes], -1)
        # A JSON row of numbers is a CSV row, and orjson writes it without a Python loop.
        table = np.ascontiguousarray(figures.reshape(-1, figures.shape[-1]))
        rows = orjson.dumps(table, option=orjson.OPT_SERIALIZE_NUMPY).decode()[2:-2].split("],[")
        labels = product(origins.astype(str).tolist(), ids, AHEAD.tolist())
        yield "".join(
            f"{station},{origin},{lead},{row}\n"
            for (origin, station, lead), row in zip(labels, rows, strict=True)
        )
