"""Define the keys of a suite, and how each one is parsed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from orchestrator.axes import BUILT_IN
from orchestrator.errors import UsageError
from orchestrator.matrix import checks, witnesses
from orchestrator.model import Axis, Key
from orchestrator.support import globs, values
from orchestrator.support.lazy import LazyMapping
from orchestrator.support.values import ItemError
from orchestrator.units import DEFAULT_MIN_SHARE, MIN_SHARE, MUST_RUN

_IMAGE = re.compile(r"(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?(?:@\w+:[0-9a-f]+)?")
_PACKAGE = re.compile(r"[a-z0-9](?:[A-Za-z0-9+.:=~/*_-]|\{arch\})*")


@values.takes(values.matching(_IMAGE))
def _image(value: object) -> str:
    name = values.text(value)
    if not _IMAGE.fullmatch(name):
        raise UsageError(
            f"{name!r} is not an image name",
            "write it as you would for `docker pull`, in lower case, such as debian:trixie-slim",
        )
    return name


@values.takes(values.text.schema)
def _dockerfile(value: object) -> str:
    path = PurePosixPath(values.text(value))
    if path.is_absolute() or ".." in path.parts:
        hint = "give a path below the folder of matrix.toml, with no leading / and no .."
        raise UsageError(f"{value!r} is outside the project", hint)
    return str(path)


@values.takes({"anyOf": [values.text.schema, {"type": "array", "items": values.text.schema, "minItems": 1}]})
def _steps(value: object) -> str | tuple[str, ...]:
    steps = values.texts(value)
    if not steps:
        raise UsageError("the list has no step", "give a command, or leave the key out")
    # A single command stays a string, which is what its fingerprint holds.
    return steps if steps[1:] else steps[0]


@values.takes(values.globs.schema)
def _written_files(value: object) -> tuple[str, ...]:
    found = values.globs(value)
    if found and all(glob.startswith("!") for glob in found):
        raise UsageError(
            "these globs only exclude, so no file can match",
            'name the files first, with a glob such as "*.xml"',
        )
    return found


@values.takes(values.globs.schema)
def _folders(value: object) -> tuple[str, ...]:
    found = values.globs(value)
    for folder in found:
        if not globs.parts(folder) or folder.startswith("!") or set(folder) & set("*?[$~"):
            hint = (
                'name a folder in the workspace without a glob or a variable, such as ".ccache"; '
                '$HOME is the folder ".home"'
            )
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


_SHAPING = (
    Key(
        name="over",
        parse=values.texts,
        doc="The axes that the suite runs over. It has one cell for each combination of their values.",
    ),
    Key(
        name="only",
        parse=values.texts,
        doc="Selectors of the cells to keep. All other cells of the suite are left out.",
    ),
    Key(name="exclude", parse=values.texts, doc="Selectors of the cells to leave out."),
    Key(
        name="when",
        parse=values.table,
        doc="A table that maps a selector to keys, which apply only to the cells that it matches.",
    ),
)
#: These keys decide which cells exist, so they are not allowed under `when`.
SHAPE_KEYS: Mapping[str, Key] = {key.name: key for key in _SHAPING}

_COMMON = (
    Key(
        name="image",
        parse=_image,
        doc="The container image that cells start from. The default is debian:trixie-slim.",
    ),
    Key(
        name="dockerfile",
        parse=_dockerfile,
        doc="The path of a Dockerfile that builds the base image. Use it instead of `image`.",
    ),
    Key(
        name="apt",
        parse=_packages,
        doc="Debian packages to install in the image. In a name, "
        "{arch} stands for the architecture that the cell builds for.",
    ),
    Key(
        name="setup",
        parse=values.text,
        doc="A shell command that prepares the image. It runs as root with network access, "
        "does not see your sources, and is cached as an image layer.",
    ),
    Key(
        name="inputs",
        parse=values.globs,
        doc="Globs of the project's files that are copied into the workspace. "
        "A glob that starts with ! excludes files. The default is every file that git does not ignore.",
    ),
    Key(
        name="build",
        parse=_steps,
        doc="The shell command that builds the tests, or a list of such steps. "
        "It runs natively, with network access.",
    ),
    Key(name="build_env", parse=values.variables, doc="Environment variables for `build`."),
    Key(
        name="build_per",
        parse=values.texts,
        doc="The axes that `build` depends on. It runs once for each combination of their values, "
        "which it gets as MATRIX_* variables. The default is the axes that you defined yourself.",
    ),
    Key(
        name="keep",
        parse=_folders,
        doc="Folders of the workspace that survive a clean build, such as .ccache.",
    ),
    Key(
        name="run",
        parse=_steps,
        doc="The shell command that runs the tests, or a list of such steps. "
        "It runs on the emulator or driver that the cell's axes provide.",
    ),
    Key(name="env", parse=values.variables, doc="Environment variables for `run`."),
    Key(name="network", parse=values.flag, doc="Set this to true to give `run` network access."),
    Key(
        name="pass_env",
        parse=values.variable_names,
        doc="The names of variables in your own environment to pass on to `build` and `run`.",
    ),
    Key(
        name="junit",
        parse=_written_files,
        doc="Globs of the test reports that `run` must write, as JUnit XML, TAP, "
        "or the output of `cargo test` or `go test -json`.",
    ),
    Key(
        name="min_cases",
        parse=values.whole_number(1),
        doc="The least number of test cases that must pass. The default is 1.",
    ),
    Key(
        name="artifacts",
        parse=values.globs,
        doc="Globs of files in the workspace to keep with the cell's results.",
    ),
    Key(
        name="same",
        parse=_written_files,
        doc="Globs of files that `run` writes, and that must be identical in all the cells of the suite "
        "that differ only in a built-in axis.",
    ),
    Key(
        name="witness",
        parse=witnesses.parse,
        doc="What the cell must be seen to run in order to pass. Each item is NAME, NAME >= N or NAME == 0, "
        "and `in GLOB` after the name limits it to some functions or shaders.",
    ),
    Key(
        name="checks",
        parse=checks.parse,
        doc='Changes to the default checks. NAME turns one on, "*" turns all on, '
        "and !NAME turns one off, or with `in GLOB` only in some functions or shaders.",
    ),
    Key(
        name="xfail",
        parse=_expected_failures,
        doc="A table that maps a glob of test cases to the reason why they are expected to fail.",
    ),
    Key(
        name="timeout",
        parse=values.duration,
        doc='The time limit, which applies to `build` and to `run` separately, such as "20m". '
        "The default is one hour.",
    ),
    Key(
        name="retries",
        parse=values.whole_number(0),
        doc="How many times to run a cell again after it failed or had an error. The default is 0.",
    ),
    Key(
        name="cpus",
        parse=values.cores,
        doc="The number of cores that the cell's container may use, such as 2 or 0.5.",
    ),
    Key(
        name="memory",
        parse=values.mebibytes,
        doc='The amount of memory that the container of a cell may use, such as "4G".',
    ),
)


@values.takes({"type": "number", "minimum": 0, "maximum": 1})
def _share(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise values.wrong_type(value, "a number from 0 to 1", "write 0.8 for 80%, without quotes")
    return float(value)


_OF_UNITS = (
    Key(
        name=MUST_RUN,
        parse=values.unit_globs,
        doc="Globs of the kernels and shaders that must each run in some passing cell. The default is all.",
    ),
    Key(
        name=MIN_SHARE,
        parse=_share,
        doc="The share of a required kernel's vector instructions, or of a shader's subgroup operations, "
        f"that must run over all cells. The default is {DEFAULT_MIN_SHARE}.",
    ),
)
#: The built-in axes share these keys, which reach them in `Settings.options`.
UNIT_KEYS = frozenset(key.name for key in _OF_UNITS)
_OF_EVERY_SUITE = {key.name: key for key in (*_COMMON, *_OF_UNITS)}


def keys_with(axes: Iterable[Axis]) -> dict[str, Key]:
    """Return the common keys and those of the axes. A key with two owners would reach only one of them."""
    keys = dict(_OF_EVERY_SUITE)
    owners = dict.fromkeys(keys, "every suite")
    for axis in axes:
        for key in axis.keys:
            if owner := owners.get(key.name):
                raise ValueError(f"the {axis.name} axis cannot have the key {key.name}: {owner} has it")
            keys[key.name], owners[key.name] = key, f"the {axis.name} axis"
    return keys


KEYS: Mapping[str, Key] = LazyMapping(lambda: keys_with(BUILT_IN.values()), _OF_EVERY_SUITE)
#: All that a suite or `[defaults]` may hold.
SUITE_KEYS: Mapping[str, Key] = LazyMapping(lambda: {**SHAPE_KEYS, **KEYS}, {**SHAPE_KEYS, **_OF_EVERY_SUITE})


def owner_of(name: str) -> str:
    """Return the axis that a key belongs to, or "" if it belongs to none."""
    if name not in _OF_EVERY_SUITE:
        for axis in BUILT_IN.values():
            if any(key.name == name for key in axis.keys):
                return axis.name
    return ""
