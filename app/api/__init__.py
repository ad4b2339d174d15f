"""HTTP plumbing that every feature's routes share."""
