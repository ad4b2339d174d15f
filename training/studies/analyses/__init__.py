"""What the recipes do besides fitting a model and scoring it."""
