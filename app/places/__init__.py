"""The register of stations."""
