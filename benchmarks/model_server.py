"""Brishti beside MLServer, which serves the shipped bundle's LightGBM member on one worker.

A poll returns a stored forecast, while MLServer runs the model. Whole forecasts are the work
that runs ours: features, five members, calibration, totals, the outlook, encoding and the commit.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from app.models.bundle import SHIPPED_BUNDLE, load_bundle
from app.runtime import Runtime
from benchmarks.common import Result, in_turns, load, wait_for_jobs
from benchmarks.issuing import issuing_ms
from benchmarks.polls import POLL
from tests.harness.processes import eventually, free_port, serving

PROGRAM = Path(__file__).parents[1] / ".venv-mlserver" / "bin" / "mlserver"


def measure(runtime: Runtime, settings: dict[str, str], scratch: Path) -> Iterator[Result]:
    model = next(m for m in load_bundle(SHIPPED_BUNDLE).manifest.models if m.member == "lightgbm")
    row = np.random.default_rng(0).normal(size=len(model.features)).round(4).tolist()
    body = json.dumps(
        {"inputs": [{"name": "x", "shape": [1, len(row)], "datatype": "FP32", "data": row}]}
    )
    lines = 'method = "POST"', 'headers["Content-Type"] = "application/json"', f"body = [[{body}]]"
    (script := scratch / "infer.lua").write_text("".join(f"wrk.{line}\n" for line in lines))
    with serving(settings) as server, _mlserver(SHIPPED_BUNDLE / model.file, scratch) as infer:
        wait_for_jobs(runtime)
        theirs, poll = in_turns(
            [
                partial(load, infer, "-s", str(script), seconds=2),
                partial(load, server.url + POLL, seconds=2),
            ]
        )
    yield Result("Poll (floor: MLServer, one member)", poll.rate, theirs.rate, "/s", *poll[1:])
    rate = 1000 * len(runtime.current_view().forecaster.network.ids) / issuing_ms(runtime)
    yield Result("Whole forecasts, stored (floor: MLServer, one member)", rate, theirs.rate, "/s")


@contextmanager
def _mlserver(onnx: Path, scratch: Path) -> Iterator[str]:
    """At its fastest: no pool of workers, no log of requests and no metrics."""
    (folder := scratch / "mlserver").mkdir(exist_ok=True)
    ports = {name: free_port() for name in ("http_port", "grpc_port", "metrics_port")}
    lean = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    model = {"name": "member", "implementation": "runtime.Onnx", "parameters": {"uri": str(onnx)}}
    (folder / "settings.json").write_text(json.dumps(ports | lean))
    (folder / "model-settings.json").write_text(json.dumps(model))
    url = f"http://127.0.0.1:{ports['http_port']}/v2/models/member"

    def is_ready() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/ready").is_success
        return False

    env = os.environ | {
        "PYTHONPATH": str(Path(__file__).with_name("rival")),
        "ORT_DISABLE_TELEMETRY": "1",
    }
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [PROGRAM, "start", "."], cwd=folder, env=env, stdout=quiet, stderr=quiet
    ) as process:
        try:
            eventually(is_ready, 90)
            yield f"{url}/infer"
        finally:
            process.kill()
