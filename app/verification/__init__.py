"""Scoring issued forecasts against what fell."""
