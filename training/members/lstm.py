"""An LSTM over the last week at the station and around it.

Its state joins the latest day's features in dense layers. Besides the anomaly, it learns
how each step of the ladder departs from climatology, which the trees cannot say.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
import tf2onnx

from app.science.distribution import LADDER_MM
from app.science.features import WEEK
from app.science.raindays import Issue, day_of_year
from training import inputs
from training.examples import HORIZONS, Examples, Rows
from training.member import Progress, Thresholds
from training.members.columns import Columns
from training.shares import best_shares
from training.wiring import OPSET, Wiring


class Recipe(NamedTuple):
    decay: float
    dense: tuple[int, ...] = (256, 128)
    dropout: float = 0.12
    input_dropout: float = 0.04
    epochs: int = 6


# A network per recipe, mixed by horizon. Only the nowcast has the signal for deep, loose ones.
_RESTRAINED = [Recipe(decay) for decay in (0.4, 0.7, 1.2, 1.8, 2.6)]
_DEEP = [Recipe(decay, (384, 192, 128), 0.03, 0.01, 9) for decay in (0.6, 1.0)]
RECIPES = {Issue.MORNING: _RESTRAINED, Issue.EVENING: [*_RESTRAINED[1:], *_DEEP]}

UNITS = 24
LEARNING_RATE = 2e-3
DECAY_STEPS = (700, 5_500)  # decay acts at each step, so a shorter run than this needs more
BATCH_ROWS = (64, 512)
HORIZON_WEIGHTS = np.array([1, 0.7, 0.3, 0.2, 0.2], np.float32)
ANOMALY_WEIGHT = 1 / 3

# A shape figure is the shift in the odds at one of these rungs; the rest lie between.
KNOTS = (1, 4, 7, 10)
_SPREAD = np.array(
    [np.interp(range(len(LADDER_MM)), KNOTS, row) for row in np.eye(len(KNOTS))], np.float32
)
_FIRST_LEADS = np.array([leads[0] for leads in HORIZONS])
_FIGURES = 1 + len(KNOTS)
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Networks:
    features: Sequence[str]  # the sequence, and then the rest
    columns: Columns
    masked: np.ndarray  # the columns whose absence the networks are told of
    mixture: Callable[[Any], Any]
    stray_share = 0.0

    def predict(self, rows: Rows) -> Rows:
        return np.asarray(self.mixture(_prepared(rows, self.columns, self.masked)))

    def wire(self, graph: Wiring, rows: str) -> str:
        width = len(self.features) + len(self.masked)
        signature = [tf.TensorSpec([None, width], tf.float32)]
        model, _ = tf2onnx.convert.from_function(tf.function(self.mixture), signature, opset=OPSET)
        absent = graph.op("IsNaN", graph.op("Gather", rows, self.masked, axis=1))
        parts = self.columns.wire_standardised(graph, rows), graph.op("Cast", absent, to=1)
        return graph.embed(model, graph.op("Concat", *parts, axis=1))

    def thresholds(self) -> Thresholds:
        return ()


def train(training: Examples, validation: Examples, seed: int, progress: Progress) -> Networks:
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()
    week = inputs.sequence(training.variables)
    names = [*week, *training.varying(inputs.wide(training.variables))]
    masked = np.array([place for place, name in enumerate(week) if ".own." in name])
    columns = Columns.of(training.columns(names, np.arange(0, len(training), 5)))

    rows = np.empty((len(training), len(names) + len(masked)), np.float32)
    for part in np.array_split(np.arange(len(training)), len(training) // _ROWS_AT_ONCE + 1):
        rows[part] = _prepared(training.columns(names, part), columns, masked)
    labels, loss = _labels(training), _loss(training)
    batch = int(np.clip(len(rows) // 200, *BATCH_ROWS))
    steps, random = len(rows) // batch, np.random.default_rng(seed)

    networks = []
    turns = [
        (recipe, epoch) for recipe in RECIPES[training.issue] for epoch in range(recipe.epochs)
    ]
    for turn in progress(range(len(turns))):
        recipe, epoch = turns[turn]
        if epoch == 0:
            networks.append(_network(len(week), len(names), len(masked), recipe))
            learn = _learner(networks[-1], loss, recipe.decay, steps * recipe.epochs)
        order = random.permutation(len(rows))[: steps * batch].reshape(steps, batch)
        for batches in np.array_split(order, math.ceil(steps / 50)):
            learn(rows[batches], labels[batches])

    held_out = _prepared(validation.columns(names), columns, masked)
    return Networks(names, columns, masked, _mixture(networks, held_out, validation))


def _mixture(networks: Sequence[Any], rows: Rows, validation: Examples) -> Callable[[Any], Any]:
    parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
    said = np.stack([np.vstack([network(part) for part in parts]) for network in networks], -1)
    shares = [
        best_shares(said[:, horizon], happened, validation.origin)
        for horizon, happened in enumerate(validation.targets.T)
    ]
    weights = np.tile(np.transpose(shares), _FIGURES).astype(np.float32)

    def mixture(prepared: Any) -> Any:
        return sum(net(prepared) * weight for net, weight in zip(networks, weights, strict=True))

    return mixture


def _prepared(rows: Rows, columns: Columns, masked: np.ndarray) -> Rows:
    """Filled and flagged, because a fused LSTM turns NaN into a plausible number."""
    return np.hstack([columns.standardised(rows), np.isnan(rows[:, masked])], dtype=np.float32)


def _network(week: int, width: int, masks: int, recipe: Recipe) -> Any:
    layers, ops = keras.layers, keras.ops
    rows = layers.Input([width + masks])
    kept = layers.Dropout(recipe.input_dropout)(rows)
    days = [layers.Reshape([len(WEEK), -1])(part) for part in (kept[:, :week], kept[:, width:])]
    state = layers.LSTM(UNITS)(ops.concatenate(days, axis=-1))
    hidden = ops.concatenate([state, kept[:, week:width]], axis=-1)
    for units in recipe.dense:
        hidden = layers.Dropout(recipe.dropout)(layers.Dense(units, "silu")(hidden))
    figures = layers.Dense(_FIGURES * len(HORIZONS), kernel_initializer="zeros")(hidden)
    return keras.Model(rows, figures)


def _learner(network: Any, loss: Any, decay: float, steps: int) -> Any:
    """A function that takes a step for each of many batches, without returning to Python."""
    rate = keras.optimizers.schedules.CosineDecay(
        LEARNING_RATE / 10, steps, warmup_target=LEARNING_RATE, warmup_steps=steps // 30
    )
    decay = decay * DECAY_STEPS[1] / max(steps, DECAY_STEPS[0])
    optimizer = keras.optimizers.AdamW(rate, weight_decay=decay)
    optimizer.build(network.trainable_variables)

    def learn(rows: Any, labels: Any) -> None:
        for batch in tf.range(tf.shape(rows)[0]):
            with tf.GradientTape() as tape:
                error = loss(labels[batch], network(rows[batch], training=True))
            optimizer.apply(tape.gradient(error, network.trainable_variables))

    return tf.function(learn, reduce_retracing=True)


def _labels(training: Examples) -> Rows:
    """[row, kind, horizon]: the anomaly, and the first lead's rain, season and station."""
    season = day_of_year(training.origin[:, None] + _FIRST_LEADS)
    kinds = training.targets, training.rain_mm[:, _FIRST_LEADS - 1], season, training.place[:, None]
    return np.stack(np.broadcast_arrays(*kinds), axis=1, dtype=np.float32)


