"""Implement the `rejects` key, which says which models the target must refuse, and what it must lack."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from orchestrator.axes.tosa import targets
from orchestrator.errors import UsageError
from orchestrator.support import globs, values

if TYPE_CHECKING:
    from orchestrator.axes.tosa.models import Model

_PART = re.compile(r"(?P<files>.+)#(?:(?P<chunk>\d{1,9})|@(?P<function>[^/]+))", re.DOTALL)


@dataclass(frozen=True)
class Rejection:
    """One glob of `rejects`, as written."""

    glob: str
    #: The profile, extension, version or "level" that the refusal must name.
    lack: str | None = None

    def __str__(self) -> str:
        """Return the text that fingerprints hold. A plain glob must therefore stay as it is."""
        return f"{self.glob} = {self.lack}" if self.lack else self.glob

    @property
    def names_a_part(self) -> bool:
        return bool(_PART.fullmatch(self.glob))

    def takes(self, model: Model, function: str | None) -> bool:
        """Return whether the glob names this function, or the whole model if `function` is None."""
        glob = self.glob.removeprefix("!")
        if globs.matcher([glob])(model.file):
            return True
        part = _PART.fullmatch(glob)
        if not part or not globs.matcher([part["files"]])(model.file):
            return False
        if part["chunk"]:
            return int(part["chunk"]) == (model.chunk or 1)
        return function is not None and fnmatchcase(function, part["function"])


@values.takes(
    {"anyOf": [*values.globs.schema["anyOf"], {"type": "object", "additionalProperties": values.text.schema}]}
)
def parse(value: object) -> tuple[Rejection, ...]:
    if not isinstance(value, dict):
        return tuple(map(Rejection, values.globs(value)))
    return tuple(_with_lack(glob, value[glob]) for glob in values.globs(list(value)))


def _with_lack(glob: str, lack: object) -> Rejection:
    if globs.excludes(glob):
        hint = "write globs that match only the models to refuse"
        raise values.ItemError(
            glob, f"`rejects` is a table here, so it cannot hold the exclusion {glob!r}", hint
        )
    if isinstance(lack, dict):
        hint = 'put the glob in quotes, as in { "m.mlir" = "bf16" }'
        raise values.ItemError(glob, f"{glob!r} holds a table, since TOML splits a bare key at dots", hint)
    try:
        return Rejection(glob, targets.feature(values.text(lack)))
    except UsageError as error:
        raise values.ItemError(glob, error.cause, error.hint) from None


def expected_of(model: Model, rejections: Sequence[Rejection]) -> dict[str | None, Rejection]:
    """Return the rejection of each function that must be refused. The key None stands for the whole model."""

    def last(function: str | None) -> Rejection | None:
        found = next((each for each in reversed(rejections) if each.takes(model, function)), None)
        return None if not found or globs.excludes(found.glob) else found

    whole = last(None)
    if not any("#@" in each.glob for each in rejections):
        return {None: whole} if whole else {}
    by_function = {name: last(name) for name, _ in model.functions}
    if len(by_function) == 1:
        (whole,) = by_function.values()
    if all(found is whole for found in by_function.values()):
        return {None: whole} if whole else {}
    return {name: found for name, found in by_function.items() if found}


def unmatched(rejections: Sequence[Rejection], models: Sequence[Model]) -> list[Rejection]:
    """Return the globs that match nothing. An exclusion of whole files is allowed to match nothing."""

    def names(each: Rejection, model: Model) -> bool:
        return each.takes(model, None) or any(each.takes(model, name) for name, _ in model.functions)

    must_match = (each for each in rejections if each.names_a_part or not globs.excludes(each.glob))
    return [each for each in must_match if not any(names(each, model) for model in models)]
