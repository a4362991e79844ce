"""Run cells. Both the command line and the nox sessions use this library."""

from orchestrator.running.planning import Options
from orchestrator.running.run import Summary, run_cells

__all__ = ["Options", "Summary", "run_cells"]
