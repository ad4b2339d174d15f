"""The Brishti service."""
