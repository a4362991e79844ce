"""What each command does. The modules of `cli/` only read arguments and print."""
