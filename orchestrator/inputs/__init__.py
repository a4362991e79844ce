"""Find the files that a cell depends on, and compute the fingerprints that keep its record fresh."""
