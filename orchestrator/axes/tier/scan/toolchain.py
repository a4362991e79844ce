"""Tell the toolchain's code in a static, stripped program, by finding it in the image's own libraries."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.axes.tier.scan.kernels import Contents, Kernel
from orchestrator.axes.tier.scan.machines import architecture_in
from orchestrator.errors import UsageError
from orchestrator.model import Ask

_C_LIBRARIES = "libc.a libm.a 'libm-*.a' libgcc_eh.a"
_CXX_LIBRARIES = "libstdc++.a libc++.a"
#: The name of the type `std::exception` stays in a stripped program.
_CXX_SIGN = b"St9exception"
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
    names = f"{_C_LIBRARIES} {_CXX_LIBRARIES}" if _CXX_SIGN in path.read_bytes() else _C_LIBRARIES
    theirs: set[object] = set()
    with tempfile.TemporaryDirectory(prefix="proofmatrix-libraries-") as folder:
        ask(_COPY.format(names=names), {}, fetch=Path(folder))
        for library in Path(folder).iterdir():
            # Some of these files are only scripts for the linker.
            if architecture_in(library) is architecture_in(path):
                with suppress(UsageError):
                    theirs.update(map(_fingerprint, scan(library).kernels))
    own = [each for each in contents.kernels if each.function.symbols or _fingerprint(each) not in theirs]
    if len(own) == len(contents.kernels):
        return contents
    return replace(contents, kernels=tuple(own), lacks_toolchain=True, problem="")


def _fingerprint(kernel: Kernel) -> object:
    return kernel.offsets, kernel.digest
