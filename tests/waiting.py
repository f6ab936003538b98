"""Waiting for another thread or process."""

import time

PATIENCE = 600  # seconds. Only a test that has failed waits this long, however busy the machine.


def eventually(check, pause=0.02):
    """The first true value that `check` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (found := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found
