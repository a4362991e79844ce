"""Find the validator that a suite names, and the reference model that goes with it."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.errors import UnavailableError, UsageError
from orchestrator.model import Site, Tool
from orchestrator.support import values

DEFAULT = "tosa-tools==2026.8.0"
NEWER = "tosa-tools==2026.11.0"
MLIR = "mlir-22"
_OURS = re.compile(r"tosa-tools==\d[\w.]*|mlir-\d+")
_REFERENCE_MODEL = "tosa_reference_model"
_FOLDER = Tool(name="tosa").folder


@dataclass(frozen=True)
class Reference:
    """The programs of one release of tosa-tools that turn a model into a flatbuffer, and run that."""

    name: str
    serializer: str
    program: str

    @property
    def verifier(self) -> str:
        """Return the program that applies the accuracy rules. Each release keeps it beside the model."""
        return str(Path(self.program).with_name("tosa_verify"))


@dataclass(frozen=True)
class Toolchain:
    name: str
    program: str
    tools: tuple[Tool, ...] = ()
    #: Only a cell that executes its models has one.
    reference: Reference | None = None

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


def find(stated: str | None, site: Site, *, executes: bool = False) -> Toolchain:
    toolchain = _validator(stated, site)
    if not executes:
        return toolchain
    release = toolchain.name if toolchain.name.startswith("tosa-tools==") else DEFAULT
    if not site.in_container:
        return replace(toolchain, reference=_installed_reference(release, site, any_release=not stated))
    if toolchain.name.startswith("mlir-") and not toolchain.is_the_users:
        tool, serializer = _tool(TOOLCHAIN=toolchain.name, REFERENCE=release), "tosa-serialize"
    else:
        tool, serializer = _tool(TOOLCHAIN=release), "tosa-opt"
    reference = Reference(release, f"{_FOLDER}/{serializer}", f"{_FOLDER}/{_REFERENCE_MODEL}")
    return replace(toolchain, tools=(tool,), reference=reference)


def _tool(**build_args: str) -> Tool:
    return Tool(name="tosa", build_args=tuple(build_args.items()))


def _installed_reference(release: str, site: Site, *, any_release: bool) -> Reference:
    serializer, program = (_already_present(release, site, name) for name in ("tosa-opt", _REFERENCE_MODEL))
    if serializer and program:
        return Reference(release, serializer, program)
    serializer, program = (
        shutil.which(name, path=site.environ.get("PATH")) for name in ("tosa-opt", _REFERENCE_MODEL)
    )
    if any_release and serializer and program:
        return Reference(program, serializer, program)
    cause = f"the reference model of {release} is not installed, and the host runtime cannot build it"
    raise UnavailableError(cause, f"run `pip install --no-deps {release}`, or use --runtime docker")


def _validator(stated: str | None, site: Site) -> Toolchain:
    name = stated or DEFAULT
    if "/" in name:
        if name.startswith("/") and not site.in_container and not os.access(name, os.X_OK):
            raise UnavailableError(
                f"the toolchain {name} is not on this machine", "install it, or use a container"
            )
        return Toolchain(name, name)
    if site.in_container:
        return Toolchain(name, f"{_FOLDER}/tosa-opt", (_tool(TOOLCHAIN=name),))
    if program := _already_present(name, site):
        return Toolchain(name, program)
    if not stated and (program := shutil.which("tosa-opt", path=site.environ.get("PATH"))):
        return Toolchain(program, program)
    install = f"apt-get install {name}-tools" if name.startswith("mlir") else f"pip install --no-deps {name}"
    hint = f"run `{install}`, or use --runtime docker"
    raise UnavailableError(f"{name} is not installed, and the host runtime cannot build it", hint)


def describe_available(site: Site) -> str:
    """Tell `doctor` which toolchains can be used at this site."""
    if site.in_container:
        return f"{DEFAULT}, its other releases and {MLIR}, each built on first use"
    present = [name for name in (DEFAULT, MLIR) if _already_present(name, site)]
    return ", ".join(present) or f"none; run `pip install --no-deps {DEFAULT}`, or use --runtime docker"


def _already_present(name: str, site: Site, program: str = "tosa-opt") -> str | None:
    from importlib import metadata

    with suppress(OSError):
        built = Path(_FOLDER, "toolchain").read_text(encoding="utf-8").strip()
        if built == name and Path(_FOLDER, program).exists():
            return f"{_FOLDER}/{program}"
    if name.startswith("mlir"):
        return shutil.which(name.replace("mlir", "mlir-opt"), path=site.environ.get("PATH"))
    with suppress(metadata.PackageNotFoundError):
        installed = metadata.distribution("tosa-tools")
        programs = [file for file in installed.files or () if file.name == program]
        if name == f"tosa-tools=={installed.version}" and programs:
            # The small file is only pip's wrapper.
            return str(max(programs, key=lambda file: file.size or 0).locate())
    return None
