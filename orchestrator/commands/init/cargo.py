"""Propose a suite for a Rust package or workspace."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from orchestrator.axes.starting import Suite
from orchestrator.commands.init.rust_sources import Kernel, kernels_of
from orchestrator.commands.init.sources import Sources, table_in
from orchestrator.support.globs import matcher

_MANIFEST = "Cargo.toml"
_REPORT = "report.txt"
_RUNNER = '''--config "target.'cfg(all())'.runner='$MATRIX_LAUNCHER'"'''
_SIGN_OF_KERNELS = re.compile(r"target_feature|\b(?:std|core)::(?:arch|simd)\b|asm!")
#: With either of these settings, the build has no machine code or no symbols to tell the kernels by.
_HIDE_KERNELS = ("lto", "strip")
#: Cargo compiles these into programs of their own, and not into the library.
_OTHER_TARGETS = ("src/main.rs", "src/bin", "build.rs", "benches", "examples", "tests")
#: This is the version of Debian 13's package `cargo`. Its package `cargo-web` follows the new releases.
_DEBIANS_RUST = (1, 85)
_NEWER_RUST = (
    "Debian's cargo is Rust 1.85. For a newer one, change `apt` from cargo to cargo-web, "
    "and for Arm or RISC-V chips from libstd-rust-dev to libstd-rust-web-dev."
)


@dataclass(frozen=True)
class _Package:
    folder: PurePosixPath
    manifest: dict[str, Any]

    @property
    def crate_name(self) -> str:
        name = table_in(self.manifest, "lib").get("name") or table_in(self.manifest, "package").get("name")
        return name.replace("-", "_") if isinstance(name, str) else ""

    def makes_rlib(self, sources: Sources) -> bool:
        library = table_in(self.manifest, "lib")
        kinds = library.get("crate-type", ["lib"])
        exists = "path" in library or sources.at_top(str(self.folder / "src/lib.rs"))
        is_rlib = isinstance(kinds, list) and ("lib" in kinds or "rlib" in kinds)
        return bool(exists and is_rlib and self.crate_name and not library.get("proc-macro"))

    @property
    def library_root(self) -> PurePosixPath:
        return self.folder / str(table_in(self.manifest, "lib").get("path", "src/lib.rs"))

    def library_sources(self, sources: Sources) -> dict[PurePosixPath, str]:
        others = [self.folder / name for name in _OTHER_TARGETS]
        return {
            file: sources.text(file)
            for file in sources.named("*.rs")
            if file.is_relative_to(self.library_root.parent) and not any(map(file.is_relative_to, others))
        }


def propose(sources: Sources) -> Suite | None:
    """Return a suite in which Cargo runs natively, and starts each test program through the launcher."""
    if not sources.at_top(_MANIFEST):
        return None
    root = sources.toml(_MANIFEST) or {}
    packages = _packages(root, sources)
    files, kernels = _files_and_kernels(packages, sources)
    is_too_old = _needs_newer_rust(
        [table_in(root, "workspace"), *(each.manifest for each in packages)], kernels
    )
    options = " ".join(["--release", *_options(root)])
    # `cargo test` alone leaves a library only under a name with a hash, or does not make it at all.
    build = [*[f"cargo build {options}"] * bool(files), f"cargo test {options} --tests --no-run"]
    run = [
        # A pipe into `tee` would lose Cargo's exit status.
        f"trap 'cat {_REPORT}' EXIT",
        f"cargo test {options} --tests --offline --no-fail-fast \\",
        f'  {_RUNNER} "$@" >{_REPORT} 2>&1',
    ]
    return Suite(
        name="cargo",
        found="Cargo",
        keys={
            "apt": ["ca-certificates", "cargo-web" if is_too_old else "cargo"],
            "build": "\n".join(build),
            "wrap": False,
            "run": "\n".join(run),
            "junit": _REPORT,
        },
        notes=[] if is_too_old else [_NEWER_RUST],
        libraries=files,
        kernels={kernel.glob: kernel.features for kernel in kernels},
    )


def _needs_newer_rust(manifests: list[dict[str, Any]], kernels: list[Kernel]) -> bool:
    """Say whether the project asks for a newer Rust than Debian's, or uses AVX-512, which came with 1.89."""
    stated = (str(table_in(manifest, "package").get("rust-version")) for manifest in manifests)
    versions = [tuple(map(int, re.findall(r"\d{1,9}", text)[:2])) for text in stated]
    uses_avx512 = any(name.startswith("avx512") for kernel in kernels for name in kernel.features)
    return uses_avx512 or max(versions) > _DEBIANS_RUST


def _files_and_kernels(packages: list[_Package], sources: Sources) -> tuple[list[str], list[Kernel]]:
    """Return globs of the built files that hold the packages' kernels, and the kernels that they declare.

    The library is preferred to a test program, which also holds the kernels of dependencies, and lacks the
    functions that its own tests do not call.
    """
    files, kernels = [], []
    for package in (each for each in packages if each.makes_rlib(sources)):
        texts = package.library_sources(sources)
        if not any(map(_SIGN_OF_KERNELS.search, texts.values())):
            continue
        declared = list(kernels_of(package.crate_name, package.library_root, texts))
        files.append(f"target/**/release/lib{package.crate_name}.rlib")
        has_unit_tests = any("#[test]" in text for text in texts.values())
        # The glob would also match a program that has the package's name, which no test may run.
        has_program = sources.at_top(str(package.folder / "src/main.rs"))
        if has_unit_tests and not has_program and any(kernel.is_compiled_by_callers for kernel in declared):
            files.append(f"target/**/release/deps/{package.crate_name}-*")
        kernels += declared
    return files, kernels


def _packages(root: dict[str, Any], sources: Sources) -> list[_Package]:
    """Return the package at the top, if there is one, and the members of its workspace."""
    workspace = table_in(root, "workspace")
    is_member = matcher([*_texts(workspace, "members"), *(f"!{f}" for f in _texts(workspace, "exclude"))])
    manifests = (path for path in sources.named(_MANIFEST) if not path.parent.parts or is_member(str(path)))
    return [_Package(path.parent, sources.toml(path) or {}) for path in manifests]


def _texts(table: dict[str, Any], key: str) -> list[str]:
    found = table.get(key)
    return list(map(str, found)) if isinstance(found, list) else []


def _options(root: dict[str, Any]) -> Iterator[str]:
    if "workspace" in root:
        yield "--workspace"
    profile = table_in(table_in(root, "profile"), "release")
    yield from (f"--config profile.release.{key}=false" for key in _HIDE_KERNELS if profile.get(key))
