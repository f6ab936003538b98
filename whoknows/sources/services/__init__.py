"""Live services, read through their APIs."""
