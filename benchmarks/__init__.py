"""Speed and memory, each measured beside a rival in one run."""
