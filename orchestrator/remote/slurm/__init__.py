"""A run as a Slurm job array, over a folder that the nodes share."""
