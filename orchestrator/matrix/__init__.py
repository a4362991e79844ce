"""Read `matrix.toml` and expand it into cells. Nothing here runs anything."""

from orchestrator.matrix.load import Matrix, find_matrix, load_matrix

__all__ = ["Matrix", "find_matrix", "load_matrix"]
