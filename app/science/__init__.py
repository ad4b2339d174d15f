"""Rainfall science as pure functions: no I/O."""
