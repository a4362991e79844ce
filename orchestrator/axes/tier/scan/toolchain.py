"""Tell the toolchain's code in a static, stripped program, by finding it in the image's own libraries."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from operator import eq
from pathlib import Path

from orchestrator.axes.tier.scan.files import members_of
from orchestrator.axes.tier.scan.image import ElfImage
from orchestrator.axes.tier.scan.kernels import Contents, Kernel
from orchestrator.axes.tier.scan.machines import architecture_in
from orchestrator.errors import UsageError
from orchestrator.model import Ask

_C_LIBRARIES = "libc.a libm.a 'libm-*.a' libgcc.a libgcc_eh.a"
_CXX_LIBRARIES = "libstdc++.a libc++.a"
#: The name of the type `std::exception` stays in a stripped program.
_CXX_SIGN = b"St9exception"
#: So do the paths that Rust's panics print.
_RUST_SIGN = b"library/core/src/"
_ANCHORS, _ANCHOR_BYTES, _LEAST_ALIKE = 20, 32, 0.85
#: These are the folders of Debian, Fedora and Alpine, and those of their compilers and cross compilers.
_COPY = """
for name in {names}; do
  for path in /usr/lib*/$name /usr/lib/*-linux-*/$name /usr/*-linux-*/lib/$name /usr/lib/gcc*/*/*/$name; do
    if [ -f "$path" ]; then count=$((${{count:-0}} + 1)); command -p cp -L "$path" "$made/$count"; fi
  done
done 2>/dev/null
"""


def without_toolchain(contents: Contents, path: Path, ask: Ask, scan: Callable[[Path], Contents]) -> Contents:
    """Leave out each nameless kernel that has the same vector instructions as one of a library."""
    program, is_exact = path.read_bytes(), False
    names = f"{_C_LIBRARIES} {_CXX_LIBRARIES}" if _CXX_SIGN in program else _C_LIBRARIES
    theirs: set[object] = set()
    with tempfile.TemporaryDirectory(prefix="proofmatrix-libraries-") as folder:
        ask(_COPY.format(names=names), {}, fetch=Path(folder))
        for library in Path(folder).iterdir():
            # Some of these files are only scripts for the linker.
            if architecture_in(library) is architecture_in(path):
                with suppress(UsageError):
                    theirs.update(map(_fingerprint, scan(library).kernels))
                    is_exact |= _has_its_allocator(program, library)
    own = [each for each in contents.kernels if each.function.symbols or _fingerprint(each) not in theirs]
    if len(own) == len(contents.kernels):
        return contents
    return replace(
        contents,
        kernels=tuple(own),
        lacks_toolchain=True,
        is_all_own=is_exact,
        holds_rust=_RUST_SIGN in program,
        problem="" if is_exact else contents.problem,
    )


def _has_its_allocator(program: bytes, library: Path) -> bool:
    """Say whether a program holds this very build of glibc. Builds share their assembly, but not their C."""
    for member in members_of(library, ""):
        if member.label == "(malloc.o)":
            image = ElfImage(member.data)
            text = image.section_named(".text")
            return bool(text) and _holds(program, image.section_bytes(text))
    return False


def _holds(program: bytes, code: bytes) -> bool:
    """Say whether the code is there, apart from the addresses that a linker fills in."""
    for at in range(0, len(code) - _ANCHOR_BYTES, len(code) // _ANCHORS + 1):
        start = program.find(code[at : at + _ANCHOR_BYTES]) - at
        if start >= 0 and sum(map(eq, code, program[start : start + len(code)])) > _LEAST_ALIKE * len(code):
            return True
    return False


def _fingerprint(kernel: Kernel) -> object:
    return kernel.offsets, kernel.digest
