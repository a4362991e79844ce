"""Run cells as a Slurm job array, whose tasks write to a results folder that the nodes share."""
