"""Offline training. The service never imports it."""

import os

# Read as the libraries load. TensorFlow's notes on the processor would bury the progress bars.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"
