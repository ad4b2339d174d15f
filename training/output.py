"""Putting a bundle on disk."""

import tempfile
from pathlib import Path
from typing import get_args

from app.errors import InvalidError
from app.models.manifest import CARD_FILES, MANIFEST_FILE, TABLES_FILE, Manifest
from app.science.gap_features import SOURCES
from app.science.month_features import MonthModel
from app.science.raindays import Issue
from training.members import MEMBERS


def model_file(member: str, issue: Issue) -> str:
    return f"{member}-{issue}.onnx"


def monthly_file(span: str, name: str) -> str:
    return f"{span}-{name}.onnx"


def check_destination(folder: Path) -> None:
    """Fail before training, and never replace a folder that holds anything but a bundle."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()} - {MANIFEST_FILE, TABLES_FILE, *CARD_FILES}
    if others := sorted(name for name in names if not name.endswith(".onnx")):
        raise InvalidError(f"--out {folder} holds {others[0]}, which is no part of a bundle")


def write_bundle(folder: Path, manifest: Manifest, files: dict[str, bytes]) -> None:
    """Written aside and then moved in, so that a full disk spoils no earlier bundle."""
    files = files | {MANIFEST_FILE: manifest.model_dump_json(indent=1).encode() + b"\n"}
    with tempfile.TemporaryDirectory(dir=folder) as aside:
        for name, content in files.items():
            Path(aside, name).write_bytes(content)
        for name in files:
            Path(aside, name).replace(folder / name)
    for name in _every_model_file() - files.keys():
        (folder / name).unlink(missing_ok=True)  # an earlier fit's


def _every_model_file() -> set[str]:
    return {
        *(model_file(member, issue) for member in MEMBERS for issue in Issue),
        *(monthly_file("day", source) for source in SOURCES),
        *(monthly_file("month", name) for name in get_args(MonthModel)),
    }
