"""A random forest over all horizons at once."""

from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.ensemble import RandomForestRegressor

from app.science.distribution import Floats
from training import inputs
from training.examples import Examples, Rows
from training.member import Progress, Thresholds
from training.members import scikit
from training.members.columns import Columns
from training.wiring import Wiring

TREES = 60
TREES_AT_ONCE = 10
FEATURE_SHARE = 0.2
MOST_ROWS = 500_000


@dataclass(frozen=True)
class Forest:
    features: Sequence[str]
    columns: Columns  # the converter loses a tree's direction for missing values
    model: RandomForestRegressor
    stray_share = 0.0

    def predict(self, rows: Rows) -> Floats:
        estimates: Floats = self.model.predict(self.columns.filled(rows)) / scikit.EMPHASIS
        return estimates

    def wire(self, graph: Wiring, rows: str) -> str:
        scaled = scikit.wire(graph, self.model, self.columns.wire_filled(graph, rows))
        return graph.op("Div", scaled, scikit.EMPHASIS)

    def thresholds(self) -> Thresholds:
        return scikit.thresholds(self.model.estimators_)


def train(training: Examples, _: Examples, seed: int, progress: Progress) -> Forest:
    names = training.varying(inputs.compact(training.variables))
    chosen, targets = scikit.sample(training, MOST_ROWS, seed)
    rows = training.columns(names, chosen)
    columns = Columns.of(rows)
    rows, model = columns.filled(rows), scikit.forest(len(rows), TREES, FEATURE_SHARE, seed)
    for trees in progress(range(TREES_AT_ONCE, TREES + 1, TREES_AT_ONCE)):
        scikit.grown(
            model.set_params(n_estimators=trees, warm_start=True, n_jobs=-1), rows, targets
        )
    return Forest(names, columns, model)
