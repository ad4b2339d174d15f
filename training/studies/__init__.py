"""The five papers' experiments, as published and as forecasts. Each is a module in `recipes`."""

from importlib import import_module
from importlib.util import find_spec

from app.errors import BrishtiError, InvalidError
from training.studies.study import Study

STUDIES = ("monthly-rain", "intensity", "kxdf", "dry-days", "flann")

_EXTRA = (
    *("catboost", "imblearn", "keras", "lightgbm", "lime", "matplotlib"),
    *("niapy", "pandas", "shap", "sklearn", "tensorflow", "xgboost"),
)


def find_study(name: str) -> Study:
    """Only now are its libraries imported, so the other commands need none of them."""
    key = name.lower().replace("_", "-")
    if key not in STUDIES:
        raise InvalidError(f"{name!r:.40} is none of the studies: {', '.join(STUDIES)}")
    if missing := [library for library in _EXTRA if not find_spec(library)]:
        raise BrishtiError(
            f"the studies need {missing[0]}: install Brishti with its `studies` extra, "
            'as in pip install ".[studies]"'
        )
    study: Study = import_module(f"{__name__}.recipes.{key.replace('-', '_')}").STUDY
    return study
