"""Months: dry-day outlooks, observed months with SPI, and estimates of what a gauge missed."""
