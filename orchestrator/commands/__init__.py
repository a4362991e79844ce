"""This package does the work of each command. The modules of `cli/` only read arguments and print."""
