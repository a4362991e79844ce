"""Propose a suite for a Go module."""

from __future__ import annotations

import re
import shlex
from pathlib import PurePosixPath

from orchestrator.axes.starting import Suite
from orchestrator.commands.init.sources import Sources

_FOLDER = PurePosixPath("matrix-build")


def propose(sources: Sources) -> Suite | None:
    """Return a suite that builds the test programs first, since `go test` would emulate the compiler too."""
    if not sources.at_top("go.mod"):
        return None
    other_modules = {path.parent for path in sources.named("go.mod")} - {PurePosixPath()}
    tested = (path for path in sources.named("*_test.go") if other_modules.isdisjoint(path.parents))
    packages = sorted({path.parent for path in tested if not any(map(_is_ignored, path.parts[:-1]))})
    programs = {package: _FOLDER / package / "go.test" for package in packages}
    with_assembly = {path.parent for path in sources.named("*.s")}
    has_dependencies = bool(re.search(r"(?m)^\s*require\b", sources.text("go.mod")))
    return Suite(
        name="go",
        found="Go",
        keys={
            "apt": [*["ca-certificates"] * has_dependencies, "golang-go"],
            "build": "\n".join(
                shlex.join(["go", "test", "-c", "-o", str(programs[p]), f"./{p}"]) for p in packages
            ),
            "run": "\n".join(_run(package, program) for package, program in programs.items()),
        },
        programs=[str(program) for package, program in programs.items() if package in with_assembly],
    )


def _is_ignored(folder: str) -> bool:
    return folder == "testdata" or folder.startswith(("_", "."))


def _run(package: PurePosixPath, program: PurePosixPath) -> str:
    """Return the command that runs a package's tests in its own folder, as `go test` does."""
    command = f'{shlex.quote("../" * len(package.parts) + str(program))} -test.v "$@"'
    return f"(cd {shlex.quote(f'./{package}')} && {command})" if package.parts else command
