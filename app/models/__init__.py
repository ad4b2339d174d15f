"""Bundles and the forecasts they make. The only importer of ONNX Runtime."""

import os

# ONNX Runtime reports to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
