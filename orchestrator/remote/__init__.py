"""Spreading a run over machines: shards, GitHub Actions and Slurm."""
