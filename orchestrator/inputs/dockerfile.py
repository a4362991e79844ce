"""Read which images a user's Dockerfile starts from, and which of the project's files it copies.

The build is sent only the files that are found here. So a file that this reading misses makes the build
fail, and cannot get into an image without being among the inputs.
"""

from __future__ import annotations

import glob
import io
import json
import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from orchestrator.inputs.files import unreadable
from orchestrator.support.globs import matcher
from orchestrator.support.text import text_of

_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?([-+])([^}]*))?\}")
_NOT_A_FILE = re.compile(r"\w+://|git@|<<")


@dataclass(frozen=True, kw_only=True)
class Instructions:
    #: The Dockerfile's text, which is empty if the file does not exist.
    text: str
    #: The images that `FROM` and `COPY --from` name, without the Dockerfile's own stages.
    parents: tuple[str, ...]
    #: These globs match the Dockerfile itself, and the files that its `COPY` and `ADD` lines name.
    globs: tuple[str, ...]
    #: This function says whether `.dockerignore` keeps a path out of the build.
    leaves_out: Callable[[str], bool]


def read_dockerfile(root: Path, path: str) -> Instructions:
    text = _text(root / path)
    parents, sources, stages = [], [], {"scratch"}
    for name, flags, words in _instructions(text):
        images = words[:1] if name == "FROM" else [f[7:] for f in flags if f.startswith("--from=")]
        parents += [image for image in images if image.lower() not in stages and not image.isdigit()]
        if name == "FROM":
            stages.update(stage.lower() for stage in words[2:])
        elif not images:
            sources += [_below_root(word) for word in words[:-1] if not _NOT_A_FILE.match(word)]
    is_ignored = matcher(_ignored_globs(root, path))
    return Instructions(
        text=text,
        parents=tuple(dict.fromkeys(filter(None, parents))),
        globs=tuple(f"./{found}" for found in (glob.escape(path), *sources, *_link_targets(root, sources))),
        leaves_out=lambda file: file != path and is_ignored(file),
    )


def _instructions(text: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield the name, the flags and the other words of each `FROM`, `COPY` and `ADD`."""
    # It is imported only now, since most commands never meet a Dockerfile.
    from dockerfile_parse import DockerfileParser
    from dockerfile_parse.util import extract_key_values

    before_stages: dict[str, str] = {}
    variables = before_stages
    for instruction in DockerfileParser(fileobj=io.BytesIO(text.encode())).structure:
        name, value = instruction["instruction"], instruction["value"].strip()
        # A line that cannot be read is left for the container engine, which names the fault.
        with suppress(ValueError):
            if name in ("ARG", "ENV") and value:
                pairs = extract_key_values(False, {}, {}, value)
                variables |= {key: _expanded(given, variables) for key, given in pairs if given}
            elif name in ("FROM", "COPY", "ADD"):
                if name == "FROM":
                    variables = dict(before_stages)
                flags, words = ([_expanded(word, variables) for word in part] for part in _words(value))
                yield name, flags, words


def _words(value: str) -> tuple[list[str], list[str]]:
    flags = list(takewhile(lambda word: word.startswith("--"), value.split()))
    rest = "".join(value.split(maxsplit=len(flags))[len(flags) :])
    if rest.startswith("["):
        # What is not JSON may still be a glob, such as `[a-z]*.txt`.
        with suppress(json.JSONDecodeError):
            return flags, list(map(str, json.loads(rest)))
    return flags, shlex.split(rest)


def _expanded(word: str, variables: Mapping[str, str]) -> str:
    def value_of(found: re.Match[str]) -> str:
        value = variables.get(found[1] or found[2], "")
        return (value and found[4]) if found[3] == "+" else value or found[4] or ""

    return _VARIABLE.sub(value_of, word)


def _below_root(path: str) -> str:
    return posixpath.normpath(f"/{path}").lstrip("/")


def _link_targets(root: Path, sources: list[str]) -> Iterator[str]:
    """Yield the targets of the links that lines name.

    Docker follows such a link, so its target is copied too.
    """
    real_root = root.resolve()
    for link in filter(os.path.islink, (root / source for source in sources)):
        if real_root in (target := Path(os.path.realpath(link))).parents:
            yield glob.escape(target.relative_to(real_root).as_posix())


def _ignored_globs(root: Path, path: str) -> list[str]:
    """Return the lines of `.dockerignore` as globs. They follow the same rules as our own."""
    lines = (_text(root / f"{path}.dockerignore") or _text(root / ".dockerignore")).splitlines()
    rules = (line.strip() for line in lines if line.strip() and not line.startswith("#"))
    paths = (("!" * rule.startswith("!"), _below_root(rule.removeprefix("!").strip())) for rule in rules)
    return [sign + path for sign, path in paths if path]


def _text(path: Path) -> str:
    try:
        return text_of(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""
    except OSError as error:
        raise unreadable(path, error) from error
