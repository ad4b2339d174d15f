"""Opening a bundle, and running its members."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from app.errors import BundleError, FieldError
from app.models.fallback import LEADS, issues_for
from app.models.graph import checked_graph
from app.models.manifest import FORMAT, MANIFEST_FILE, TABLES_FILE, Manifest, Model
from app.models.monthly import MonthlyModels, MonthlyTables
from app.science.calibration import TERMS, Blends, Estimates
from app.science.distribution import LADDER_MM, TOTALS_LADDER_MM, Floats
from app.science.features import feature_names
from app.science.month_sums import TREND
from app.science.months import YEAR_MONTHS
from app.science.normals import Normals
from app.science.raindays import YEAR_DAYS, Issue
from app.science.totals import NORMALS_EVERY_DAYS, SPANS
from app.science.traces import Shuffle
from app.science.variables import RAIN, WEATHER

SHIPPED_BUNDLE = Path(__file__).parents[1] / "bundled" / "model"

Tables = Mapping[str, NDArray[Any]]


class Ensemble:
    """The member models of one issue, run together."""

    def __init__(self, models: Sequence[Model], files: Mapping[str, bytes]) -> None:
        self.features = list(dict.fromkeys(name for model in models for name in model.features))
        places = {name: place for place, name in enumerate(self.features)}
        self._columns = [np.array([places[name] for name in model.features]) for model in models]
        self._graphs = [checked_graph(m.file, files[m.file], len(m.features)) for m in models]
        self.shape_figures = [graph.figures - 1 for graph in self._graphs]

    def run(self, rows: NDArray[np.float32]) -> Estimates:
        """Run every member on rows whose columns are `self.features`."""
        members = zip(self._graphs, self._columns, strict=True)
        return Estimates.of([graph.run(rows.take(columns, axis=1)) for graph, columns in members])


class Bundle:
    def __init__(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        self.manifest = manifest
        tables = _read_tables(files[TABLES_FILE], manifest)
        self.normals = Normals(
            *(tables[name].astype(np.float32) for name in _normals_shapes(manifest))
        )
        self.ensembles: dict[Issue, Ensemble] = {}
        self.blends: dict[Issue, Blends] = {}
        self.totals: dict[Issue, Floats] = {}  # [span, term, rung]
        for issue in issues_for(manifest.variables):
            models = [model for model in manifest.models if model.issue is issue]
            if not models:
                raise BundleError("it needs a model for each issue")
            if [model.member for model in models] != manifest.members:
                raise BundleError("its issues have different members")
            self.ensembles[issue] = ensemble = Ensemble(models, files)
            served = np.array([model.weights for model in models]).T
            weights = np.array([served, *np.eye(len(models))[:, None].repeat(LEADS, axis=1)])
            shape = len(weights), LEADS, len(TERMS) + sum(ensemble.shape_figures), len(LADDER_MM)
            self.blends[issue] = Blends(weights, _table(tables, issue.value, shape))
            for_totals = len(SPANS), len(TERMS), len(TOTALS_LADDER_MM)
            self.totals[issue] = _table(tables, f"{issue}_totals", for_totals)
        self.monthly = _monthly(manifest, files, tables)
        self.shuffle = cache(partial(Shuffle, manifest.trace_shares, manifest.stations))


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def load_bundle(folder: Path) -> Bundle:
    try:
        manifest = _read_manifest(folder / MANIFEST_FILE)
        files = {}
        for name in manifest.files:
            files[name] = (folder / name).read_bytes()
            if checksum(files[name]) != manifest.checksums.get(name):
                raise BundleError(f"{name} is damaged: its checksum differs from the manifest's")
        return Bundle(manifest, files)
    except (BundleError, OSError) as error:
        raise BundleError(f"cannot use the bundle in {folder}: {error}") from error


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
        # Before the fields, since another format's would only look like faults.
        if fields["format"] > FORMAT:
            raise BundleError(f"its format {fields['format']} needs a newer Brishti")
        if fields["format"] < FORMAT:
            raise BundleError(
                f"its format {fields['format']} is too old; fit it again with `brishti-train fit`"
            )
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        raise BundleError(f"{path.name}: {FieldError.of(error)}") from error
    except (ValueError, LookupError, TypeError) as error:
        raise BundleError(f"{path.name} is not a manifest: {error}") from error

    if manifest.card is None:
        raise BundleError(f"{path.name} has no model card")
    if manifest.variables[:1] != [RAIN] or not set(manifest.variables[1:]) <= set(WEATHER):
        raise BundleError(f"its variables should be {RAIN} and then known weather")
    known = set(feature_names(manifest.variables))
    if unknown := [name for m in manifest.models for name in m.features if name not in known]:
        raise BundleError(f"it needs the unknown feature {unknown[0]!r}")
    return manifest


def _normals_shapes(manifest: Manifest) -> dict[str, tuple[int, ...]]:
    """Return the shape that each table of `Normals` must have, by name."""
    stations, variables = len(manifest.stations), len(manifest.variables)
    totals = len(SPANS) * len(TOTALS_LADDER_MM)
    return {
        "mean": (YEAR_DAYS, stations, variables),
        "spread": (YEAR_DAYS, stations, variables),
        "steps": (YEAR_DAYS, stations, len(LADDER_MM)),
        "totals": (YEAR_DAYS // NORMALS_EVERY_DAYS, stations, totals),
        "months": (YEAR_MONTHS, stations, TREND.stop),
    }


def _read_tables(content: bytes, manifest: Manifest) -> Tables:
    shapes = _normals_shapes(manifest)
    try:
        tables = dict(np.load(io.BytesIO(content), allow_pickle=False))
        fits = all(tables[name].shape == shape for name, shape in shapes.items())
        finite = all(np.isfinite(table).all() for table in tables.values())
    except (ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
        raise BundleError(f"{TABLES_FILE} cannot be read: {error}") from error
    if not fits:
        raise BundleError("its normals do not match its stations and variables")
    if not finite:
        raise BundleError(f"{TABLES_FILE} holds a value that is not a number")
    return tables


def _monthly(manifest: Manifest, files: Mapping[str, bytes], tables: Tables) -> MonthlyModels:
    neutral = vars(MonthlyTables.neutral(len(manifest.stations)))
    own = MonthlyTables(*(_table(tables, name, like.shape) for name, like in neutral.items()))
    return MonthlyModels.load(manifest.monthly, manifest.variables, files, own)


def _table(tables: Tables, name: str, shape: tuple[int, ...]) -> Floats:
    if name not in tables or tables[name].shape != shape:
        raise BundleError(f"its {name} calibration does not match its members")
    return tables[name].astype(np.float64)
