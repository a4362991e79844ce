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


def notes_on_unknown(dependencies: Iterable[str]) -> list[str]:
    names = ", ".join(sorted(set(dependencies)))
    return (
        [f"init does not know the Debian packages of {names}. Add them to the suite's `apt`."]
        if names
        else []
    )
