"""From a split record to the monthly part of a bundle."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, get_args

import numpy as np

from app.models.estimator import Estimator
from app.models.manifest import Monthly, MonthlyFile, Period
from app.models.monthly import MonthlyModels, MonthlyTables
from app.science.distribution import Floats
from app.science.gap_features import SOURCES, WEATHER, gap_feature_names
from app.science.month_features import MonthModel, month_feature_names
from app.science.month_sums import RAIN_MM, TREND
from app.science.months import Months, month_range
from app.science.network import Network
from app.science.spi import fit_spi, running_totals
from app.terminal import progress
from training.climatology import estimate_normals
from training.dataset import Split
from training.examples import Rows
from training.export import gated_outputs
from training.member import Member
from training.monthly import days, process
from training.monthly.choices import calibrated, supported_trend
from training.monthly.normals import month_normals, outcomes
from training.output import monthly_file


class Fitted(NamedTuple):
    listed: Monthly
    files: dict[str, bytes]
    normals: Rows  # for `Normals.months`
    tables: MonthlyTables


class _Exported(NamedTuple):
    entry: MonthlyFile
    onnx: bytes


class _DayModel(NamedTuple):
    trust: Floats
    tested: _Exported  # before it had seen the validation years
    final: _Exported


def whole_months(period: Period) -> Months:
    """Those that lie in the period from their first day to their last."""
    first, last = np.datetime64(period.first) - 1, np.datetime64(period.last) + 1
    return month_range(first.item(), last.item())[1:-1]


def fit_monthly(daily: Network, data: Split, whole_mm: bool, seed: int) -> Fitted:
    """Models learn from the training years, and validation decides how far each is believed.

    Then the normals and the day networks, which gain from recent years, learn from those too.
    """
    record, validation = data.clean, whole_months(data.validated)
    training_years = record.between(data.trained.first, data.trained.last)
    early = month_normals(training_years, data.stations, daily.normals, whole_mm)
    final = month_normals(record, data.stations, estimate_normals(record, data.stations), whole_mm)
    network = Network(data.stations, replace(daily.normals, months=early), daily.trained)
    tables = MonthlyTables.neutral(len(network.ids))
    unmodelled = Estimator(network, MonthlyModels({}, {}, tables), whole_mm)
    supported = supported_trend(unmodelled, record, validation)
    early[..., TREND] *= supported
    final[..., TREND] *= supported

    processes = dict(_processes(network, data, seed))
    networks = dict(_day_models(network, data, seed))
    listed = Monthly(
        days={SOURCES[source]: model.final.entry for source, model in networks.items()},
        months={name: model.entry for name, model in processes.items()},
    )
    for source, model in networks.items():
        tables.gap_trust[source] = model.trust
    tested = _files(*processes.values(), *(model.tested for model in networks.values()))
    models = MonthlyModels.load(listed, record.variables, tested, tables)
    tables = calibrated(Estimator(network, models, whole_mm), record, validation, seed)

    months = month_range(data.trained.first, data.validated.last)
    spi = fit_spi(running_totals(outcomes(record, months)[..., RAIN_MM]), months)
    files = _files(*processes.values(), *(model.final for model in networks.values()))
    return Fitted(listed, files, final, replace(tables, spi=spi))


def _processes(network: Network, data: Split, seed: int) -> Iterator[tuple[MonthModel, _Exported]]:
    for name in progress(get_args(MonthModel), "Training on months"):
        if name == "weather" and len(data.record.variables) == 1:
            continue
        names = month_feature_names(data.record.variables, name)
        training, validation = (
            process.month_rows(name, names, network, data.clean, whole_months(period), seed)
            for period in (data.trained, data.validated)
        )
        if model := process.train(names, training, validation, seed):
            yield name, _export(model, validation.features, monthly_file("month", name), seed)


def _day_models(network: Network, data: Split, seed: int) -> Iterator[tuple[int, _DayModel]]:
    variables = tuple(data.record.variables)
    for source in range(1, len(SOURCES) if len(variables) > 1 else WEATHER):
        training, validation = (
            days.day_rows(network, data.clean, period, source, seed)
            for period in (data.trained, data.validated)
        )
        if min(len(training.day), len(validation.day)) < days.LEAST_ROWS:
            continue
        file = monthly_file("day", SOURCES[source])
        bar = partial(progress, doing=f"Training on missed days, {SOURCES[source]}")
        model = days.untrained(gap_feature_names(variables, source), network, training, seed)
        model.learn(training, days.FIRST_PASSES, seed, bar)
        trust = days.trust(model, network, validation)
        tested = _export(model, validation.features, file, seed)
        model.learn(days.joined(training, validation), days.LAST_PASSES, seed, bar)
        yield source, _DayModel(trust, tested, _export(model, validation.features, file, seed))


def _export(model: Member, rows: Rows, file: str, seed: int) -> _Exported:
    export = gated_outputs(model, np.arange(model.predict(rows[:1]).shape[1]), rows, seed)
    entry = MonthlyFile(file=file, features=list(model.features), export_error=export.error)
    return _Exported(entry, export.onnx)


def _files(*models: _Exported) -> dict[str, bytes]:
    return {model.entry.file: model.onnx for model in models}
