"""Opening a bundle, and running its members."""

import hashlib
import io
import json
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from pydantic import ValidationError

from app.core.distribution import Floats
from app.core.errors import BundleError, FieldError
from app.core.features import feature_names
from app.core.normals import Normals
from app.core.raindays import Issue
from app.core.variables import VARIABLES
from app.inference.manifest import FORMAT, MANIFEST_FILE, TABLES_FILE, Manifest

SHIPPED_BUNDLE = Path(__file__).parents[1] / "bundled" / "model"


class Graph:
    """An ONNX model from [row, feature] to [row, lead]."""

    def __init__(self, onnx: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # One thread adds the trees in one order, whatever the batch, and leaves polls a core.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]

    @property
    def width(self) -> int:
        return int(self._input.shape[1])

    def run(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        estimates: NDArray[np.float32] = self._session.run(None, {self._input.name: rows})[0]
        return estimates


class Bundle:
    def __init__(self, manifest: Manifest, files: dict[str, bytes]) -> None:
        self.manifest = manifest
        tables = np.load(io.BytesIO(files[TABLES_FILE]), allow_pickle=False)
        self.normals = Normals(tables["mean"], tables["spread"], tables["steps"])
        self.calibration: dict[Issue, Floats] = {issue: tables[issue] for issue in Issue}
        self.features = list(dict.fromkeys(n for model in manifest.models for n in model.features))
        self._members = [
            (model, Graph(files[model.file]), [self.features.index(n) for n in model.features])
            for model in manifest.models
        ]
        for model, graph, columns in self._members:
            if graph.width != len(columns):
                raise BundleError(f"{model.file} takes {graph.width} features, not {len(columns)}")
        if self.normals.mean.shape[1:] != (len(manifest.stations), len(manifest.variables)):
            raise BundleError("its normals do not match its stations and variables")

    def anomalies(self, rows: NDArray[np.float32], issue: Issue) -> Floats:
        """The members' blend, as [row, lead], from rows of `self.features`."""
        weighted = [
            np.array(model.weights) * graph.run(rows[:, columns])
            for model, graph, columns in self._members
            if model.issue is issue
        ]
        blend: Floats = np.sum(weighted, axis=0)
        return blend


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def load_bundle(folder: Path) -> Bundle:
    try:
        manifest = _read_manifest(folder / MANIFEST_FILE)
        files = {}
        for name in (TABLES_FILE, *(model.file for model in manifest.models)):
            files[name] = (folder / name).read_bytes()
            if checksum(files[name]) != manifest.checksums.get(name):
                raise BundleError(f"{name} is damaged: its checksum differs from the manifest's")
        return Bundle(manifest, files)
    except (BundleError, OSError) as error:
        raise BundleError(f"cannot use the bundle in {folder}: {error}") from error


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
        # Before the fields, since a newer format's would only look like faults.
        if fields["format"] > FORMAT:
            raise BundleError(f"its format {fields['format']} needs a newer Brishti")
        manifest = Manifest.model_validate(fields)
    except ValidationError as error:
        raise BundleError(f"{path.name}: {FieldError.of(error)}") from error
    except (ValueError, LookupError, TypeError) as error:
        raise BundleError(f"{path.name} is not a manifest: {error}") from error

    known = set(feature_names([name for name in manifest.variables if name in VARIABLES]))
    if unknown := [name for m in manifest.models for name in m.features if name not in known]:
        raise BundleError(f"it needs the unknown feature {unknown[0]!r}")
    if {model.issue for model in manifest.models} != set(Issue):
        raise BundleError("it needs a model for each issue")
    return manifest
