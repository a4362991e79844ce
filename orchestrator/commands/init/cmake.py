"""Propose a suite for a CMake project, with or without ctest and googletest."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from orchestrator.axes.starting import Suite
from orchestrator.commands.init import native
from orchestrator.commands.init.cmake_lists import CTEST_COMMANDS, Lists
from orchestrator.commands.init.sources import Sources

# The folder is not named `build`, since the inputs may have one that holds another machine's CMake cache.
_FOLDER = "matrix-build"
_TOOLS = ("cmake", "g++", "make")
_TEST_OPTION = re.compile(r"(?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[^\W_]+_TEST(?:S|ING)?")
_OPPOSITE = re.compile(r"(?:^|_)(?:DISABLE|SKIP|NO|WITHOUT)_")
_CACHED = ["CACHE", "BOOL"]


def propose(sources: Sources) -> Suite | None:
    if not sources.at_top("CMakeLists.txt"):
        return None
    lists = Lists(sources)
    has_ctest = any(lists.calls[command] for command in CTEST_COMMANDS)
    has_gtest = lists.mentions(r"\b(?:gtest|googletest)")
    configure = " ".join([f"cmake -B {_FOLDER} -DCMAKE_BUILD_TYPE=Release", *_test_options(lists)])
    if lists.calls["gtest_discover_tests"]:
        # Otherwise the tests are listed during the native build, though the list may depend on the chip.
        configure += " -DCMAKE_GTEST_DISCOVER_TESTS_DISCOVERY_MODE=PRE_TEST"
    build = f"{configure}\ncmake --build {_FOLDER} {native.JOBS}"
    keys = native.build_keys([*_TOOLS, *_packages(lists)], build)
    keys |= _with_ctest(lists) if has_ctest else _without_ctest(lists, has_gtest)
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
    """Return the options that turn on the project's own tests, and not those of a dependency."""
    options = lists.arguments("option")
    off = [words[0] for words in options if words[-1].upper() != "ON"]
    tested = lists.own_conditions()
    # A cached variable is an option too. But if the project never tests it, it switches off a dependency's.
    cached = (words for words in lists.arguments("set") if words[2:4] == _CACHED and words[0] in tested)
    off += [words[0] for words in cached if _is_off(words, 1)]
    off += [words[0] for words in lists.arguments("cmake_dependent_option") if _is_off(words, 2)]
    has_value = {words[0] for words in (*options, *lists.arguments("set"))}
    own = [name for name in off if name in tested or lists.is_named_after_project(name)]
    # A project may test a variable of its own that it never declares as an option.
    own += [name for name in tested if name not in has_value and lists.is_named_after_project(name)]
    wanted = [name for name in own if _TEST_OPTION.fullmatch(name.upper())]
    wanted += [name for name in off if name.upper().endswith("SYSTEM_GTEST")]
    return [f"-D{name}=ON" for name in dict.fromkeys(wanted) if not _OPPOSITE.search(name)]


def _is_off(words: list[str], position: int) -> bool:
    return "".join(words[position : position + 1]).upper() in ("OFF", "FALSE", "NO", "0")


def _packages(lists: Lists) -> Iterator[str]:
    for words in lists.arguments("find_package"):
        yield from native.PACKAGES.get(words[0].lower(), ())
    if lists.mentions(r"FetchContent_Declare|ExternalProject_Add|CPMAddPackage"):
        yield from ("ca-certificates", "git")
    elif not lists.mentions(r"add_subdirectory\s*\([^)]*(?:gtest|googletest)") and lists.mentions(r"\bgtest"):
        yield from native.PACKAGES["gtest"]
    if lists.mentions(r"\bASM_NASM\b"):
        yield "nasm"


def _notes_on_packages(lists: Lists, sources: Sources) -> list[str]:
    required = (words[0] for words in lists.arguments("find_package") if "REQUIRED" in words)
    found_in_tree = {path.stem.removeprefix("Find") for path in sources.named("Find*.cmake")}
    return native.notes_on_unknown({n for n in required if n.lower() not in native.PACKAGES} - found_in_tree)


def _with_ctest(lists: Lists) -> dict[str, str]:
    """Return keys that run ctest itself under the emulator, so that no test can run natively unnoticed."""
    enabling = [folder for folder, _ in lists.calls["enable_testing"]]
    enabling += [folder for folder, words in lists.calls["include"] if words[0] == "CTest"]
    # ctest must start in the folder that enables testing. A .cmake module's own folder does not count.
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
