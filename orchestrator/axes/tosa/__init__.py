"""The `tosa` axis validates models against a target, and runs them on the TOSA reference model."""

from orchestrator.axes.tosa.axis import TosaAxis

__all__ = ["TosaAxis"]
