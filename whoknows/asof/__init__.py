"""Counts and events, read as they stood at any moment."""
