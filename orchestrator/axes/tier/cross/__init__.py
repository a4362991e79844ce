"""Build for a chip's architecture, with its compilers, its packages and a sysroot."""

from __future__ import annotations

import re
from dataclasses import dataclass

from orchestrator.support import values
from orchestrator.support.values import ItemError

SYSROOT_KEY = "sysroot"
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+(?:[=/][A-Za-z0-9+.:~-]+)?")


@dataclass(frozen=True)
class Sysroot:
    """The folder in which a cell's `sysroot` packages are unpacked. It is empty if there is none."""

    folder: str = ""


@values.takes(values.one_or_many(values.matching(_PACKAGE)))
def sysroot_packages(value: object) -> tuple[str, ...]:
    packages = values.texts(value)
    for package in packages:
        if not _PACKAGE.fullmatch(package):
            hint = (
                'put one package in each string, with no architecture after it: ["python3", "python3-numpy"]'
            )
            raise ItemError(package, f"{package!r} is not a package name", hint)
    return packages