def _loss(training: Examples) -> Callable[[Any, Any], Any]:
    usual, ladder = tf.constant(training.normals.steps), LADDER_MM.astype(np.float32)

    def loss(labels: Any, output: Any) -> Any:
        anomaly, rain, season, place = tf.unstack(labels, 4, axis=1)
        figures = tf.reshape(output, [-1, _FIGURES, len(HORIZONS)])
        known = ~tf.math.is_nan(anomaly)
        squares = tf.where(known, (tf.where(known, anomaly, 0.0) - figures[:, 0]) ** 2, 0.0)
        odds = tf.gather_nd(usual, tf.cast(tf.stack([season, place], axis=-1), tf.int32))
        odds += tf.einsum("bkh,kr->bhr", figures[:, 1:], _SPREAD)
        # A day counts for the steps that it stood below. A missing day stands below none.
        stood = tf.cast(rain[..., None] >= np.append(np.float32(0), ladder[:-1]), tf.float32)
        reached = tf.cast(rain[..., None] >= ladder, tf.float32)
        surprise = stood * tf.nn.sigmoid_cross_entropy_with_logits(reached, odds)
        by_horizon = ANOMALY_WEIGHT * squares + tf.reduce_sum(surprise, axis=-1)
        return tf.reduce_sum(tf.reduce_mean(by_horizon, axis=0) * HORIZON_WEIGHTS)

    return loss
