"""The `tosa` axis: validate models against a target with the real compiler, and prove that it checked."""

from orchestrator.axes.tosa.axis import TosaAxis

__all__ = ["TosaAxis"]
