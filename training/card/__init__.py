"""The model card: its figures, its plots and its page."""
