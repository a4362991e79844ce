"""Work out the sets and kernels that `must_cover` and `must_run` ask a suite's cells to run between them."""
