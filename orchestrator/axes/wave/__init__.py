"""The `wave` axis runs a suite at a chosen subgroup size, and counts its dispatches as the evidence."""

from orchestrator.axes.wave.axis import WaveAxis

__all__ = ["WaveAxis"]
