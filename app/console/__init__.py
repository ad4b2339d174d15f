"""The duty forecaster's console."""
