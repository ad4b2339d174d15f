"""The review queue, and forecasters' decisions."""
