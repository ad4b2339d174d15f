"""Past forecasts as CSV, made by the code that the service uses."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import product

import numpy as np
import orjson

from app.models.forecaster import AHEAD, SCREENED_LOOKBACK, Forecaster
from app.models.guided import Guidance, learn, learning_stations
from app.models.prediction import Prediction
from app.science.distribution import Distribution, Floats
from app.science.raindays import Issue
from app.science.reader import RecordReader
from app.science.readings import Readings
from app.science.routing import CLASSES
from app.science.runs import RunDays
from app.science.scores import DECILES
from app.science.summary import TOTAL_THRESHOLDS_MM, Summary
from app.science.totals import SPANS
from app.terminal import progress
from training.dataset import batches

_AMOUNTS = ("mean", *(f"q{level * 100:.0f}" for level in DECILES))
COLUMNS = ("station", "origin", "lead", *_AMOUNTS, *(f"p_{name}" for name in CLASSES))
TOTAL_COLUMNS = (
    "station",
    "origin",
    "days",
    *_AMOUNTS,
    *(f"p_ge_{mm}mm" for mm in TOTAL_THRESHOLDS_MM),
)


def hindcast(
    forecaster: Forecaster,
    readings: Readings,
    first: date,
    last: date,
    issue: Issue,
    *,
    totals: bool = False,
    traces: int | None = None,
    runs: Mapping[str, RunDays] | None = None,
) -> Iterator[str]:
    """The file's text, in pieces. It covers the stations that the readings name."""
    network, variables = forecaster.network, forecaster.bundle.manifest.variables
    reader = RecordReader.of(readings, variables, network.ids, (first - SCREENED_LOOKBACK, last))
    reports = reader.for_hindcast(network.peers)
    ids = [id_ for id_ in readings.station_ids() if id_ in network.places]
    targets = np.array([network.places[id_] for id_ in ids])
    guidance = _learnt(forecaster, readings, runs, issue, last) if runs else None
    of_traces = (*COLUMNS[:3], *(f"t{n + 1}" for n in range(traces or 0)))
    yield ",".join(of_traces if traces else TOTAL_COLUMNS if totals else COLUMNS) + "\n"
    for origins in progress(batches(first, last, len(network.ids)), "Hindcasting"):
        outcome = Prediction(
            forecaster, reports, origins, targets, issue, guidance=guidance
        ).outcome
        if traces:
            stations = [network.stations[place] for place in targets]
            figures = forecaster.bundle.shuffle(traces).traces(outcome.rain, stations).round(2)
        else:
            figures = _figures(
                forecaster.totals(outcome, origins, targets) if totals else outcome.rain, totals
            )
        # A JSON row of numbers is a CSV row, and orjson writes it without a Python loop.
        table = np.ascontiguousarray(figures.reshape(-1, figures.shape[-1]))
        rows = orjson.dumps(table, option=orjson.OPT_SERIALIZE_NUMPY).decode()[2:-2].split("],[")
        labels = product(origins.astype(str).tolist(), ids, SPANS if totals else AHEAD.tolist())
        yield "".join(
            f"{station},{origin},{days},{row}\n"
            for (origin, station, days), row in zip(labels, rows, strict=True)
        )


def _figures(rain: Distribution, are_totals: bool) -> Floats:
    summary = Summary.of(rain, TOTAL_THRESHOLDS_MM) if are_totals else Summary.of(rain)
    chances = summary.exceedance if are_totals else summary.classes
    return np.concatenate([summary.mean[..., None], summary.deciles, chances], -1)


def _learnt(
    forecaster: Forecaster,
    readings: Readings,
    runs: Mapping[str, RunDays],
    issue: Issue,
    last: date,
) -> Guidance:
    """Learn as the service does. Each forecast then takes the lesson of days that had ended."""
    with_runs = {id_ for each in runs.values() for id_ in each.ids}
    stations = learning_stations(
        forecaster.network, [*with_runs.intersection(readings.station_ids())]
    )

    def read(ids: Sequence[str], start: date, end: date) -> RecordReader:
        its = readings[
            (readings.day >= np.datetime64(start)) & (readings.day <= np.datetime64(end))
        ]
        return RecordReader.of(its, forecaster.bundle.manifest.variables, ids, (start, end))

    issues = sorted({Issue.MORNING, issue})  # an evening with no weather in is a morning's forecast
    return Guidance(runs, learn(forecaster.bundle, stations, runs, read, issues, last))
