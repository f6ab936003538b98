"""Bringing a file to this machine."""
