"""The ensemble's members. Each is a module here, with a `train` function."""

from collections.abc import Sequence
from importlib.util import find_spec

from app.errors import BrishtiError, InvalidError

MEMBERS = ("random_forest", "lightgbm", "xgboost", "kxdf", "lstm")

_TRAIN_EXTRA = ("lightgbm", "matplotlib", "onnx", "onnxmltools", "skl2onnx", "sklearn", "xgboost")
_LSTM_EXTRA = ("keras", "tensorflow", "tf2onnx")


def choose_members(lists: Sequence[str]) -> list[str]:
    """From comma-separated names, or all by default. Fails now if one cannot be trained."""
    asked = {name.strip().lower().replace("-", "_") for text in lists for name in text.split(",")}
    if unknown := sorted(asked - set(MEMBERS)):
        raise InvalidError(f"--members: {unknown[0]!r:.40} is none of {', '.join(MEMBERS)}")
    chosen = [name for name in MEMBERS if name in asked or not asked]
    if missing := [name for name in _TRAIN_EXTRA if not find_spec(name)]:
        raise BrishtiError(
            f"training needs {missing[0]}: install Brishti with its `train` extra, "
            'as in pip install ".[train]", or ".[train,lstm]" for the LSTM too'
        )
    if "lstm" in chosen and not all(map(find_spec, _LSTM_EXTRA)):
        others = [name for name in chosen if name != "lstm"] or list(MEMBERS)[:-1]
        raise BrishtiError(
            'the LSTM needs TensorFlow: get it with pip install ".[train,lstm]", '
            f"or leave the LSTM out with --members {','.join(others)}"
        )
    return chosen
