"""Spread a run over several machines, as shards, as jobs of GitHub Actions, or on Slurm."""
