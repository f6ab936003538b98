"""Live services. Each has a folder, whose `__init__` knows its URLs and its secrets."""
