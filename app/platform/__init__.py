"""What every feature stands on: the database, the job queue, settings and logs."""
