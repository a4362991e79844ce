"""A suite for a CMake project, with or without ctest and googletest."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from orchestrator.axes.starting import Suite
from orchestrator.commands.init import native
from orchestrator.commands.init.cmake_lists import Lists
from orchestrator.commands.init.sources import Sources

# Not `build`, which may be among the inputs, with the cache of another machine.
_FOLDER = "matrix-build"
_TOOLS = ("cmake", "g++", "make")
#: The name in `find_package`, in lower case -> Debian's packages.
_PACKAGES = {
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
_TEST_OPTION = re.compile(
    r"(?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[^\W_]+_TESTS?|\w*SYSTEM_GTEST"
)
_OPPOSITE = re.compile(r"(?:^|_)(?:DISABLE|SKIP|NO|WITHOUT)_")
_CTEST_COMMANDS = ("add_test", "gtest_discover_tests", "gtest_add_tests", "catch_discover_tests")


def propose(sources: Sources) -> Suite | None:
    if not sources.at_top("CMakeLists.txt"):
        return None
    lists = Lists(sources)
    has_ctest = any(lists.calls[command] for command in _CTEST_COMMANDS)
    has_gtest = lists.mentions(r"\b(?:gtest|googletest)")
    configure = " ".join([f"cmake -B {_FOLDER} -DCMAKE_BUILD_TYPE=Release", *_test_options(lists)])
    if lists.calls["gtest_discover_tests"]:
        # Otherwise the build lists the tests, and the list may depend on the processor.
        configure += " -DCMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE=PRE_TEST"
    keys = {
        "apt": sorted({*_TOOLS, *_packages(lists)}),
        "build": f"{configure}\ncmake --build {_FOLDER} {native.JOBS}",
        **(_with_ctest(lists) if has_ctest else _without_ctest(lists, has_gtest)),
    }
    names = [lists.file_name(target) for target in lists.test_programs()]
    return Suite(
        name="ctest" if has_ctest else "tests",
        found=", ".join(["CMake", *["ctest"] * has_ctest, *["googletest"] * has_gtest]),
        keys=keys,
        notes=_notes_on_packages(lists, sources),
        build_text=lists.text,
        libraries=[f"{_FOLDER}/**/{name}" for name in lists.tested_libraries()],
        programs=[f"{_FOLDER}/**/{name}" for name in names] if all(names) else [],
    )


def _test_options(lists: Lists) -> list[str]:
    names = (words[0] for words in lists.arguments("option") if words[-1].upper() != "ON")
    wanted = (name for name in names if _TEST_OPTION.fullmatch(name.upper()) and not _OPPOSITE.search(name))
    return [f"-D{name}=ON" for name in dict.fromkeys(wanted)]


def _packages(lists: Lists) -> Iterator[str]:
    for words in lists.arguments("find_package"):
        yield from _PACKAGES.get(words[0].lower(), ())
    if lists.mentions(r"FetchContent_Declare|ExternalProject_Add|CPMAddPackage"):
        yield from ("ca-certificates", "git")
    elif not lists.mentions(r"add_subdirectory\s*\([^)]*(?:gtest|googletest)") and lists.mentions(r"\bgtest"):
        yield from _PACKAGES["gtest"]
    if lists.mentions(r"\bASM_NASM\b"):
        yield "nasm"


def _notes_on_packages(lists: Lists, sources: Sources) -> list[str]:
    required = (words[0] for words in lists.arguments("find_package") if "REQUIRED" in words)
    found_in_tree = {path.stem.removeprefix("Find") for path in sources.named("Find*.cmake")}
    unknown = sorted({name for name in required if name.lower() not in _PACKAGES} - found_in_tree)
    return [f"Add to apt the Debian packages of {', '.join(unknown)}."] if unknown else []


def _with_ctest(lists: Lists) -> dict[str, str]:
    """All of ctest runs on the chip. With a launcher, a test that is a script would run natively, unseen."""
    enabling = [folder for folder, _ in lists.calls["enable_testing"]]
    enabling += [folder for folder, words in lists.calls["include"] if words[0] == "CTest"]
    # ctest finds tests only from the folder that enables them, which in a module is the includer's.
    folder = min(
        (found for found in enabling if found in lists.folders),
        key=lambda found: len(found.parts),
        default="",
    )
    tests = shlex.quote(str(PurePosixPath(_FOLDER, folder)))
    return {
        "run": f'ctest --test-dir {tests} --output-on-failure --output-junit "$PWD/report.xml" "$@"',
        "junit": "report.xml",
    }


def _without_ctest(lists: Lists, has_gtest: bool) -> dict[str, str]:
    linked = {
        words[0]
        for words in lists.arguments("target_link_libraries")
        if "gtest" in " ".join(words[1:]).lower()
    }
    programs = [
        shlex.quote(str(PurePosixPath(_FOLDER, folder, lists.expanded(words[0]))))
        for folder, words in lists.calls["add_executable"]
        if words[0] in linked or (not linked and "test" in words[0].lower())
    ]
    commands = [f'{program} "$@"' for program in programs if "$" not in program]
    if not commands or not has_gtest:
        return {"run": "\n".join(commands)}
    return {"run": "\n".join([f"export {native.GTEST_OUTPUT}", *commands]), "junit": native.GTEST_REPORTS}
