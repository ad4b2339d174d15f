import csv
import json
import shutil

import pytest

from app.errors import BundleError
from app.models.bundle import SHIPPED_BUNDLE, checksum, load_bundle
from tests.harness import processes
from tests.helpers import RELEASED, SMALL_BUNDLE, STATIONS, succeeded


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle")


def test_the_shipped_bundle_has_its_periods_stations_and_credit(bundle):
    manifest = bundle.manifest
    ends = manifest.trained.last, manifest.validated.last, manifest.scored.last
    assert list(map(str, ends)) == ["2010-12-31", "2015-12-31", "2023-12-31"]
    assert manifest.stations == STATIONS
    assert "CC BY 4.0" in manifest.credit
    assert manifest.members == ["random_forest", "lightgbm", "xgboost", "kxdf", "lstm"]
    assert sum(path.stat().st_size for path in SHIPPED_BUNDLE.iterdir()) <= 25e6


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: m.update(format=4, novelty=1), "needs a newer Brishti"),
        (lambda m: m["models"][0]["features"].append("rain_mm.moon.d0"), "rain_mm.moon.d0"),
        (lambda m: m["models"][0]["features"].pop(), "features, not"),
        (lambda m: m["models"][0].update(file="../elsewhere.onnx"), r"models\[0\].file"),
        (lambda m: m["models"].pop(), "different members"),
        (lambda m: m.update(models=m["models"][:5]), "a model for each issue"),
        (lambda m: m.update(models=m["models"][::5]), "calibration does not match"),
        (lambda m: m.update(version="../elsewhere"), "version"),
        (lambda m: m["variables"].reverse(), "variables"),
        (lambda m: m["stations"].pop(), "normals do not match"),
        (lambda m: m["skill"]["morning"].popitem(), "skill"),
        (lambda m: m["monthly"]["days"]["weather"]["features"].append("rain_mm.own.d0"), "own.d0"),
        (lambda m: m["monthly"]["months"]["ahead"]["features"].pop(), "features, not"),
        (lambda m: m.update(format=2), "fit it again"),
        (lambda m: m.pop("format"), "not a manifest"),
    ],
)
def test_a_wrong_manifest_is_refused(folder, spoil, cause):
    manifest = json.loads((folder / "manifest.json").read_text())
    spoil(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match=cause):
        load_bundle(folder)


@pytest.mark.parametrize(
    "name", ["tables.npz", "lightgbm-morning.onnx", "day-weather.onnx", "manifest.json"]
)
def test_a_cut_or_missing_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(BundleError, match=name):
        load_bundle(folder)
    (folder / name).unlink()
    with pytest.raises(BundleError, match=name):
        load_bundle(folder)


@pytest.mark.parametrize("name", ["tables.npz", "lstm-evening.onnx", "month-ahead.onnx"])
def test_a_file_that_is_not_what_it_claims_is_refused(folder, name):
    (folder / name).write_bytes(b"not this")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["checksums"][name] = checksum(b"not this")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match=name):
        load_bundle(folder)


@pytest.mark.parametrize("issue", ["morning", "evening"])
def test_a_released_bundle_gives_the_forecasts_that_it_always_did(issue, tmp_path):
    days, out = ("--from", "2021-07-10", "--to", "2021-07-10"), tmp_path / "cast.csv"
    command = "hindcast", RELEASED / "simulated.csv", "--models", SMALL_BUNDLE, *days
    command += "--issue", issue, "--out", out
    succeeded(processes.run("brishti-train", *command, settings={}))
    now, then = (
        list(csv.reader(path.read_text().splitlines())) for path in (out, RELEASED / f"{issue}.csv")
    )
    assert [row[:3] for row in now] == [row[:3] for row in then]
    for ours, theirs in zip(now[1:], then[1:], strict=True):
        assert list(map(float, ours[3:])) == pytest.approx(list(map(float, theirs[3:])), abs=0.011)
