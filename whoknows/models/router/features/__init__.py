"""What the ranker sees of each person on a shortlist. Training, replay and serving share it.

A group of features is a named tuple of arrays, each questions × places. Most are logarithms, so
that adding their effects multiplies the odds. The number added before a logarithm is a floor:
differences far below it do not count.
"""
