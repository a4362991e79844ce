"""Small utilities that know nothing of cells: the cache, locks, globs and text."""
