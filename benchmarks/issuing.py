"""Issuing every forecast, and explaining one."""

from collections.abc import Iterator

from app.forecasting.board import Board
from app.forecasting.desk import Desk
from app.forecasting.explain import Explainer
from app.forecasting.issue import issue_due
from benchmarks.common import Result, median_ms
from benchmarks.stores import Stores, fill


def measure(desk: Desk, stores: Stores) -> Iterator[Result]:
    def issuing_ms(at: Desk) -> float:
        issue_due(at, everything=True)
        return median_ms(lambda _: issue_due(at, everything=True), 5)

    size, everyone = len(desk.current_view().forecaster.network.ids), issuing_ms(desk)
    (board := Board(desk)).refresh()
    stations = board.view.register.stations
    explained = median_ms(lambda turn: Explainer(board).explain(stations[turn]), 15)
    yield Result("An explanation (floor: issuing every forecast)", explained, everyone, "ms")

    large = size >= 350
    other, _ = stores.empty()
    fill(other, size // 10 if large else size * 10, 2)
    few, many = (issuing_ms(other), everyone) if large else (everyone, issuing_ms(other))
    yield Result("Issuing ten times the stations (floor: a tenth)", many, few, "ms")
