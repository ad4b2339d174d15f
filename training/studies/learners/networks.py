"""The papers' neural networks, in Keras."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from app.science.distribution import Floats
from training.studies.tasks import Matrix

HELD_OUT_SHARE = 0.2
BATCH_ROWS = (32, 256)
EPOCH_BATCHES = 40  # a small record gets small batches, or it would stop before it had learnt
ROWS_AT_ONCE = 4_096
PATIENCE = 4
LEARNING_RATE = 2e-3

# Under so many batches in all, compiling a graph would take longer than it saves.
_EAGER_BATCHES = 8


def _deep(layers: Any) -> list[Any]:
    return [
        layer
        for units, dropout in ((256, 0.4), (128, 0.4), (64, 0.3))
        for layer in (
            layers.Dense(units),
            layers.BatchNormalization(momentum=0.9),
            layers.ReLU(),
            layers.Dropout(dropout),
        )
    ]


def _convolutional(layers: Any) -> list[Any]:
    """It slides along the inputs, not along time."""
    return [
        layers.Reshape((-1, 1)),
        layers.Conv1D(64, 3, activation="relu"),
        layers.BatchNormalization(momentum=0.9),
        layers.MaxPooling1D(),
        layers.Flatten(),
        layers.Dense(32, activation="relu"),
    ]


def _lstms(layers: Any) -> list[Any]:
    return [layers.LSTM(100, return_sequences=True, unroll=True), layers.LSTM(50, unroll=True)]


# Each is given `keras.layers`, and takes [row, step, input].
DESIGNS: dict[str, Callable[[Any], list[Any]]] = {
    "ann": lambda layers: [
        layers.Flatten(),
        layers.Dense(64, activation="relu"),
        layers.Dropout(0.3),
        layers.Dense(32, activation="relu"),
    ],
    "dnn": lambda layers: [layers.Flatten(), *_deep(layers)],
    "cnn": _convolutional,
    "rnn": lambda layers: [layers.SimpleRNN(64, activation="relu", unroll=True)],
    "lstm": _lstms,
    "bi_lstm": lambda layers: [*map(layers.Bidirectional, _lstms(layers))],
}


class Network(BaseEstimator):  # type: ignore[misc]
    """Classifies if its targets are integers. A row holds `steps` times, oldest first."""

    def __init__(self, design: str, epochs: int, seed: int, steps: int = 1) -> None:
        self.design, self.epochs, self.seed, self.steps = design, epochs, seed, steps

    def fit(self, x: Matrix, y: Floats) -> Self:
        import keras  # noqa: PLC0415  (it takes seconds, which a mistake should not wait for)

        keras.utils.clear_session(free_memory=False)
        keras.utils.set_random_seed(self.seed)
        batches = EPOCH_BATCHES if self.epochs > PATIENCE else 1  # a trial need only be quick
        batch_rows = int(np.clip(len(x) // batches, *BATCH_ROWS))
        classes = int(y.max()) + 1 if y.dtype.kind == "i" else 0
        last = keras.layers.Dense(classes or 1, activation="softmax" if classes else None)
        self.model_ = keras.Sequential([*DESIGNS[self.design](keras.layers), last])
        self.model_.compile(
            keras.optimizers.Adam(LEARNING_RATE),
            "sparse_categorical_crossentropy" if classes else "mse",
            run_eagerly=self.epochs * len(x) <= _EAGER_BATCHES * batch_rows,
            jit_compile=False,
        )
        self.model_.fit(
            self._sequences(x),
            y,
            batch_size=batch_rows,
            epochs=self.epochs,
            validation_split=HELD_OUT_SHARE,  # the last rows
            validation_batch_size=ROWS_AT_ONCE,
            callbacks=[
                keras.callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True),
                keras.callbacks.ReduceLROnPlateau(factor=0.3, patience=PATIENCE // 2),
            ],
            verbose=0,
        )
        return self

    def predict_proba(self, x: Matrix) -> Floats:
        parts = np.array_split(self._sequences(x), len(x) // ROWS_AT_ONCE + 1)
        return np.concatenate([self.model_(part).numpy() for part in parts], dtype=float)

    def predict(self, x: Matrix) -> Floats:
        return self.predict_proba(x)[:, 0]

    def _sequences(self, x: Matrix) -> Matrix:
        return x.astype(np.float32).reshape(len(x), self.steps, -1)
