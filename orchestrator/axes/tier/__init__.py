"""The `tier` axis runs a suite on an emulated chip, and proves that by the instructions that ran."""

from orchestrator.axes.tier.axis import TierAxis

__all__ = ["TierAxis"]
