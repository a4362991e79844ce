"""These utilities deal with the cache, files, locks, globs, text and TOML values, and know no axis."""
