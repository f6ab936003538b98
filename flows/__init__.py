"""Which stages run, in which order, and on what schedule."""
