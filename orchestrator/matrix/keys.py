"""Define the keys of a suite, and how each one is parsed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from orchestrator.axes import BUILT_IN
from orchestrator.errors import UsageError
from orchestrator.matrix import witnesses
from orchestrator.model import Axis, Key
from orchestrator.support import globs, values
from orchestrator.support.values import ItemError

_IMAGE = re.compile(r"(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?(?:@\w+:[0-9a-f]+)?")
_PACKAGE = re.compile(r"[a-z0-9](?:[A-Za-z0-9+.:=~/*_-]|\{arch\})*")


@values.takes(values.matching(_IMAGE))
def _image(value: object) -> str:
    name = values.text(value)
    if not _IMAGE.fullmatch(name):
        raise UsageError(
            f"{name!r} is not an image name", "write it as docker does, in lower case: debian:trixie-slim"
        )
    return name


@values.takes(values.text.schema)
def _dockerfile(value: object) -> str:
    path = PurePosixPath(values.text(value))
    if path.is_absolute() or ".." in path.parts:
        hint = "give a path below the folder of matrix.toml, with no leading / and no .."
        raise UsageError(f"{value!r} is outside the project", hint)
    return str(path)


@values.takes(values.globs.schema)
def _reports(value: object) -> tuple[str, ...]:
    found = values.globs(value)
    if found and all(glob.startswith("!") for glob in found):
        raise UsageError(
            "these globs only exclude, so no report can match", 'name the reports first: "*.xml"'
        )
    return found


@values.takes(values.globs.schema)
def _folders(value: object) -> tuple[str, ...]:
    found = values.globs(value)
    for folder in found:
        if not globs.parts(folder) or folder.startswith("!") or set(folder) & set("*?[$~"):
            hint = 'name a folder below the workspace, with no glob or variable: ".ccache" (HOME is ".home")'
            raise ItemError(folder, f"{folder!r} is not the plain name of a folder in the workspace", hint)
    return tuple("/".join(globs.parts(folder)) for folder in found)


@values.takes(values.one_or_many(values.matching(_PACKAGE)))
def _packages(value: object) -> tuple[str, ...]:
    packages = values.texts(value)
    for package in packages:
        if not _PACKAGE.fullmatch(package):
            raise ItemError(
                package,
                f"{package!r} is not a package name",
                'put each package in a string of its own: ["gcc", "make"]',
            )
    return packages


@values.takes({"type": "object", "additionalProperties": values.text.schema})
def _expected_failures(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise values.wrong_type(value, "a table", 'write xfail = { "GLOB" = "why it fails" }')
    for glob, reason in value.items():
        if not isinstance(reason, str) or not reason.strip():
            hint = 'write "GLOB" = "why it fails", with the glob in quotes'
            raise ItemError(glob, f"{glob!r} needs a reason, found {values.describe(reason)}", hint)
    return value


_SHAPE = (
    Key(name="over", parse=values.texts, doc="The axes to cross."),
    Key(name="only", parse=values.texts, doc="Selectors of the cells to keep."),
    Key(name="exclude", parse=values.texts, doc="Selectors of the cells to leave out."),
    Key(name="when", parse=values.table, doc="Selector -> keys for the cells that it matches."),
)
#: These keys decide which cells exist, so they cannot stand under `when`.
SHAPE_KEYS: Mapping[str, Key] = {key.name: key for key in _SHAPE}

_COMMON = (
    Key(name="image", parse=_image, doc="The base image."),
    Key(name="dockerfile", parse=_dockerfile, doc="A Dockerfile that makes the base, in place of image."),
    Key(name="apt", parse=_packages, doc="Debian packages to add to the image."),
    Key(name="setup", parse=values.text, doc="A root command, cached as an image layer."),
    Key(name="inputs", parse=values.globs, doc="Globs that make the workspace; !glob excludes."),
    Key(name="build", parse=values.text, doc="A native shell command, with network."),
    Key(name="build_env", parse=values.variables, doc="The variables of build."),
    Key(name="build_per", parse=values.texts, doc="The axes that build depends on and sees."),
    Key(name="keep", parse=_folders, doc="Folders of the workspace that survive a clean build."),
    Key(name="run", parse=values.text, doc="The shell command that tests, under the axis's tool."),
    Key(name="env", parse=values.variables, doc="The variables of run."),
    Key(name="network", parse=values.flag, doc="Whether run has network."),
    Key(name="pass_env", parse=values.variable_names, doc="Host variables to let through."),
    Key(name="junit", parse=_reports, doc="Globs of the reports that run must write."),
    Key(name="min_cases", parse=values.whole_number(1), doc="How many cases must pass."),
    Key(name="artifacts", parse=values.globs, doc="Globs of files to keep with the results."),
    Key(name="witness", parse=witnesses.parse, doc="What must have been exercised."),
    Key(name="xfail", parse=_expected_failures, doc="Test-case glob -> why it is expected to fail."),
    Key(name="timeout", parse=values.duration, doc="The time limit of build, and of run."),
    Key(name="retries", parse=values.whole_number(0), doc="How often to run again a cell that failed."),
    Key(name="cpus", parse=values.cores, doc="The most cores that the cell's container may use."),
    Key(name="memory", parse=values.mebibytes, doc="The most memory that the cell's container may use."),
)

#: This maps each key of an axis to that axis.
OWNERS: Mapping[str, str] = {key.name: axis.name for axis in BUILT_IN.values() for key in axis.keys}


def keys_with(axes: Iterable[Axis]) -> dict[str, Key]:
    """Return the common keys and those of the axes. A key that had two owners would reach only one."""
    keys = {key.name: key for key in _COMMON}
    owners = dict.fromkeys(keys, "every suite")
    for axis in axes:
        for key in axis.keys:
            if owner := owners.get(key.name):
                raise ValueError(f"the {axis.name} axis cannot have the key {key.name}: {owner} has it")
            keys[key.name], owners[key.name] = key, f"the {axis.name} axis"
    return keys


KEYS: Mapping[str, Key] = keys_with(BUILT_IN.values())
