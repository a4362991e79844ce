"""The validator that a suite names, and where it lies."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import UnavailableError, UsageError
from orchestrator.model import Site, Tool
from orchestrator.support import values

DEFAULT = "tosa-tools==2026.8.0"
MLIR = "mlir-22"
_OURS = re.compile(r"tosa-tools==\d[\w.]*|mlir-\d+")
_FOLDER = Tool(name="tosa").folder


@dataclass(frozen=True)
class Toolchain:
    name: str
    program: str
    tools: tuple[Tool, ...] = ()

    @property
    def is_the_users(self) -> bool:
        return "/" in self.name

    @property
    def in_workspace(self) -> bool:
        return not self.program.startswith("/")


@values.takes({**values.text.schema, "examples": [DEFAULT, MLIR]})
def parse(value: object) -> str:
    name = values.text(value).strip()
    if name == "tosa-tools":
        return DEFAULT
    if "/" not in name and not _OURS.fullmatch(name):
        hint = f'write "{DEFAULT}", "{MLIR}", or a path such as "./build/bin/mlir-opt"'
        raise UsageError(f"unknown toolchain {name!r}", hint)
    return name


def find(stated: str | None, site: Site) -> Toolchain:
    name = stated or DEFAULT
    if "/" in name:
        if name.startswith("/") and not site.in_container and not os.access(name, os.X_OK):
            raise UnavailableError(
                f"the toolchain {name} is not on this machine", "install it, or use a container"
            )
        return Toolchain(name, name)
    if site.in_container:
        return Toolchain(name, f"{_FOLDER}/tosa-opt", (Tool(name="tosa", build_args=(("TOOLCHAIN", name),)),))
    if program := _already_present(name, site):
        return Toolchain(name, program)
    if not stated and (program := shutil.which("tosa-opt", path=site.environ.get("PATH"))):
        return Toolchain(program, program)
    install = f"apt-get install {name}-tools" if name.startswith("mlir") else f"pip install --no-deps {name}"
    hint = f"`{install}`, or use --runtime docker"
    raise UnavailableError(f"{name} is not installed, and the host runtime builds no tools", hint)


def at_hand(site: Site) -> str:
    if site.in_container:
        return f"{DEFAULT}, its other releases and {MLIR}, each built on first use"
    present = [name for name in (DEFAULT, MLIR) if _already_present(name, site)]
    return ", ".join(present) or f"none: `pip install --no-deps {DEFAULT}`, or use --runtime docker"


def hint_for_unreadable(name: str, message: str) -> str:
    if re.search(r"Dialect `\w+' not found|unregistered dialect", message) and not name.startswith("mlir"):
        return f'toolchain = "{MLIR}" has the other dialects'
    if name != DEFAULT:
        return f'the syntax differs between releases; try toolchain = "{DEFAULT}"'
    return f'if it is valid, try toolchain = "{MLIR}" for older syntax, or a later tosa-tools for newer'


def _already_present(name: str, site: Site) -> str | None:
    from importlib import metadata

    with suppress(OSError):
        if Path(_FOLDER, "toolchain").read_text().strip() == name:
            return f"{_FOLDER}/tosa-opt"
    if name.startswith("mlir"):
        return shutil.which(name.replace("mlir", "mlir-opt"), path=site.environ.get("PATH"))
    with suppress(metadata.PackageNotFoundError):
        installed = metadata.distribution("tosa-tools")
        programs = [file for file in installed.files or () if file.name == "tosa-opt"]
        if name == f"tosa-tools=={installed.version}" and programs:
            # The small one is pip's wrapper.
            return str(max(programs, key=lambda file: file.size or 0).locate())
    return None
