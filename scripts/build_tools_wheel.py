"""Build the wheel `proofmatrix-tools` into a folder: `./dev python -m scripts.build_tools_wheel dist`."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from orchestrator import __version__
from orchestrator.axes.tier import emulators
from orchestrator.errors import ProofmatrixError
from orchestrator.matrix import load_matrix
from orchestrator.running.images import planned_images, shareable_tools
from orchestrator.runtimes.docker import DockerRuntime
from orchestrator.support.tools import WHEEL_PACKAGE, sources_key, tool_sources
from orchestrator.terminal.plain import PlainProgress

REPOSITORY = Path(__file__).resolve().parents[1]
#: The programs are linked statically, so any C library will do.
TAG = "py3-none-manylinux2014_x86_64.musllinux_1_1_x86_64"
PROJECT = {
    "name": "proofmatrix-tools",
    "version": __version__,
    "description": "The emulators of proofmatrix, already compiled",
    "readme": "NOTICE.md",
    "license": "Apache-2.0 AND GPL-2.0-only AND LGPL-2.1-or-later AND BSD-3-Clause AND NCSA AND Zlib"
    " AND GPL-3.0-or-later WITH GCC-exception-3.1",
    "license-files": ["LICENSE", "NOTICE.md"],
}


class LinuxWheelBuilder(WheelBuilder):
    def get_default_build_data(self):
        return {**super().get_default_build_data(), "tag": TAG, "pure_python": False}


def default_tools(runtime):
    """Return the tools, with their platforms, that `engine = "auto"` takes for some chip."""
    text = f'axes.tier = {json.dumps(emulators.free_flags())}\nsuite.s = {{ over = "tier", run = "true" }}'
    return shareable_tools(planned_images(load_matrix(Path("matrix.toml"), text).cells, runtime))


def copy_sources(tool, folder):
    for name, source in tool_sources(tool.name).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)


def build(destination):
    runtime, progress = DockerRuntime(), PlainProgress(sys.stderr, 0)
    with tempfile.TemporaryDirectory() as stage:
        package = Path(stage, WHEEL_PACKAGE)
        package.mkdir()
        (package / "__init__.py").write_text('"""Each folder is named by a hash of its tool."""\n')
        tools = default_tools(runtime)
        for tool, platform in tools:
            runtime.copy_tool_out(tool, platform, progress, package / sources_key(tool))
        # Several builds may share one folder of sources.
        for tool in {tool.name: tool for tool, _ in tools}.values():
            copy_sources(tool, package / "sources" / tool.name)
        shutil.copy(REPOSITORY / "LICENSE", stage)
        shutil.copy(REPOSITORY / "scripts/tools_wheel_notice.md", Path(stage, "NOTICE.md"))
        targets = {"wheel": {"packages": [WHEEL_PACKAGE]}}
        config = {"project": PROJECT, "tool": {"hatch": {"build": {"ignore-vcs": True, "targets": targets}}}}
        builder = LinuxWheelBuilder(stage, config=config)
        (wheel,) = builder.build(directory=str(destination.absolute()), versions=["standard"])
    return wheel


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the wheel")
    try:
        print(build(parser.parse_args().folder))
    except ProofmatrixError as error:
        sys.stderr.buffer.write(getattr(error, "output", b""))
        sys.exit(f"error: {error}")
