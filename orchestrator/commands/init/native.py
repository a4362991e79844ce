"""Define what the suites for CMake, Meson and Make have in common."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from orchestrator.commands.init.sources import Sources

# The folder is not named `build`, since the inputs may have one that holds another machine's CMake cache.
FOLDER = "matrix-build"
JOBS = '-j"$(nproc)"'
_TEST_OPTION = re.compile(r"(?i)(\w+_)?(build|enable|with)_(unit_?)?test(s|ing)?|([^\W_]+_)?test(s|ing)?")
_OPPOSITE = re.compile(r"(?i)(^|_)(disable|skip|no|without)_")
#: Debian's packages for the tools that tests commonly need, by a pattern of the build files.
_PACKAGES = {
    r"(\b|-l)(gtest|googletest)": ("libgmock-dev", "libgtest-dev"),
    r"\bcatch2\b": ("libcatch2-dev",),
    r"\bdoctest\b": ("doctest-dev",),
    r"(\b|_)nasm\b": ("nasm",),
    r"\bpkg-?config\b": ("pkgconf",),
    r"FetchContent_Declare|ExternalProject_Add|CPMAddPackage": ("ca-certificates", "git"),
}

# Debian's folder has a link for each compiler, cross compilers too, so no build file has to change. It may
# lack `cc` and `c++`, depending on the order in which apt set the packages up.
# The direct mode is off, since it misses a new header that hides another one later on the include path.
_USE_CCACHE = r"""
export PATH="/usr/lib/ccache:$PATH"
if [ "${CC:-cc}" = cc ]; then export CC=gcc; fi
if [ "${CXX:-c++}" = c++ ]; then export CXX=g++; fi
export CCACHE_DIR="$PWD/.ccache" CCACHE_MAXSIZE=1G CCACHE_NODIRECT=1
# ccache would miss an edit to a file that the assembler reads with .include, even in a fetched source.
uses_include() { grep -rqiI '[.]include[[:space:]\\]*"' .; }
if uses_include; then export CCACHE_DISABLE=1; fi
trap 'if uses_include; then rm -rf "$CCACHE_DIR"; fi' EXIT
""".lstrip()
#: Debug information shows inlined kernels. CMake and Meson add these to their own flags.
DEBUG_FLAGS = 'export CFLAGS="-g ${CFLAGS:-}" CXXFLAGS="-g ${CXXFLAGS:-}"\n'
#: In a Makefile those variables would replace the defaults, and with them the optimisation.
DEBUG_COMPILERS = 'export CC="$CC -g" CXX="$CXX -g"\n'


def text_of(sources: Sources, paths: Iterable[str | PurePosixPath]) -> str:
    """Return the text of build files, without the lines that are comments."""
    return re.sub(r"(?m)^[ \t]*#.*", "", "\n".join(map(sources.text, paths)))


def turns_on_tests(option: str) -> bool:
    name = option.replace("-", "_")
    return bool(_TEST_OPTION.fullmatch(name)) and not _OPPOSITE.search(name)


def build_keys(tools: Iterable[str], build_text: str, command: str) -> dict[str, str | list[str]]:
    """Return the keys for a build with a compiler cache, since every edit leads to a clean build."""
    apt = {"ccache", "g++", *tools}
    for pattern, packages in _PACKAGES.items():
        if re.search(pattern, build_text, re.IGNORECASE):
            apt.update(packages)
    return {"apt": sorted(apt), "keep": [".ccache"], "build": _USE_CCACHE + command}
