"""The `wave` axis: run a suite at a true subgroup size, and prove it by its dispatches."""

from orchestrator.axes.wave.axis import WaveAxis

__all__ = ["WaveAxis"]
