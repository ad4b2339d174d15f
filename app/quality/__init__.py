"""Checks on values, their flags, and reviewers' verdicts."""
