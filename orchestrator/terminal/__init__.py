"""Print what a person sees in the terminal: progress, tables and the gate's decision."""
