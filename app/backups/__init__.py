"""Backing up and restoring the store."""
