"""Running cells: the library under both fronts."""

from orchestrator.running.run import Options, Summary, run_cells

__all__ = ["Options", "Summary", "run_cells"]
