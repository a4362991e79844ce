"""Names that every part of the tier axis shares."""

from orchestrator.model import Tool

AXIS = "tier"
#: Stands for a file's path where the code was written at run time.
GENERATED = "<generated>"
#: One tool holds all that the Arm and RISC-V chips need: the emulator, a decoder, and cross-compiling files.
FOREIGN_TOOL = Tool(name="qemu")
