"""The `wave` axis runs a suite at a true subgroup size, and proves that by the dispatches that ran."""

from orchestrator.axes.wave.axis import WaveAxis

__all__ = ["WaveAxis"]
