"""The papers' inputs, made from frames."""
