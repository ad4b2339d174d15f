"""What the service does: take reports, issue forecasts, keep them ready."""
