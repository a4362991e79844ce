"""Running cells: the library under both fronts."""

from orchestrator.running.planning import Options
from orchestrator.running.run import Summary, run_cells

__all__ = ["Options", "Summary", "run_cells"]
