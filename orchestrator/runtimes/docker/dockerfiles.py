"""Build the base that a user's Dockerfile describes. It is tagged by its parents and by what it copies."""

from __future__ import annotations

from collections.abc import Iterator

from docker.errors import APIError

from orchestrator.errors import BrokenError
from orchestrator.model import Dockerfile
from orchestrator.runtimes import archive, network
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.docker.maker import Maker, activity, tag_for
from orchestrator.support.files import change_time
from orchestrator.support.progress import Progress

_HINT = (
    "read the build's output in the cell's log; COPY starts at the folder of matrix.toml, "
    "and what only BuildKit knows, such as RUN --mount or a here-document, cannot be used"
)


def pull_parents(maker: Maker, dockerfile: Dockerfile, platform: str | None, progress: Progress) -> list[str]:
    """Return the ids of the images that it starts from. The build has no login to pull them with."""
    try:
        return [maker.base(name, platform, progress) for name in dockerfile.parents]
    except BrokenError as error:
        error.hint = error.hint.replace("`image`", dockerfile.path)
        raise


def build_base(
    maker: Maker, dockerfile: Dockerfile, parents: list[str], platform: str | None, progress: Progress
) -> str:
    tag = tag_for("base", [dockerfile.digest, parents, maker.architecture(platform)])
    title = f"building {dockerfile.path}"

    def make() -> None:
        with activity(title, progress) as output:
            context, args = _context(dockerfile), network.proxy_variables()
            try:
                # A line added to each stage would shift the line numbers in the engine's errors.
                maker.build(context, args, platform, tag, output, _HINT, label_stages=False)
            except APIError as error:
                raise BrokenError(str(error.explanation or error), _HINT) from error

    return maker.once(tag, title, make, progress)


def _context(dockerfile: Dockerfile) -> Iterator[Member]:
    """Yield the files, and break off if one is no longer what the tag and the records vouch for."""
    yield archive.file("Dockerfile", dockerfile.text.encode())
    for name in dockerfile.files:
        _require_unchanged(dockerfile, name)
        if name != "Dockerfile" and (member := archive.from_disk(dockerfile.root / name, name)):
            info, content = member
            # Git keeps only the run bit, and cells run as another user than the owner.
            info.mode = 0o755 if info.mode & 0o100 else 0o644
            yield info, content
            _require_unchanged(dockerfile, name)


def _require_unchanged(dockerfile: Dockerfile, name: str) -> None:
    if change_time(dockerfile.root / name) != dockerfile.files[name]:
        raise BrokenError(f"{name} was changed after the run had started", "run the cell again")
