"""Names that every part of the tier axis shares."""

AXIS = "tier"
#: Stands for a file's path where the code was written at run time.
GENERATED = "<generated>"
