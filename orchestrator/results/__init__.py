"""Records, the inputs and fingerprints that keep them fresh, and reading JUnit. Needs no engine."""
