"""Files: reading them, importing them and undoing that."""
