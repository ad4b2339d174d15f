"""API keys, roles and recognising a caller."""
