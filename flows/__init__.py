"""Which tasks feed which.

`pipeline`, `refresh`, `evaluate`, `study` and `digest` are the Prefect flows. The graphs that they
run are in `reading`, `training` and `experiments`, which also work without Prefect.
"""
