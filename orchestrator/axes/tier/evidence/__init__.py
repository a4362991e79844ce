"""Hold what a run left behind against the rules that make it evidence."""
