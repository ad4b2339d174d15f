"""Bundles and the forecasts they make. The only importer of ONNX Runtime."""
