"""Propose what `init` writes for a Vulkan project."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.wave.sizes import AXIS

_BUILD_FILES = ("CMakeLists.txt", "meson.build", "*akefile", "*.toml", "go.mod", "requirements*.txt")
_USES_VULKAN = re.compile(r"(?im)^[^#\n]*(vulkan|\b(wgpu|slangpy|kompute)\b|^ash\b)")
#: A native build needs the headers and a compiler of shaders. Any other program needs only the loader.
_TO_COMPILE = ("glslang-tools", "glslc", "libvulkan-dev")


def start(files: ProjectFiles, test_suites: Sequence[Suite]) -> Start:
    uses_vulkan = any(_USES_VULKAN.search(files.text(path)) for path in files.named(*_BUILD_FILES))
    return Start(
        axis=AXIS,
        values=("8", "32", "64"),
        suites=[_with_vulkan(suite) for suite in test_suites if uses_vulkan],
        comment="These are the subgroup sizes of most GPUs from Intel, NVIDIA and AMD.",
        advice="Check that the build turns Vulkan on. A wave cell is unproven until a shader uses subgroups.",
    )


def _with_vulkan(suite: Suite) -> Suite:
    stated = suite.keys.get("apt")
    apt = set(stated) if isinstance(stated, list) else set()
    apt.update(_TO_COMPILE if "g++" in apt else ["libvulkan1"])
    keys = {**suite.keys, "apt": sorted(apt)}
    if keys.pop("wrap", None) is False:
        # Only a chip has a launcher, and `env` starts a program as it is.
        keys["run"] = str(keys["run"]).replace("$MATRIX_LAUNCHER", "env")
    return replace(suite, keys=keys, found=f"{suite.found}, Vulkan")
