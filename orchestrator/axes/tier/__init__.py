"""The `tier` axis: run a suite on an emulated chip, and prove it by the instructions that ran."""

from orchestrator.axes.tier.axis import TierAxis

__all__ = ["TierAxis"]
