"""Issuing forecasts, and serving them in each format."""
