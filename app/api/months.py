"""Observed months, and estimates for what a gauge missed."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api.auth import Reader
from app.api.inputs import StationName, TheBoard
from app.api.ranges import Days, FirstMonth, LastMonth, months_between
from app.api.sheets import ALSO_CSV, AskedSheet, Sheet, answer
from app.forecasting.month_documents import EstimatedDays, EstimatedMonths, ObservedMonths
from app.forecasting.months import observed_months
from app.forecasting.silent import Ignored, estimated_days, estimated_months

router = APIRouter(tags=["Months and silent gauges"], responses={200: ALSO_CSV})

MAX_ESTIMATED_MONTHS = 24

Ignore = Annotated[
    Ignored | None,
    Query(description="Estimates as if the station's `rain`, or the whole `station`, was silent."),
]


@router.get("/stations/{id}/months", summary="List observed months", response_model=ObservedMonths)
def list_months(
    _: Reader,
    name: StationName,
    board: TheBoard,
    first: FirstMonth = None,
    last: LastMonth = None,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Nothing here is estimated: a month with a missed day has no count and no total."""
    station = board.register().find(name)
    months = months_between(first, last, station.calendar.today(board.desk.clock()))
    return answer(observed_months(board.desk, station, months), form)


@router.get(
    "/stations/{id}/estimates/months",
    summary="Estimate months with missed days",
    response_model=EstimatedMonths,
)
def list_estimated_months(
    _: Reader,
    name: StationName,
    board: TheBoard,
    first: FirstMonth = None,
    last: LastMonth = None,
    ignore: Ignore = None,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Of months that have ended, and of at most 24. These are not readings."""
    station = board.register().find(name)
    today = station.calendar.today(board.desk.clock())
    months = months_between(first, last, today, MAX_ESTIMATED_MONTHS)
    return answer(estimated_months(board.desk, station, months, ignore), form)


@router.get(
    "/stations/{id}/estimates/days", summary="Estimate missed days", response_model=EstimatedDays
)
def list_estimated_days(
    _: Reader,
    name: StationName,
    board: TheBoard,
    days: Days,
    ignore: Ignore = None,
    form: AskedSheet = Sheet.JSON,
) -> Response:
    """Of the last 30 days by default, and of at most 366. These are not readings."""
    return answer(estimated_days(board.desk, board.register().find(name), *days, ignore), form)
