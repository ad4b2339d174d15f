"""From a split record to a bundle on disk."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from app.core.distribution import Floats
from app.core.errors import InvalidError
from app.core.features import feature_names
from app.core.network import Network
from app.core.raindays import Issue
from app.inference.bundle import Bundle, Graph, checksum
from app.inference.fallback import LEADS, Evidence
from app.inference.forecaster import Forecaster
from app.inference.manifest import FORMAT, MANIFEST_FILE, TABLES_FILE, Manifest, Model
from app.terminal import progress
from training.calibrate import calibrate_lead
from training.climatology import estimate_normals
from training.dataset import Split, examples
from training.evaluate import evaluate
from training.export import gated_export
from training.models import MEMBERS


def fit(data: Split, credit: str, seed: int) -> tuple[Manifest, dict[str, bytes]]:
    """A bundle's manifest and files. Years after validation are only ever scored."""
    training_years = data.record.between(data.trained.first, data.trained.last)
    normals = estimate_normals(training_years, data.stations)
    network = Network.covering(data.stations, data.stations, normals)

    files: dict[str, bytes] = {}
    models, tables = [], dict(vars(normals))
    for issue in Issue:
        members, tables[issue.value] = _fit_issue(network, data, issue, seed)
        models += [model for model, _ in members]
        files |= {model.file: content for model, content in members}
    np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **tables)
    files[TABLES_FILE] = packed.getvalue()

    checksums = {name: checksum(content) for name, content in files.items()}
    unscored = Manifest(
        format=FORMAT,
        version=f"{data.validated.last:%Y}-{checksum(''.join(checksums.values()).encode())[:10]}",
        credit=credit,
        trained=data.trained,
        validated=data.validated,
        scored=data.scored,
        variables=list(data.record.variables),
        models=models,
        scores={},
        skill={issue: {case: [0.0] * LEADS for case in Evidence} for issue in Issue},
        stations=data.stations,
        checksums=checksums,
    )
    forecaster = Forecaster(Bundle(unscored, files), data.stations)
    scores, skill = {}, {}
    for issue in progress(list(Issue), "Scoring"):
        scores[issue], skill[issue] = evaluate(forecaster, data.record, data.scored, issue, seed)
    return unscored.model_copy(update={"scores": scores, "skill": skill}), files


def check_destination(folder: Path) -> None:
    """Fail before training, and never replace a folder that holds anything but a bundle."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()}
    if others := sorted(n for n in names - {MANIFEST_FILE, TABLES_FILE} if n[-5:] != ".onnx"):
        raise InvalidError(f"--out {folder} holds {others[0]}, which is no part of a bundle")


def write_bundle(folder: Path, manifest: Manifest, files: dict[str, bytes]) -> None:
    """Written aside and then moved in, so that a full disk spoils no earlier bundle."""
    files = files | {MANIFEST_FILE: manifest.model_dump_json(indent=1).encode() + b"\n"}
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        for name, content in files.items():
            Path(aside, name).write_bytes(content)
        for name in files:
            Path(aside, name).replace(folder / name)


def _fit_issue(
    network: Network, data: Split, issue: Issue, seed: int
) -> tuple[list[tuple[Model, bytes]], Floats]:
    """Each member's entry and ONNX, and the blend's calibration."""
    training = examples(network, data.record, data.trained, issue, seed)
    validation = examples(network, data.record, data.validated, issue, seed)
    members, blend = [], np.zeros(validation.rain_mm.shape)
    for name, train in MEMBERS.items():
        bar = partial(progress, doing=f"Training {name}, {issue}")
        content, error = gated_export(
            train(training, validation, seed, bar), validation.features, seed
        )
        model = Model(
            member=name,
            issue=issue,
            file=f"{name}-{issue}.onnx",
            features=feature_names(data.record.variables),
            weights=[1 / len(MEMBERS)] * LEADS,
            export_error=error,
        )
        members.append((model, content))
        blend += np.array(model.weights) * Graph(content).run(validation.features)
    calibration = [
        calibrate_lead(blend[:, lead - 1], validation, network.normals, lead)
        for lead in progress(range(1, LEADS + 1), f"Calibrating {issue}")
    ]
    return members, np.array(calibration)
