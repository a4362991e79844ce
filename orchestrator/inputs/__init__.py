"""Which files a cell depends on, and the fingerprints that keep its record fresh."""
