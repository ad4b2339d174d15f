"""Background work: running the job queue, in a process of its own or on demand."""
