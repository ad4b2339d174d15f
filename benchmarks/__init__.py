"""Brishti's speed beside its floors, on simulated data. docs/performance.md has the method."""
