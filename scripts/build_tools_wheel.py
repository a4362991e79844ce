"""Build the wheel `proofmatrix-tools` and its sources: `./dev python -m scripts.build_tools_wheel dist`."""

import argparse
import json
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hatchling.builders.wheel import WheelBuilder

from orchestrator import __version__
from orchestrator.axes.tier import emulators
from orchestrator.errors import ProofmatrixError
from orchestrator.matrix import load_matrix
from orchestrator.model import Tool
from orchestrator.running.images import planned_images, shareable_tools
from orchestrator.runtimes import archive, network
from orchestrator.runtimes.collect import save
from orchestrator.runtimes.docker import DockerRuntime
from orchestrator.runtimes.docker.containers import container
from orchestrator.runtimes.docker.engine import Engine
from orchestrator.runtimes.docker.maker import Maker, activity, tag_for
from orchestrator.runtimes.docker.tools import _context
from orchestrator.support.progress import Progress
from orchestrator.support.tools import WHEEL_PACKAGE, sources_key, tool_sources
from orchestrator.terminal.plain import PlainProgress

REPOSITORY = Path(__file__).resolve().parents[1]
RECIPES = REPOSITORY / "scripts/tools_wheel"
#: The programs are linked statically, so any C library will do.
TAG = "py3-none-manylinux2014_x86_64.musllinux_1_1_x86_64"
PROJECT = {
    "name": "proofmatrix-tools",
    "version": __version__,
    "description": "The emulators of proofmatrix, already compiled",
    "readme": "NOTICE.md",
    "license": "Apache-2.0 AND GPL-2.0-only AND LGPL-2.1-or-later AND MIT AND BSD-2-Clause-Patent"
    " AND BSD-3-Clause AND NCSA AND Apache-2.0 WITH LLVM-exception"
    " AND GPL-3.0-or-later WITH GCC-exception-3.1",
}


class LinuxWheelBuilder(WheelBuilder):
    def get_default_build_data(self) -> dict[str, Any]:
        return {**super().get_default_build_data(), "tag": TAG, "pure_python": False}


def default_tools(runtime: DockerRuntime) -> Sequence[tuple[Tool, str | None]]:
    """Return the tools, with their platforms, that `engine = "auto"` takes for some chip."""
    text = f'axes.tier = {json.dumps(emulators.free_flags())}\nsuite.s = {{ over = "tier", run = "true" }}'
    return shareable_tools(planned_images(load_matrix(Path("matrix.toml"), text).cells, runtime))


def copy_sources(tool: Tool, folder: Path) -> None:
    for name, source in tool_sources(tool.name).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)


def build_with_offer(tool: Tool, platform: str | None, maker: Maker, progress: Progress) -> str:
    """Return an image with the tool, and with the licences and sources of what it links under /offer.

    The tool's stages come from the container engine's cache. A tool that was pulled is compiled again, since
    nothing says with which of Debian's libraries it was linked.
    """
    context = [archive.file("ca-bundle.pem", network.certificates())]
    context.append(archive.file("from-debian.sh", (RECIPES / "from-debian.sh").read_bytes()))
    for info, content in _context(tool):
        data = b"".join(content)
        if info.name == "Dockerfile":
            data += (RECIPES / f"{tool.name}.Dockerfile").read_bytes()
        context.append((info, [data]))
    tag, args = (
        tag_for("wheel", [tool.name, tool.build_args]),
        network.proxy_variables() | dict(tool.build_args),
    )
    with activity(f"collecting the licences and sources of the {tool.name} tool", progress) as output:
        maker.build(context, args, platform, tag, output)
    return tag


def collect(package: Path, offer: Path) -> None:
    """Write the tools and our sources into `package`, and what others wrote into `offer`."""
    runtime, engine, progress = DockerRuntime(), Engine(), PlainProgress(sys.stderr, 0)
    tools = default_tools(runtime)
    for tool, platform in tools:
        # This also pulls the base image.
        runtime.build_tool(tool, platform, progress)
        with engine.errors():
            image = build_with_offer(tool, platform, Maker(engine), progress)
        with container(engine, image, network=False, host_config={}) as made:
            for inside, folder in (tool.folder.lstrip("/"), package / sources_key(tool)), ("offer", offer):
                save(made.get(inside), inside, folder)
    # Several builds may share one folder of sources.
    for tool in {tool.name: tool for tool, _ in tools}.values():
        copy_sources(tool, package / "sources" / tool.name)


def build(destination: Path) -> tuple[str, Path]:
    with tempfile.TemporaryDirectory() as scratch:
        offer = Path(scratch)
        # The wheel keeps the path of each licence, so their folder is the project's.
        stage = offer / "licenses"
        package = stage / WHEEL_PACKAGE
        package.mkdir(parents=True)
        (package / "__init__.py").write_text('"""Each folder is named by a hash of its tool."""\n')
        collect(package, offer)
        shutil.copy(REPOSITORY / "LICENSE", stage)
        (stage / "NOTICE.md").write_text((RECIPES / "NOTICE.md").read_text().replace("VERSION", __version__))
        licences = [
            f"{path.name}/*" if path.is_dir() else path.name for path in stage.iterdir() if path != package
        ]
        targets = {"wheel": {"packages": [WHEEL_PACKAGE]}}
        config = {
            "project": PROJECT | {"license-files": sorted(licences)},
            "tool": {"hatch": {"build": {"ignore-vcs": True, "targets": targets}}},
        }
        builder = LinuxWheelBuilder(str(stage), config=config)
        (wheel,) = builder.build(directory=str(destination.absolute()), versions=["standard"])
        sources = destination.absolute() / f"{WHEEL_PACKAGE}-{__version__}-sources.tar"
        with tarfile.open(sources, "w") as packed:
            for folder in offer / "sources", package / "sources":
                packed.add(folder, sources.stem)
    return wheel, sources


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the wheel and the archive of its sources")
    try:
        print(*build(parser.parse_args().folder), sep="\n")
    except ProofmatrixError as error:
        sys.stderr.buffer.write(getattr(error, "output", b""))
        sys.exit(f"error: {error}")
