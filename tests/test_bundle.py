import json
import shutil

import pytest

from app.core.errors import BundleError
from app.inference.bundle import SHIPPED_BUNDLE, load_bundle
from tests.helpers import STATIONS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_BUNDLE, tmp_path / "bundle")


def test_the_shipped_bundle_has_its_periods_stations_and_credit(bundle):
    manifest = bundle.manifest
    ends = manifest.trained.last, manifest.validated.last, manifest.scored.last
    assert list(map(str, ends)) == ["2010-12-31", "2015-12-31", "2023-12-31"]
    assert manifest.stations == STATIONS
    assert "CC BY 4.0" in manifest.credit


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: m.update(format=2, novelty=1), "needs a newer Brishti"),
        (lambda m: m["models"][0]["features"].append("rain_mm.moon.d0"), "rain_mm.moon.d0"),
        (lambda m: m["models"][0]["features"].pop(), "features, not"),
        (lambda m: m["models"][0].update(file="../elsewhere.onnx"), r"models\[0\].file"),
        (lambda m: m["models"].pop(), "a model for each issue"),
        (lambda m: m["stations"].pop(), "normals do not match"),
        (lambda m: m["skill"]["morning"].popitem(), "skill"),
        (lambda m: m.pop("format"), "not a manifest"),
    ],
)
def test_a_wrong_manifest_is_refused(folder, spoil, cause):
    manifest = json.loads((folder / "manifest.json").read_text())
    spoil(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BundleError, match=cause):
        load_bundle(folder)


@pytest.mark.parametrize("name", ["tables.npz", "lightgbm-morning.onnx", "manifest.json"])
def test_a_cut_or_missing_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(BundleError, match=name):
        load_bundle(folder)
    (folder / name).unlink()
    with pytest.raises(BundleError, match=name):
        load_bundle(folder)
