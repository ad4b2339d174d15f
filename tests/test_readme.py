"""Runs the README's shell examples, with this environment standing in for `make`'s."""

import json
import os
import re
import subprocess
from pathlib import Path

import httpx

from tests.harness.processes import SCRIPTS, environment, serving
from tests.helpers import ok, succeeded

ROOT = Path(__file__).parents[1]
BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
MAKE = re.compile(r"^make (\w+).*\n", re.MULTILINE)


def test_the_examples_run(tmp_path):
    settings = {"BRISHTI_HOME": str(tmp_path / "home")}
    with serving(settings) as server:
        script = MAKE.sub("", "".join(BLOCKS)).replace(".venv-dev/bin", str(SCRIPTS))
        key = re.search(r"brishti_\S{40,}", server.log.read_text())[0]
        result = subprocess.run(
            ["bash", "-euc", script.replace("http://127.0.0.1:8000", f"-w '\\n' {server.url}")],
            env=environment(settings | {"KEY": key}),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
    assert result.returncode == 0, result.stderr
    posted, polled, warned, retracted = map(json.loads, result.stdout.splitlines()[:4])
    assert ("sylhet", "observed") in [(a["station"], a["certainty"]) for a in warned["alerts"]]
    assert (posted["stored"], polled["basis"]) == (1, "observations")
    assert (retracted["corrected"], retracted["forecast"]["basis"]) == (1, "climatology")
    assert f"{35 * 1461} stored" in result.stdout
    assert (tmp_path / "my-model" / "manifest.json").exists()


def test_its_make_targets_exist():
    targets = MAKE.findall("".join(BLOCKS))
    assert {"run", "demo", "test"} <= set(targets)
    subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True, capture_output=True)


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
            headings = re.findall(r"(?m)^#+ (.+)", (page.parent / path).read_text(errors="ignore"))
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], path


def test_the_how_to_runs(tmp_path):
    page = (ROOT / "docs" / "own-network.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    settings = {"BRISHTI_HOME": str(tmp_path / "home"), "PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-euc", script],
        env=environment(settings),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert re.search(r"khasi-hills +3 gauges", succeeded(result))
    with serving(settings) as server:
        forecast = ok(httpx.get(f"{server.url}/areas/khasi-hills/forecast"))
    manifest = json.loads((tmp_path / "model" / "manifest.json").read_bytes())
    assert forecast["model_version"] == manifest["version"]
    assert forecast["days"][0]["valid_to"].endswith("08:30:00+05:30")
