"""Define what the suites for CMake, Meson and Make have in common."""

from __future__ import annotations

from collections.abc import Iterable

JOBS = '-j"$(nproc)"'
#: With this variable set, each googletest program writes a report of its own.
GTEST_OUTPUT = 'GTEST_OUTPUT="xml:$PWD/matrix-reports/"'
GTEST_REPORTS = "matrix-reports/*.xml"
#: Debian's packages for each dependency that a build file may name, in lower case.
PACKAGES = {
    "benchmark": ("libbenchmark-dev",),
    "blas": ("libopenblas-dev",),
    "boost": ("libboost-all-dev",),
    "catch2": ("libcatch2-dev",),
    "dnnl": ("libdnnl-dev",),
    "doctest": ("doctest-dev",),
    "eigen3": ("libeigen3-dev",),
    "fmt": ("libfmt-dev",),
    "git": ("git",),
    "gtest": ("libgmock-dev", "libgtest-dev"),
    "lapack": ("libopenblas-dev",),
    "openmp": (),
    "pkgconfig": ("pkgconf",),
    "python": ("python3-dev",),
    "python3": ("python3-dev",),
    "threads": (),
    "zlib": ("zlib1g-dev",),
}

# Debian's folder has a link for each compiler, cross compilers too, so no build file has to change. It may
# lack `cc` and `c++`, depending on the order in which apt set the packages up.
# The direct mode is off, since it misses a new header that hides another one later on the include path.
_USE_CCACHE = r"""
export PATH="/usr/lib/ccache:$PATH" CC="${CC:-gcc}" CXX="${CXX:-g++}"
export CCACHE_DIR="$PWD/.ccache" CCACHE_MAXSIZE=1G CCACHE_NODIRECT=1
# ccache would miss an edit to a file that the assembler reads with .include.
if grep -rqiI '[.]include[[:space:]\\]*"' .; then export CCACHE_DISABLE=1; fi
""".lstrip()


def build_keys(packages: Iterable[str], command: str) -> dict[str, str | list[str]]:
    """Return the keys for a build with a compiler cache, since every edit leads to a clean build."""
    return {"apt": sorted({"ccache", *packages}), "keep": [".ccache"], "build": _USE_CCACHE + command}


def notes_on_unknown(dependencies: Iterable[str]) -> list[str]:
    names = ", ".join(sorted(set(dependencies)))
    return (
        [f"init does not know the Debian packages of {names}. Add them to the suite's `apt`."]
        if names
        else []
    )
