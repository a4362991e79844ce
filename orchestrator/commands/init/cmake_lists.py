"""Read the commands in a project's CMake files, and find the libraries and test programs that they make."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import PurePosixPath

from orchestrator.commands.init.sources import Sources

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|#\[(=*)\[.*?]\2]|#[^\n]*', re.DOTALL)
_COMMAND = re.compile(r'^[ \t]*(\w+)[ \t]*\(((?:"(?:\\.|[^"\\])*"|[^")])*)\)', re.MULTILINE)
_WORD = re.compile(r'"((?:\\.|[^"\\])*)"|(\S+)')
_PLAIN_NAME = re.compile(r"[\w.+-]+")
CTEST_COMMANDS = ("add_test", "gtest_discover_tests", "gtest_add_tests", "catch_discover_tests")
_MAKE_NO_FILE = {"ALIAS", "IMPORTED", "INTERFACE", "OBJECT"}


class Lists:
    """This holds the commands of all CMake files. They are not run, so every conclusion is a guess."""

    def __init__(self, sources: Sources) -> None:
        self.calls: dict[str, list[tuple[PurePosixPath, list[str]]]] = defaultdict(list)
        self.text = ""
        self.folders = {path.parent for path in sources.named("CMakeLists.txt")}
        self._unconditional_libraries: list[list[str]] = []
        for path in sources.named("CMakeLists.txt", "*.cmake"):
            text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", sources.text(path))
            self.text += text
            self._read(path.parent, text)

    def _read(self, folder: PurePosixPath, text: str) -> None:
        depth = 0
        for name, inside in _COMMAND.findall(text):
            command, words = name.lower(), [quoted or bare for quoted, bare in _WORD.findall(inside)] or [""]
            self.calls[command].append((folder, words))
            depth += (command == "if") - (command == "endif")
            if command == "add_library" and not depth:
                self._unconditional_libraries.append(words)

    def arguments(self, command: str) -> list[list[str]]:
        return [words for _, words in self.calls[command]]

    def mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.IGNORECASE))

    def expanded(self, word: str) -> str:
        project = next(iter(self.arguments("project")), ["$"])[0]
        return word.replace("${PROJECT_NAME}", project)

    def is_named_after_project(self, variable: str) -> bool:
        """Return whether a variable starts like the project's name, as BLAKE3_TESTING does in libblake3."""
        names = (words[0] for folder, words in self.calls["project"] if not folder.parts)
        project = re.sub(r"[\W_]", "", next(names, "")).upper()
        return (start := variable.upper().partition("_")[0]) != "" and start in project

    def own_conditions(self) -> list[str]:
        """Return the words that `if` tests, leaving out the folders that are projects with another name."""
        others = {
            folder
            for folder, words in self.calls["project"]
            if folder.parts and not self.is_named_after_project(words[0].replace("-", "_"))
        }
        own = (words for folder, words in self.calls["if"] if others.isdisjoint((folder, *folder.parents)))
        return [name for words in own for name in re.findall(r"\w+", " ".join(words))]

    def test_programs(self) -> list[str]:
        """Return the targets that ctest runs, or that have `test` in their names."""
        registered = {word for name in CTEST_COMMANDS for words in self.arguments(name) for word in words}
        targets = (words[0] for words in self.arguments("add_executable"))
        return [target for target in targets if target in registered or "test" in target.lower()]

    def tested_libraries(self) -> list[str]:
        """Return globs of the names of the libraries that the tests link, and that every build makes."""
        reached = self.test_programs()
        for target in reached:
            linked = [
                word
                for words in self.arguments("target_link_libraries")
                if words[0] == target
                for word in words
            ]
            linked += [words[-1] for words in self.arguments("add_library") if words[:2] == [target, "ALIAS"]]
            reached += [word for word in dict.fromkeys(linked) if word not in reached]
        made = (words for words in self._unconditional_libraries if _MAKE_NO_FILE.isdisjoint(words[1:3]))
        names = ((self.file_name(words[0]), self._suffix(words)) for words in made if words[0] in reached)
        return [f"lib{name}{suffix}" for name, suffix in names if name]

    def file_name(self, target: str) -> str:
        """Return the stem of a target's file. It is empty if it depends on a variable."""
        name = target
        for words in self.arguments("set_target_properties"):
            if target in words and "OUTPUT_NAME" in words[:-1]:
                name = words[words.index("OUTPUT_NAME") + 1]
        return self.expanded(name) if _PLAIN_NAME.fullmatch(self.expanded(name)) else ""

    def _suffix(self, words: list[str]) -> str:
        kind = "".join(words[1:2])
        if kind in ("SHARED", "MODULE"):
            return ".so"
        may_be_shared = kind != "STATIC" and ("$" in kind or self.mentions("BUILD_SHARED_LIBS"))
        return ".[as]*" if may_be_shared else ".a"
