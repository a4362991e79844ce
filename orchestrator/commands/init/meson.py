"""Propose a suite for a Meson project."""

from __future__ import annotations

import re
from dataclasses import dataclass

from orchestrator.axes.starting import Suite
from orchestrator.commands.init import native
from orchestrator.commands.init.sources import Sources

_FOLDER = "matrix-build"
_TOOLS = ("g++", "meson", "pkgconf")
_STRING_OR_COMMENT = re.compile(r"('''.*?'''|'(?:\\.|[^'\\\n])*')|#[^\n]*", re.DOTALL)
#: This matches `if`, `endif`, or a statement that calls a function, with brackets up to two deep inside.
_CALL = re.compile(
    r"^[ \t]*(?:(\w+)\s*=\s*)?(\w+)\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)|^[ \t]*(if|endif)\b",
    re.MULTILINE,
)
_PLAIN_NAME = re.compile(r"\s*'([\w.+-]+)'\s*(?:,|$)")
_TEST_OPTION = re.compile(r"(?:(?:build|enable|with)[-_])?(?:unit[-_]?)?test(?:s|ing)?")
_MAY_BE_OPTIONAL = re.compile(r"\brequired\s*:(?!\s*true\b)")
_VALUES_THAT_ENABLE = {"boolean": "true", "feature": "enabled"}
_LIBRARY_SUFFIXES = {"static_library": ".a", "shared_library": ".so", "both_libraries": ".so"}


@dataclass(frozen=True)
class _Call:
    #: The variable that gets its result, if any does.
    variable: str
    function: str
    arguments: str
    is_conditional: bool

    @property
    def name(self) -> str:
        """Return the first argument, or an empty text if that is not a plain string."""
        return found[1] if (found := _PLAIN_NAME.match(self.arguments)) else ""

    def uses(self, other: _Call) -> bool:
        return other.variable in re.findall(r"\w+", re.sub(r"'[^']*'", "", self.arguments))


def propose(sources: Sources) -> Suite | None:
    """Return a suite in which `build` makes every test program, so that no compiler is emulated."""
    if not sources.at_top("meson.build") or not sources.has_native_code:
        return None
    own = (path for path in sources.named("meson.build") if "subprojects" not in path.parts)
    text = "\n".join(_without_comments(sources.text(path)) for path in own)
    calls = _calls(text)
    has_tests = any(call.function == "test" for call in calls)
    setup = " ".join([f"meson setup {_FOLDER} --buildtype=release", *_test_options(sources)])
    needed = [call for call in calls if call.function == "dependency" and call.name]
    packages = {name for call in needed for name in native.PACKAGES.get(call.name.lower(), ())}
    unknown = [
        call.name
        for call in needed
        if call.name.lower() not in native.PACKAGES and not _MAY_BE_OPTIONAL.search(call.arguments)
    ]
    if "'nasm'" in text:
        packages.add("nasm")
    keys = native.build_keys([*_TOOLS, *packages], f"{setup}\nninja -C {_FOLDER} all meson-test-prereq")
    keys["run"] = ""
    if has_tests:
        # Meson's own limit of 30 seconds is too short under an emulator. The cell's `timeout` still holds.
        keys["run"] = f'meson test -C {_FOLDER} --no-rebuild --print-errorlogs --timeout-multiplier 0 "$@"'
        keys["junit"] = f"{_FOLDER}/meson-logs/testlog*.junit.xml"
    tested = _reached_by_tests(calls)
    programs = [call.name for call in tested if call.function == "executable"]
    return Suite(
        name="meson",
        found="Meson",
        keys=keys,
        notes=native.notes_on_unknown(unknown),
        build_text=text,
        libraries=_libraries(tested, text),
        programs=[f"{_FOLDER}/**/{name}" for name in programs] if all(programs) else [],
    )


def _without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)


def _calls(text: str) -> list[_Call]:
    """Return the calls as they are written. Nothing is run, so every conclusion is a guess."""
    calls, depth = [], 0
    for variable, function, arguments, keyword in _CALL.findall(text):
        depth += ("if" in (keyword, function)) - (keyword == "endif")
        calls.append(_Call(variable, function, arguments, is_conditional=depth > 0))
    return calls


def _test_options(sources: Sources) -> list[str]:
    files = sources.at_top("meson.options", "meson_options.txt")
    options = _calls("\n".join(_without_comments(sources.text(name)) for name in files[:1]))
    return [
        f"-D{option.name}={value}"
        for option in options
        for kind, value in _VALUES_THAT_ENABLE.items()
        if _TEST_OPTION.fullmatch(option.name) and re.search(rf"type\s*:\s*'{kind}'", option.arguments)
    ]


def _reached_by_tests(calls: list[_Call]) -> list[_Call]:
    reached = [call for call in calls if call.function == "test"]
    for user in reached:
        reached += [call for call in calls if user.uses(call) and call not in reached]
    # A program that is made inside the call of `test` has no statement of its own.
    inline = re.findall(r"\bexecutable\s*\(([^,)]*)", " ".join(call.arguments for call in reached))
    return [*reached, *(_Call("", "executable", name, is_conditional=False) for name in inline)]


def _libraries(tested: list[_Call], text: str) -> list[str]:
    """Return globs of the libraries that the tests link, and that every build makes."""
    suffixes = {**_LIBRARY_SUFFIXES, "library": ".a" if "default_library=static" in text else ".so"}
    return [
        f"{_FOLDER}/**/lib{call.name}{suffixes[call.function]}"
        for call in tested
        if call.function in suffixes and call.name and not call.is_conditional
    ]
