"""Adapt a suite of `init` to a project that has kernels for another architecture."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.axes.starting import ProjectFiles, Suite
from orchestrator.axes.tier.isa import architecture_of, find_chip
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.support.text import listed

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_FIXED_COMPILER = re.compile(r"(?m)^(CC|CXX)\s*:?=\s*(gcc|g\+\+|cc|c\+\+|clang)")
#: Each of Debian's Rust toolchains needs its own standard library for the chip's architecture.
_RUST_LIBRARIES = {"cargo": "libstd-rust-dev:{arch}", "cargo-web": "libstd-rust-web-dev:{arch}"}
_OVERRIDE = "The Makefile sets CC or CXX. Change its `=` to `?=`, so that a cell can use a cross compiler."
_WITHOUT_PIP = (
    "pip builds for this machine, so this suite leaves out the chips of other architectures. "
    "To add them, take Python and its packages from `sysroot`."
)
_USE_SYSROOT = "pip builds for this machine and not for these chips, so take the packages from `sysroot`."


def adapted(suite: Suite, flags: Sequence[str], files: ProjectFiles) -> Suite:
    """Return the suite as it must be to build for every one of these chips."""
    foreign = [flag for flag in flags if isinstance(architecture_of(find_chip(flag)), ForeignArchitecture)]
    packages = suite.keys.get("apt")
    if not foreign or not isinstance(packages, list | tuple):
        return suite
    if "python3-venv" in packages:
        if len(foreign) == len(flags):
            return replace(suite, notes=[*suite.notes, _USE_SYSROOT])
        keys = {"exclude": [f"tier={flag}" for flag in foreign], **suite.keys}
        return replace(suite, keys=keys, notes=[*suite.notes, _WITHOUT_PIP])
    if "python3-pytest" in packages:
        return _where_packaged(replace(suite, keys={"sysroot": packages, **suite.keys, "apt": []}), flags)
    apt = [f"{name}:{{arch}}" if name.endswith("-dev") else name for name in packages]
    apt += [library for name, library in _RUST_LIBRARIES.items() if name in packages]
    notes = list(suite.notes)
    if "make" in packages and _FIXED_COMPILER.search("\n".join(map(files.text, _MAKEFILES))):
        notes.append(_OVERRIDE)
    suite = replace(suite, keys={**suite.keys, "apt": apt}, notes=notes)
    return _where_packaged(suite, flags) if apt != list(packages) else suite


def _where_packaged(suite: Suite, flags: Sequence[str]) -> Suite:
    """Leave out the chips for which Debian has none of the suite's packages."""
    lacking = []
    for flag in flags:
        architecture = architecture_of(find_chip(flag))
        if isinstance(architecture, ForeignArchitecture) and not architecture.has_packages:
            lacking.append(flag)
    if not lacking:
        return suite
    note = (
        f"Debian 13 has no packages for {listed(lacking, 'or')}, so this suite needs another `image` there."
    )
    if len(lacking) == len(flags):
        return replace(suite, notes=[*suite.notes, note])
    keys = {"exclude": [f"tier={flag}" for flag in lacking], **suite.keys}
    return replace(suite, keys=keys, notes=[*suite.notes, note])
