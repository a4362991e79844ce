"""Give `build` and `run` the compilers, libraries and variables of the chip's architecture."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace
from pathlib import Path

from orchestrator.axes.tier.constants import AXIS, FOREIGN_TOOL
from orchestrator.axes.tier.cross import SYSROOT_KEY, Sysroot
from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.errors import UnavailableError
from orchestrator.model import Cell, ImageLayer, Plan, Settings
from orchestrator.support.text import listed

SYSROOT = "/opt/proofmatrix/sysroot"
_HELPERS = f"{FOREIGN_TOOL.folder}/cross"
#: The compilers link programs with these. A loader from packages does not look among the compilers' copies.
_COMPILER_LIBRARIES = ("libatomic1", "libgomp1", "libstdc++6")
_GNU_TOOLS = {
    "CC": "gcc",
    "CXX": "g++",
    "AR": "ar",
    "NM": "nm",
    "OBJCOPY": "objcopy",
    "RANLIB": "ranlib",
    "STRIP": "strip",
}
_NEEDS_COMPILER = re.compile(r"\$(CC|CXX)\b|\$\{(CC|CXX)\}")
_COMPILER_PACKAGE = re.compile(r"(gcc|g\+\+|clang|build-essential)(-\d+)?")


def add_to(plan: Plan, cell: Cell, architecture: Architecture) -> Plan:
    if isinstance(architecture, ForeignArchitecture):
        return _cross_compiling(plan, cell, architecture)
    return _native(plan, cell).choosing(Sysroot())


def _native(plan: Plan, cell: Cell) -> Plan:
    """Let a suite that was written for several architectures work on the container's own."""
    image = replace(plan.image, apt=(*plan.image.apt, *cell.settings.options.get(SYSROOT_KEY, ())))
    if not (build := plan.build):
        return replace(plan, image=image)
    names_compiler = bool(_NEEDS_COMPILER.search(build.command))
    if names_compiler:
        # They are not exported, so that make and CMake go on choosing for themselves.
        build = replace(build, command=f': "${{CC:=cc}}" "${{CXX:=c++}}"; {build.command}')
    is_portable = names_compiler or any("{arch}" in package for package in cell.settings.apt)
    has_own = "CC" in {**build.env, **plan.passed_env} or any(map(_COMPILER_PACKAGE.fullmatch, image.apt))
    if is_portable and not has_own:
        layer = _layer("installing a C and C++ compiler", "compiler.sh", compiler="cc", package="g++")
        image = replace(image, layers=(*image.layers, layer))
    return replace(plan, image=image, build=build)


def _cross_compiling(plan: Plan, cell: Cell, architecture: ForeignArchitecture) -> Plan:
    """Add the cross compilers, the sysroot and their variables.

    These image layers come before `apt`, so that every suite of an architecture shares the large first one.
    """
    packages = cell.settings.options.get(SYSROOT_KEY, ())
    layers, apt = [], plan.image.apt
    foreign_packages = [package for package in apt if f":{architecture.name}" in package]
    _require_sources(plan, cell, architecture, [*foreign_packages, *packages])
    variables: dict[str, str] = {}
    if plan.build or not packages:
        layers += [toolchain(architecture), _sanitizers(architecture)]
        variables |= _toolchain_variables(architecture)
    if packages:
        layers.append(sysroot(architecture, packages))
        variables["MATRIX_SYSROOT"] = SYSROOT
    if foreign_packages:
        command = f"dpkg --add-architecture {architecture.name}"
        layers.append(ImageLayer(title=f"allowing {architecture.name} packages", command=command))
        apt += tuple(f"{package}:{architecture.name}" for package in _COMPILER_LIBRARIES)
    variables = {name: value for name, value in variables.items() if name not in plan.passed_env}
    if build := plan.build:
        env = {**variables, "MATRIX_BUILD_CHIP": architecture.build_chip, **build.env}
        build = replace(build, env=env, tools=(architecture.tool,))
    image = replace(plan.image, apt=apt, layers=(*plan.image.layers, *layers))
    plan = replace(plan, image=image, build=build, env={**variables, **plan.env})
    return plan.choosing(Sysroot(SYSROOT if packages else ""))


def _require_sources(plan: Plan, cell: Cell, architecture: ForeignArchitecture, packages: list[str]) -> None:
    """Say so before apt does, since it would only report a package that it cannot find."""
    if not packages or architecture.has_packages or plan.image.base != Settings.image:
        return
    cause = f"Debian 13 has only compilers for {architecture.title}, so it lacks {listed(packages)}"
    hint = (
        f'add exclude = ["{AXIS}={cell.axes[AXIS]}"] to the suite, '
        f"or name an `image` whose apt sources serve {architecture.name}"
    )
    raise UnavailableError(cause, hint)


def _toolchain_variables(architecture: ForeignArchitecture) -> dict[str, str]:
    triplet = architecture.triplet
    cargo = f"CARGO_TARGET_{architecture.rust_target.upper().replace('-', '_')}"
    return {
        **{variable: f"{triplet}-{tool}" for variable, tool in _GNU_TOOLS.items()},
        # For the programs that a build compiles in order to run them itself.
        "CC_FOR_BUILD": "cc",
        "CXX_FOR_BUILD": "c++",
        "HOST_CC": "cc",
        "HOST_CXX": "c++",
        "PKG_CONFIG_LIBDIR": f"/usr/lib/{triplet}/pkgconfig:/usr/share/pkgconfig",
        "PKG_CONFIG_ALLOW_CROSS": "1",
        "CMAKE_TOOLCHAIN_FILE": f"{_HELPERS}/{architecture.name}.cmake",
        "MESON_CROSS_FILE": f"{_HELPERS}/{architecture.name}.ini",
        "CARGO_BUILD_TARGET": architecture.rust_target,
        f"{cargo}_LINKER": f"{triplet}-gcc",
        f"{cargo}_RUNNER": f"{_HELPERS}/run",
        "GOARCH": architecture.go_name or architecture.name,
        "CGO_ENABLED": "1",
    }


def toolchain(architecture: ForeignArchitecture) -> ImageLayer:
    layer = _layer(
        f"installing the compilers for {architecture.title}",
        "compiler.sh",
        compiler=f"{architecture.triplet}-g++",
        package=f"g++-{architecture.triplet}",
    )
    # This folder comes first on PATH, and no installer writes there. Go looks for a command of this name.
    commands = {"meson": "meson", f"go_linux_{architecture.go_name or architecture.name}_exec": "run"}
    links = [f"ln -sf {_HELPERS}/{helper} /usr/local/sbin/{name}" for name, helper in commands.items()]
    return replace(layer, command="\n".join([layer.command, "mkdir -p /usr/local/sbin", *links]))


def _sanitizers(architecture: ForeignArchitecture) -> ImageLayer:
    title = f"adding the sanitizers for {architecture.title}"
    return _layer(title, "sanitizers.sh", architecture=architecture.name, triplet=architecture.triplet)


def sysroot(architecture: ForeignArchitecture, packages: tuple[str, ...]) -> ImageLayer:
    return _layer(
        f"unpacking {' '.join(packages)} for {architecture.title}",
        "sysroot.sh",
        root=SYSROOT,
        architecture=architecture.name,
        triplet=architecture.triplet,
        packages=" ".join(sorted({*packages, *_COMPILER_LIBRARIES})),
    )


def _layer(title: str, script: str, **variables: str) -> ImageLayer:
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    text = Path(__file__).with_name(script).read_text(encoding="utf-8")
    return ImageLayer(title=title, command="\n".join([*assignments, text]))
