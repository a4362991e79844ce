"""Find the inputs that describe a build, as opposed to the sources that it reads.

When one of them changes, a target may have been renamed or dropped, and its old output would stay behind.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase, translate

_NAMES = """
    Makefile makefile GNUmakefile Makefile.* makefile.* Make.* *.mk *.mak *.make Kbuild Kconfig
    CMakeLists.txt *.cmake *.cmake.in CMakePresets.json CMakeUserPresets.json
    meson.build meson.options meson_options.txt *.wrap *.ninja
    configure configure.ac configure.in *.am *.m4
    BUILD BUILD.bazel WORKSPACE WORKSPACE.bazel MODULE.bazel *.bzl .bazelrc *.gn *.gni
    SConstruct SConscript wscript xmake.lua premake*.lua build.zig justfile Justfile conanfile.* vcpkg.json
    Cargo.toml build.rs go.mod go.work package.json binding.gyp pom.xml *.gradle *.gradle.kts
    setup.py setup.cfg pyproject.toml requirements*.txt
"""
_KNOWN_NAME = re.compile("|".join(map(translate, _NAMES.split())))
_SCRIPT_NAME = re.compile(r"[\w.+*?-]+\.(?:sh|bash|py|pl|rb|[cm]?js|lua|tcl|awk)\b")
_NOT_SHELL = (".py", ".pl", ".rb", ".js", ".cjs", ".mjs", ".lua", ".tcl", ".awk")
_MOST_BYTES = 1 << 20

_COMMAND_START = re.compile(r"[;&|(){}`\n]|(?<=sh)\s+-\w*c\s")
_LEADING_WORD = re.compile(
    r"if|then|elif|else|while|until|do|!|exec|env|time|nice|timeout|uv|run|\w+=.*|-.*|\d+"
)
_INTERPRETER = re.compile(r"(?:ba|da|z|k)?sh|\.|source|python[\d.]*|perl|ruby|node|lua|tclsh")
#: Options whose value describes the build, as in `make -f rules` and `meson --cross-file arm.ini`.
_FILE_OPTION = re.compile(
    r"(?:(?:make|ninja|awk)\b[^;&|\n]*?\s-[fP]|--(?:file|makefile|cross-file|native-file|toolchain))"
    r"[= ]+([^\s;&|)]+)"
)
_INCLUDE = re.compile(r"^[ \t]*(?:[-s]?include|subninja)[ \t(]+(.*)", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+([\w., \t]+)", re.MULTILINE)


def build_files(command: str, paths: Iterable[str], read: Callable[[str], bytes]) -> set[str]:
    """Return the build systems' own files, what those include, and the scripts that `command` runs.

    Files are matched by their base name alone, since a command may change its folder.
    """
    by_name = defaultdict(list)
    for path in paths:
        by_name[posixpath.basename(path)].append(path)

    def reach(names: Iterable[str], follow: Callable[[str, str], Iterable[str]]) -> set[str]:
        waiting, seen = set(names), set()
        while waiting:
            seen.add(wanted := waiting.pop())
            for name in [n for n in by_name if fnmatchcase(n, wanted)] if "*" in wanted else [wanted]:
                for path in by_name.get(name, ()):
                    seen.add(name)
                    waiting |= set(follow(name, read(path)[:_MOST_BYTES].decode(errors="replace"))) - seen
        return seen & by_name.keys()

    scripts = reach(_run_by_shell(command), _run_by)
    named = reach([*filter(_KNOWN_NAME.match, by_name), *scripts], _included_by)
    return {path for name in named for path in by_name[name]}


def _run_by(name: str, text: str) -> Iterable[str]:
    first_line = text.partition("\n")[0]
    if "\0" in text:
        return ()
    if name.endswith(_NOT_SHELL) or (first_line.startswith("#!") and not re.search(r"sh\b", first_line)):
        modules = re.findall(r"\w+", " ".join(_IMPORT.findall(text)))
        return [*_SCRIPT_NAME.findall(text), *(f"{module}.py" for module in modules)]
    return () if _KNOWN_NAME.match(name) else _run_by_shell(text)


def _run_by_shell(text: str) -> Iterator[str]:
    """Yield the base names of the programs and scripts that shell text starts."""
    text = re.sub(r"\$\{(\w+)[^}]*\}", r"$\1", text.replace("\\\n", " "))
    text = re.sub(r"[\"']|\$\((?:dirname|pwd)[^()]*\)", "", text)
    yield from map(posixpath.basename, _FILE_OPTION.findall(text))
    for command in _COMMAND_START.split(text):
        words = [posixpath.basename(word) for word in command.split() if not _LEADING_WORD.fullmatch(word)]
        started = words[:2] if _starts_interpreter(words) else words[:1]
        yield from (f"{module}.py" for module in re.findall(r"\s-m +(?:\w+\.)*(\w+)", command))
        # A variable that the text itself sets, as in `for script in steps/*.sh`, may stand for any script.
        if started and started[-1][:1] == "$" and re.search(rf"\b{re.escape(started[-1][1:])}(=| in )", text):
            yield from _SCRIPT_NAME.findall(text)
        # The `*)` or `*.c)` of a `case` looks like a command, and would make a script of every source.
        yield from (word for word in started if "*" not in word or _SCRIPT_NAME.fullmatch(word))


def _starts_interpreter(words: Sequence[str]) -> bool:
    """Return whether the first word is an interpreter.

    A variable may be `$PYTHON` or `$CC`, and only the word after it tells which.
    """
    if len(words) < 2:
        return False
    return bool(_SCRIPT_NAME.fullmatch(words[1]) if words[0][:1] == "$" else _INTERPRETER.fullmatch(words[0]))


def _included_by(name: str, text: str) -> Iterator[str]:
    for line in _INCLUDE.findall(text):
        yield from map(posixpath.basename, re.findall(r"[^\s()\"]+", line))
