"""Graph-fused regression. It knows arrays and a graph, and nothing of posts."""
