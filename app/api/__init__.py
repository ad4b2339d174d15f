"""HTTP: a router per resource."""
