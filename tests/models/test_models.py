"""Installing, activating and rolling back bundles while the service runs."""

import json
import shutil
from pathlib import Path

import pytest

from app import runtime
from app.models.bundle import SHIPPED_BUNDLE
from tests.harness import processes
from tests.harness.processes import eventually
from tests.helpers import SMALL_BUNDLE, failed, ok, refused, succeeded

VERSION = json.loads((SMALL_BUNDLE / "manifest.json").read_text())["version"]

on_one_store = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def serves(service, version):
    return eventually(lambda: service.forecast("bhola")["model_version"] == version)


def test_every_replica_follows_activation_and_rollback(start, brishti, bundle):
    replicas = start(), start()
    before = replicas[0].report("bhola", date="2022-06-16", rain_mm=40)["forecast"]
    assert VERSION in succeeded(brishti("models", "install", SMALL_BUNDLE))
    assert "* shipped" in succeeded(brishti("models", "list"))
    assert replicas[0].forecast("bhola") == before

    succeeded(brishti("models", "activate", VERSION))
    assert f"* {VERSION}" in succeeded(brishti("models", "list"))
    for service in replicas:
        assert serves(service, VERSION)
        assert ok(service.admin.get("/models"))["version"] == VERSION
        assert service.forecast("bhola")["basis"] == "observations"

    assert "shipped" in succeeded(brishti("models", "rollback"))
    for service in replicas:
        assert serves(service, bundle.manifest.version)
        assert service.forecast("bhola")["days"] == before["days"]
        assert service.forecast("bhola")["revision"] > before["revision"]
    failed(brishti("models", "rollback"), "nothing to roll back")


@on_one_store
def test_a_corrupt_or_mismatched_bundle_is_refused(service, brishti, store, tmp_path):
    before = service.report("rangpur", date="2022-06-16", rain_mm=40)["forecast"]
    broken = shutil.copytree(SMALL_BUNDLE, tmp_path / "broken")
    (broken / "lightgbm-morning.onnx").write_bytes(b"cut short")
    failed(brishti("models", "install", broken, "--activate"), "lightgbm-morning.onnx is damaged")
    failed(brishti("models", "activate", VERSION), "no bundle")
    failed(brishti("models", "activate", "../../elsewhere"), "no bundle")
    failed(brishti("models", "install", SMALL_BUNDLE, "--activate"), "200 km of rangpur", "--force")

    shutil.copy(broken / "lightgbm-morning.onnx", Path(store["BRISHTI_HOME"], "models", VERSION))
    failed(brishti("models", "activate", VERSION, "--force"), "damaged")
    succeeded(brishti("models", "install", SMALL_BUNDLE))  # which mends it
    pinned = store | {"BRISHTI_MODELS": str(SHIPPED_BUNDLE)}
    failed(processes.run("brishti", "models", "activate", VERSION, settings=pinned), "unset")
    assert service.forecast("rangpur") == before

    ok(service.admin.patch("/stations/bhola", json={"rain_day_hour": 9}))
    failed(brishti("models", "activate", VERSION), "bhola read at 06:00, not 09:00")
    succeeded(brishti("models", "activate", VERSION, "--force"))
    assert serves(service, VERSION)
    refused(service.anyone.get("/stations/rangpur/forecast"), 409, "200 km")


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_a_replica_without_the_files_serves_the_old_bundle_until_it_has_them(
    start, brishti, store, bundle, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(runtime, "RETRY_S", 0.2)
    service, elsewhere = (
        start(home=tmp_path / "other"),
        store | {"BRISHTI_HOME": str(tmp_path / "other")},
    )
    succeeded(brishti("models", "install", SMALL_BUNDLE, "--activate"))
    eventually(lambda: "Still serving shipped" in caplog.text)
    receipt = service.report("bhola", date="2022-06-16", rain_mm=40)
    assert receipt["forecast"]["model_version"] == bundle.manifest.version
    failed(processes.run("brishti", "serve", settings=elsewhere), VERSION, "models rollback")
    succeeded(processes.run("brishti", "models", "install", SMALL_BUNDLE, settings=elsewhere))
    assert serves(service, VERSION)


@on_one_store
def test_the_model_card_is_served_to_readers(service, bundle):
    refused(service.anyone.get("/models"), 401)
    model = ok(service.anyone.get("/models", headers=service.key("reader")))
    assert (model["version"], model["members"]) == (
        bundle.manifest.version,
        bundle.manifest.members,
    )
    card = model["card"]
    first = card["by_lead"][0]
    assert first["crps_mm"] < first["climatology_crps_mm"] < first["persistence_crps_mm"]
    assert 0 < first["skill_interval"][0] < first["skill"] < first["skill_interval"][1]
    assert len({row["station"] for row in card["by_station"]}) == 35
    assert len({row["season"] for row in card["by_season"]}) == 4
