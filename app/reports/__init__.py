"""Taking in posted observations."""
