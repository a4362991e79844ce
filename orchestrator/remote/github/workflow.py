"""Write the workflow file of GitHub Actions, or compare it with what it should be."""

from __future__ import annotations

import difflib
import json
import os
import re
from pathlib import Path

import jinja2

from orchestrator.errors import BrokenError, UsageError
from orchestrator.matrix import Matrix
from orchestrator.matrix.github_table import INSTALL_HINT, GitHubRules, Step
from orchestrator.remote.github.actions import repository_of
from orchestrator.remote.github.attempts import CELLS_STEP
from orchestrator.support.cache import content_key
from orchestrator.support.files import replace_file
from orchestrator.support.text import text_of

_TEMPLATE = Path(__file__).with_name("workflow.yml.jinja")
_FIRST_WORDS = "# Written by `proofmatrix github workflow"
#: JSON allows these characters in a string, but YAML refuses them or reads them as line breaks.
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
#: Every YAML reader takes these keys as text, so they need no quotes.
_PLAIN_KEY = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][\w-]*", re.IGNORECASE | re.ASCII)


class Workflow:
    def __init__(self, matrix: Matrix, flags: str) -> None:
        """Find the workflow's path. `flags` are the options that the workflow passes to `github matrix`."""
        self._matrix, self._flags = matrix, flags
        top = repository_of(matrix)
        self._file = matrix.path.relative_to(top).as_posix()
        self._name = _name(self._file)
        self.path = top / ".github" / "workflows" / f"{self._name}.yml"

    def text(self) -> str:
        rules = self._matrix.github
        if not rules.install:
            cause = f"{os.path.relpath(self._matrix.path)}: the workflow needs a way to install proofmatrix"
            raise UsageError(cause, INSTALL_HINT)
        if "${{" in self._file or not self._file.isprintable():
            raise UsageError(
                f"a workflow cannot name the path {self._file!r}", "rename the file or its folder"
            )
        # GitHub uses Jinja's usual braces, so the template has other delimiters. The `yaml` filter escapes
        # values.
        environment = jinja2.Environment(
            "<%",
            "%>",
            "<=",
            "=>",
            trim_blocks=True,
            keep_trailing_newline=True,
            undefined=jinja2.StrictUndefined,
        )
        environment.filters |= {"yaml": _as_yaml, "step": _step}
        return environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
            name=self._name,
            file=self._file,
            flags=f" {self._flags}".rstrip(),
            rules=rules,
            triggers=_triggers(rules),
            cells_step=CELLS_STEP,
            keeps_folders=any(cell.settings.keep for cell in self._matrix.cells),
            artifact=f"job-{content_key(self._file)[:6]}",
        )

    def write(self) -> None:
        text, present = self.text(), self._present()
        if present and not present.startswith(_FIRST_WORDS):
            cause = f"{os.path.relpath(self.path)} was not written by proofmatrix, so it is left alone"
            raise UsageError(cause, "rename that file, and run this command again")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self.path, text)
        except OSError as error:
            raise BrokenError(
                f"cannot write {self.path}: {error.strerror}", "make it and its folder writable"
            ) from None

    def difference(self) -> list[str]:
        """Return a diff from the file to what it should be, which is empty if the file is up to date."""
        present, wanted = self._present().split("\n"), self.text().split("\n")
        return list(difflib.unified_diff(present, wanted, "committed", "wanted", n=1, lineterm=""))

    def _present(self) -> str:
        try:
            return text_of(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError as error:
            raise UsageError(
                f"cannot read {self.path}: {error.strerror}", "make it a readable file, or remove it"
            ) from None


def _triggers(rules: GitHubRules) -> object:
    """Return the value of `on`. A push to a pull request is both events, and should run once."""
    if not {"push", "pull_request"} <= set(rules.on):
        return rules.on
    return {**dict.fromkeys(rules.on), "push": {"branches": rules.branches, "tags": ["**"]}}


def _name(file: str) -> str:
    """Return the workflow's name, which differs for each matrix of a repository."""
    rest = re.sub(r"(^|/)matrix\.toml$|\.toml$", "", file)
    return "-".join(["proofmatrix", *re.findall(r"[A-Za-z0-9_]+", rest)])


def _as_yaml(value: object) -> str:
    """Write a value as JSON, which is valid YAML, and whose quotes keep `1.10`, `no` and `a: b` as text."""
    return _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _step(step: Step) -> str:
    lines = []
    for key, value in step.items():
        if isinstance(value, str | int):
            lines.append(f"{key}: {_as_yaml(value)}")
        else:
            lines.append(f"{key}:")
            lines += (
                f"  {k if _PLAIN_KEY.fullmatch(k) else _as_yaml(k)}: {_as_yaml(v)}" for k, v in value.items()
            )
    return "- " + "\n        ".join(lines)
