"""The history, read as it stood at any moment."""
