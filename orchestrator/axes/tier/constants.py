"""Names that every part of the tier axis shares."""

from orchestrator.model import Tool

AXIS = "tier"
#: Stands for a file's path where the code was written at run time.
GENERATED = "<generated>"
#: This holds the emulator, a decoder and cross-compiling files. `ForeignArchitecture.tool` picks its build.
FOREIGN_TOOL = Tool(name="qemu")
#: Package managers put other people's code in folders of these names.
PACKAGE_FOLDERS = (
    *("site-packages", "dist-packages", "node_modules", "vcpkg_installed", "_deps"),
    *(".cargo", ".rustup", ".conan", ".conan2", ".pixi", "pkg/mod", "uv/python"),
)
