"""Weather models' runs: taking them in, keeping them, and learning what they are worth."""
