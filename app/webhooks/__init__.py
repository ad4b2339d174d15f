"""The event log, and the webhooks that carry it to other systems."""
