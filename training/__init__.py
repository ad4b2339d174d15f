"""Offline training. The service never imports it."""
