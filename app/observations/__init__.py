"""The stored record: its values and their history, reading it, and exports."""
