"""Graph-fused regression. It knows arrays and a graph, and nothing of posts."""

from whoknows.solver.fusion import prepare
from whoknows.solver.least_squares import Problem, products
from whoknows.solver.regression import solve

__all__ = ["Problem", "prepare", "products", "solve"]
