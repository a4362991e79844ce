"""Take the digests of the files that `same` names, so that the gate can compare cells of any machine."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.model import Outcome
from orchestrator.support import globs
from orchestrator.support.files import digest_of


def digests_of(same: Sequence[str], outcome: Outcome) -> dict[str, str]:
    """Return the digest of each file that `run` wrote, by its path in the workspace."""
    if not same:
        return {}
    is_named = globs.matcher(same)
    written = (path for path in outcome.paths() if is_named(path) and path not in outcome.already_there)
    return {path: digest_of(outcome.files / path) for path in sorted(written)}


def unwritten(same: Sequence[str], digests: dict[str, str]) -> list[str]:
    """Return a reason for each glob that leaves the gate nothing to compare."""
    reasons = []
    for glob in same:
        if not globs.excludes(glob) and not any(map(globs.matcher([glob]), digests)):
            reasons.append(
                f"run wrote no file that matches {glob!r} in `same`\n"
                "hint: make the tests write it, or correct the glob, which starts in the project folder"
            )
    return reasons
