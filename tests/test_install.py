"""Installs into a new environment, away from the checkout. Needs the package index."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.harness.processes import SCRIPTS, serving
from tests.helpers import failed, ok

ROOT = Path(__file__).parents[1]


def uv(*arguments):
    command = [SCRIPTS / "uv", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(folder):
    uv("build", ROOT, "--out-dir", folder)  # by way of the source archive, which tests that too
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_new_install_forecasts_with_no_training_library(source, tmp_path):
    venv, home = tmp_path / "venv", tmp_path / "home"
    uv("venv", venv, "--python", sys.executable)
    pinned = "--constraint", ROOT / "constraints.txt"
    uv("pip", "install", "--python", venv, *pinned, source(tmp_path))
    installed = {line.split("==")[0] for line in uv("pip", "freeze", "--python", venv).split("\n")}
    assert "onnxruntime" in installed
    assert not installed & {"lightgbm", "onnx", "onnxmltools", "scikit-learn"}
    assert not installed & {"keras", "matplotlib", "tensorflow-cpu", "xgboost-cpu"}

    home.mkdir()
    # ONNX Runtime stays quiet wherever CI is set, which would hide a lapse below.
    user = {"HOME": str(home), "XDG_DATA_HOME": "", "XDG_CACHE_HOME": "", "CI": ""}
    with serving(user, command=[str(venv / "bin" / "brishti"), "serve"], cwd=home) as server:
        assert len(ok(httpx.get(f"{server.url}/stations/sylhet/forecast"))["days"]) == 10
        assert "/forecasts" in ok(httpx.get(f"{server.url}/openapi.json"))["paths"]
        assert "সিলেট" in httpx.get(f"{server.url}/?lang=bn").text
    assert {path.parent.name for path in home.rglob("*") if path.is_file()} == {"brishti"}

    periods = "--train-until", "2010-12-31", "--validate-until", "2015-12-31"
    fit = [venv / "bin" / "brishti-train", "fit", "days.csv", *periods, "--out", "model"]
    failed(subprocess.run(fit, cwd=home, capture_output=True, text=True, check=False), "[train]")
