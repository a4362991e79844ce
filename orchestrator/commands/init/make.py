"""Propose a suite for a project that is built with Make."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Mapping

from orchestrator.axes.starting import Suite
from orchestrator.commands.init import native
from orchestrator.commands.init.sources import Sources

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_TEST_TARGETS = ("check", "test", "tests")
_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?![:=])([^;#\n]*)", re.MULTILINE)
_WORD = re.compile(r"(?:\$[({](?:[^(){}]|[({][^(){}]*[)}])*[)}]|[^\s|])+")
#: With this variable set, each googletest program writes a report of its own.
_GTEST_OUTPUT = 'GTEST_OUTPUT="xml:$PWD/matrix-reports/"'


def propose(sources: Sources) -> Suite | None:
    makefiles = sources.at_top(*_MAKEFILES)
    if not makefiles or not sources.has_native_code:
        return None
    text = native.text_of(sources, makefiles[:1]).replace("\\\n", " ")
    rules = _rules(text)
    target = next((name for name in _TEST_TARGETS if name in rules), None)
    build = _build(makefiles[0], _needs(target, rules) if target else [])
    keys = native.build_keys(["make"], text, native.DEBUG_COMPILERS + build)
    if not target:
        return Suite(
            name="tests", found="Make, with no target check, test or tests", keys={**keys, "run": ""}
        )
    if re.search(r"-lgtest|pkg-config.*\bgtest", text):
        keys |= {"run": f"{_GTEST_OUTPUT} make {target}", "junit": "matrix-reports/*.xml"}
        return Suite(name="tests", found="Make, googletest", keys=keys)
    return Suite(name="tests", found="Make", keys={**keys, "run": f"make {target}"})


def _rules(text: str) -> dict[str, list[str]]:
    """Return the prerequisites of each target, as they are written."""
    rules: dict[str, list[str]] = defaultdict(list)
    for targets, rest in _RULE.findall(text):
        words = _WORD.findall(rest)
        # `test: CFLAGS += -g` sets a variable.
        if not any("=" in word.partition("$")[0] for word in words):
            for target in targets.split():
                rules[target] += words
    return dict(rules)


def _needs(target: str, rules: Mapping[str, list[str]]) -> list[str]:
    """Return the files that a target needs.

    A phony prerequisite may run tests, so its own needs are taken in its place.
    """
    phony = {*rules.get(".PHONY", ()), *_TEST_TARGETS} & rules.keys()
    reached = [target]
    for name in reached:
        if name in phony:
            reached += [need for need in dict.fromkeys(rules[name]) if need not in reached]
    return [name for name in reached if name not in phony]


def _build(makefile: str, needs: list[str]) -> str:
    """Return the command that makes what the tests need, so that no compiler runs under the emulator."""
    if not any("$" in need for need in needs):
        return " ".join([f"make {native.JOBS}", *map(shlex.quote, needs)])
    # Only Make can expand its variables, so it is given an extra rule that depends on those files.
    rule = f"matrix-build: {' '.join(needs)}"
    return f"printf '%s\\n' {shlex.quote(rule)} | make {native.JOBS} -f {makefile} -f - matrix-build"
