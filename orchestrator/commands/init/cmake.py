"""Propose a suite for a CMake project."""

from __future__ import annotations

import re
import shlex
from pathlib import PurePosixPath

from orchestrator.axes.starting import Suite
from orchestrator.commands.init import native
from orchestrator.commands.init.sources import Sources

_LISTS = "CMakeLists.txt"
_ADDS_TESTS = re.compile(r"(?i)\b(add_test|\w+_discover_tests|gtest_add_tests)\s*\(")
_ENABLES_TESTING = re.compile(r"(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\b")
_OPTION = re.compile(r"(?i)option\s*\(\s*(\w+)")


def propose(sources: Sources) -> Suite | None:
    if not sources.at_top(_LISTS):
        return None
    text = native.text_of(sources, sources.named(_LISTS, "*.cmake"))
    configure = [f"cmake -B {native.FOLDER} -G Ninja -DCMAKE_BUILD_TYPE=Release"]
    # The options of other folders may be those of a dependency.
    for option in dict.fromkeys(_OPTION.findall(native.text_of(sources, [_LISTS]))):
        if native.turns_on_tests(option):
            configure.append(f"-D{option}=ON")
    if "gtest_discover_tests" in text:
        # Otherwise the tests are listed during the native build, though the list may depend on the chip.
        configure.append("-DCMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE=PRE_TEST")
    build = f"{native.DEBUG_FLAGS}{' '.join(configure)}\ncmake --build {native.FOLDER} {native.JOBS}"
    keys = native.build_keys(["cmake", "ninja-build"], text, build)
    if not _ADDS_TESTS.search(text):
        return Suite(name="tests", found="CMake", keys={**keys, "run": ""})
    # ctest itself runs under the emulator, so that no test can run natively unnoticed.
    keys["run"] = (
        f"ctest --test-dir {shlex.quote(_test_folder(sources))} --no-tests=error --output-on-failure "
        '--output-junit "$PWD/report.xml" "$@"'
    )
    return Suite(name="ctest", found="CMake, ctest", keys={**keys, "junit": "report.xml"})


def _test_folder(sources: Sources) -> str:
    """Return the outermost folder of the build that enables testing, since ctest must start there."""
    for path in sorted(sources.named(_LISTS), key=lambda path: len(path.parts)):
        if _ENABLES_TESTING.search(native.text_of(sources, [path])):
            return str(PurePosixPath(native.FOLDER, path.parent))
    return native.FOLDER
