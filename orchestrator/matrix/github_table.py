"""Read the `[github]` table, which says when the workflow runs, on what, and after which steps."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from orchestrator.errors import UsageError, suggest
from orchestrator.matrix.lines import KeyPath
from orchestrator.matrix.selectors import Vocabulary
from orchestrator.matrix.source import Source
from orchestrator.model import Cell
from orchestrator.support import values

Labels = tuple[str, ...]
Scalar = str | int | bool
Step = Mapping[str, Scalar | Mapping[str, Scalar]]

INSTALL_HINT = 'under [github], write a command such as install = "pip install git+https://HOST/PATH@COMMIT"'
_HOSTED = ("ubuntu-latest",)
_EVERY_CELL = "*"
#: These triggers need no settings, and they run a branch's code with only that branch's permissions.
TRIGGERS = ("push", "pull_request", "merge_group", "release", "workflow_dispatch", "workflow_call")
_OWN_FILTERS = (
    'for filters and other events, write on = "workflow_call", and call this workflow from one of your own'
)
#: These may hold what a fork should not read, so the workflow caches them only when asked to.
PRIVATE = ("base", "setup", "keep")
STEP_TEXTS = ("name", "id", "uses", "run", "shell", "working-directory")
STEP_TABLES = ("with", "env")
STEP_KEYS = (*STEP_TEXTS, *STEP_TABLES, "if", "continue-on-error", "timeout-minutes")
EXPRESSION = re.compile(r"\$\{\{.+\}\}")
#: The versions on which proofmatrix runs, as `setup-python` takes them.
PYTHON_VERSION = re.compile(r"3\.(?:x|1[1-9]|[2-9][0-9])(?:\.(?:x|[0-9]+))?")
_REQUIREMENT = re.compile(r"git\+|https?://|proofmatrix\s*($|[=<>~@\[])|\./?$|\S+\.whl$")


@dataclass(frozen=True, kw_only=True)
class GitHubRules:
    on: tuple[str, ...]
    #: Where pull requests start the workflow too, a push does so only on these branches, or on a tag.
    branches: tuple[str, ...]
    #: The inputs of the checkout step.
    checkout: Mapping[str, Scalar]
    #: The version for `setup-python`. It is None where the jobs use the runner's own Python.
    python: str | None
    #: The shell command that installs proofmatrix.
    install: str | None
    steps: tuple[Step, ...]
    #: The entries of `PRIVATE` that the user lets into GitHub's cache.
    cache_private: tuple[str, ...]
    #: This runner gets the plan and gate jobs, and the cells that `runners` does not list.
    default_runner: Labels
    runners: Mapping[Cell, Labels]

    def runner(self, cell: Cell) -> Labels:
        return self.runners.get(cell, self.default_runner)


def read_github(source: Source, vocabulary: Vocabulary, cells: Sequence[Cell]) -> GitHubRules:
    keys = ("on", "branches", "runs_on", "checkout", "python", "install", "steps", "cache_private")
    table = source.table(("github",), keys)
    with source.at(("github", "cache_private")):
        cache_private = _private(table.get("cache_private", []))
    with source.at(("github", "on")):
        on = _triggers(table.get("on", ["push", "pull_request"]))
    with source.at(("github", "branches")):
        branches = _branches(table.get("branches", ["main", "master"]))
    with source.at(("github", "install")):
        install = _install(table["install"]) if "install" in table else None
    default, runners = _runners(source, table.get("runs_on", {}), vocabulary, cells)
    with source.at(("github", "python")):
        python = _python(table.get("python", "3.13"))
    return GitHubRules(
        on=on,
        branches=branches,
        checkout=_checkout(source),
        python=python,
        install=install,
        steps=_steps(source, table.get("steps", [])),
        cache_private=cache_private,
        default_runner=default,
        runners=runners,
    )


def _branches(value: object) -> tuple[str, ...]:
    if not (names := values.texts(value)):
        raise UsageError("expected one or more branches", 'to run on no push, write on = "pull_request"')
    return tuple(names)


def _private(value: object) -> tuple[str, ...]:
    names = values.texts(value)
    for name in names:
        if name not in PRIVATE:
            cause = f"{name!r} is not something that the workflow leaves out of its cache"
            raise values.ItemError(name, cause, suggest(name, PRIVATE))
    return tuple(names)


def _python(value: object) -> str | None:
    if value is False:
        return None
    hint = 'write a version in quotes, such as "3.13", or false to use the runner\'s own Python'
    if not isinstance(value, str):
        raise values.wrong_type(value, "a string or false", hint)
    if not PYTHON_VERSION.fullmatch(value):
        raise UsageError(f"proofmatrix needs Python 3.11 or newer, and {value!r} is no such version", hint)
    return value


def _checkout(source: Source) -> dict[str, Scalar]:
    path = ("github", "checkout")
    parsers: dict[str, Callable[[object], Scalar]] = {
        "lfs": values.flag,
        "submodules": _submodules,
        "token": _token,
    }
    inputs: dict[str, Scalar] = {"submodules": "recursive"}
    for key, value in source.table(path, parsers).items():
        with source.at((*path, key)):
            inputs[key] = parsers[key](value)
    return inputs


def _submodules(value: object) -> Scalar:
    if isinstance(value, bool):
        return value
    if value != "recursive":
        raise values.wrong_type(
            value,
            'true, false or "recursive"',
            'write "recursive" for all submodules, true to leave out nested ones, or false for none',
        )
    return "recursive"


def _token(value: object) -> str:
    # The message does not quote the value, which may be the token itself.
    if not isinstance(value, str) or not EXPRESSION.fullmatch(value):
        hint = 'store it as a secret of the repository, and write token = "${{ secrets.NAME }}"'
        raise UsageError("a token must not be written into a file that you commit", hint)
    return value


def _triggers(value: object) -> tuple[str, ...]:
    if isinstance(value, dict) or value == []:
        raise UsageError("expected the names of one or more triggers", _OWN_FILTERS)
    names = values.texts(value)
    for name in names:
        if name not in TRIGGERS:
            hint = f"choose from {', '.join(TRIGGERS)}; {_OWN_FILTERS}"
            raise values.ItemError(
                name,
                f"{name!r} is not a trigger that the generated workflow supports",
                suggest(name, TRIGGERS, hint),
            )
    return tuple(dict.fromkeys(names))


def _install(value: object) -> str:
    command = values.text(value).strip()
    if _REQUIREMENT.match(command):
        raise UsageError(
            f"{command!r} names a package, and is not a command that installs it",
            f"write install = \"pip install '{command}'\"",
        )
    return command


def _runners(
    source: Source, written: object, vocabulary: Vocabulary, cells: Sequence[Cell]
) -> tuple[Labels, dict[Cell, Labels]]:
    path = ("github", "runs_on")
    if not isinstance(written, dict):
        with source.at(path):
            return _labels(written), {}
    default: Labels = _HOSTED
    runners: dict[Cell, Labels] = {}
    for selector, value in written.items():
        with source.at((*path, selector)):
            if selector == _EVERY_CELL:
                default = _labels(value)
            else:
                runners |= dict.fromkeys(vocabulary.select(selector, cells), _labels(value))
    return default, runners


def _labels(value: object) -> Labels:
    labels = tuple(dict.fromkeys(label.strip() for label in values.texts(value)))
    if not labels:
        raise UsageError("a runner needs a label", 'write "ubuntu-latest" or ["self-hosted", "gpu"]')
    for label in labels:
        if "${{" in label or not label.isprintable():
            raise values.ItemError(label, f"{label!r} is not a runner label", "write the label as plain text")
    return labels


def _steps(source: Source, written: object) -> tuple[Step, ...]:
    path = ("github", "steps")
    if not isinstance(written, list):
        return (_step(source, path, written),)
    return tuple(_step(source, (*path, index), step) for index, step in enumerate(written))


def _step(source: Source, path: KeyPath, written: object) -> Step:
    if isinstance(written, str):
        with source.at(path):
            return {"run": values.text(written)}
    table = source.table(path, STEP_KEYS)
    if ("uses" in table) == ("run" in table):
        raise source.error(path, "a step needs either uses or run", 'write { uses = "OWNER/ACTION@COMMIT" }')
    step: dict[str, Scalar | Mapping[str, Scalar]] = {}
    for key, value in table.items():
        with source.at((*path, key)):
            if key not in STEP_TABLES:
                step[key] = values.text(value) if key in STEP_TEXTS else _scalar(value)
            elif entries := values.table(value):
                step[key] = {name: _scalar(item) for name, item in entries.items()}
    return step


def _scalar(value: object) -> Scalar:
    if not isinstance(value, str | int):
        raise values.wrong_type(value, "a string", "put it in quotes: as a number, 1.10 would become 1.1")
    return value
