"""`must_cover` and `must_run`: the sets and kernels that a suite's cells must run between them."""
