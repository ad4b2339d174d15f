"""Rules, alerts and the review queue, kept in step with reports and forecasts."""
