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
_PLAIN_VARIABLE = re.compile(r"^(\w+)[ \t]*[:?]?=[ \t]*([^$#\n]*?)[ \t]*$", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")
_LIBRARY = re.compile(r"([\w.-]+/)*lib[\w.-]+\.(a|so)")
_PROGRAM = re.compile(r"([\w.-]+/)*[\w-]+")


def propose(sources: Sources) -> Suite | None:
    makefiles = sources.at_top(*_MAKEFILES)
    if not makefiles or not sources.has_native_code:
        return None
    text = _joined_lines(sources, makefiles[0])
    rules = _rules(text)
    target = next((name for name in _TEST_TARGETS if name in rules), None)
    has_gtest = bool(re.search(r"-lgtest|pkg-config.*\bgtest", text))
    packages = ["g++", "make"]
    if has_gtest:
        packages += native.PACKAGES["gtest"]
    if "pkg-config" in text:
        packages.append("pkgconf")
    keys = native.build_keys(packages, _build(makefiles[0], _needs(target, rules) if target else []))
    if target and has_gtest:
        keys |= {"run": f"{native.GTEST_OUTPUT} make {target}", "junit": native.GTEST_REPORTS}
    else:
        keys["run"] = f"make {target}" if target else ""
    made = _made_for(target, text, sources) if target else []
    return Suite(
        name="tests",
        found="Make, googletest" if has_gtest else "Make",
        keys=keys,
        build_text=text,
        libraries=[name for name in made if _LIBRARY.fullmatch(name)],
        programs=[name for name in made if _PROGRAM.fullmatch(name)],
    )


def obstacle(sources: Sources) -> str | None:
    """Return a sentence that says why a Makefile of the project gives no command to test with."""
    if makefiles := sources.at_top(*_MAKEFILES):
        if not sources.has_native_code:
            return f"{makefiles[0]} is not used, because the project has no C, C++ or assembly of its own."
        if _rules(_joined_lines(sources, makefiles[0])).keys().isdisjoint(_TEST_TARGETS):
            return (
                f"{makefiles[0]} gives no test command, because it has no target named check, test or tests. "
                "init does not read the files that it includes."
            )
    elif templates := sources.at_top("Makefile.in", "Makefile.am"):
        return (
            f"{templates[0]} is not used, because configure must turn it into a Makefile. "
            "Run configure and make in the suite's `build`."
        )
    elif sources.has_native_code and (below := sources.named(*_MAKEFILES)):
        nearest = min(below, key=lambda path: len(path.parts))
        return (
            f"{nearest} is not used, because it is not beside the matrix file. "
            f"Run init in {nearest.parent}/, or call make with -C in the suite's `build` and `run`."
        )
    return None


def _joined_lines(sources: Sources, makefile: str) -> str:
    return sources.text(makefile).replace("\\\n", " ")


def _made_for(target: str, text: str, sources: Sources) -> list[str]:
    """Return the files that Make builds for a target. Only variables with a plain value are expanded."""
    variables = dict(_PLAIN_VARIABLE.findall(text))
    rules = _rules(_REFERENCE.sub(lambda found: variables.get(found[1], found[0]), text))
    reached = _needs(target, rules)
    for name in reached:
        reached += [need for need in dict.fromkeys(rules.get(name, ())) if need not in reached]
    # Make builds a program from a source of the same name without any rule.
    implicit = {str(path.with_suffix("")) for path in sources.named("*.c", "*.cc", "*.cpp")}
    return [
        name
        for name in reached
        if (rules.get(name) or name in implicit) and name not in rules.get(".PHONY", ())
    ]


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
