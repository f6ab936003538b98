"""A published model, as commands, pages and Python ask it."""
