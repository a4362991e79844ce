"""Build the base image that a user's Dockerfile describes.

Its tag depends on the images that it starts from and on the files that it copies.
"""

from __future__ import annotations

from collections.abc import Iterator

from docker.errors import APIError

from orchestrator.errors import BrokenError
from orchestrator.model import Dockerfile
from orchestrator.runtimes import archive, network
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.docker.maker import Maker, activity, tag_for
from orchestrator.runtimes.docker.platforms import with_base_ids
from orchestrator.support.files import change_time
from orchestrator.support.progress import Progress

_HINT = (
    "read the build's output in the cell's log; COPY paths are relative to the folder of matrix.toml, "
    "and BuildKit features, such as RUN --mount or here-documents, are not supported"
)


def pull_parents(maker: Maker, dockerfile: Dockerfile, platform: str | None, progress: Progress) -> list[str]:
    """Pull the images that the Dockerfile starts from, and return their ids.

    We pull them first because the build itself gets no registry login.
    """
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
            if maker.foreign(platform):
                context = with_base_ids(context, dict(zip(dockerfile.parents, parents, strict=True)))
            try:
                # A line added to each stage would shift the line numbers in the build's errors.
                maker.build(context, args, platform, tag, output, _HINT, label_stages=False)
            except APIError as error:
                raise BrokenError(str(error.explanation or error), _HINT) from error

    return maker.once(tag, title, make, progress)


def _context(dockerfile: Dockerfile) -> Iterator[Member]:
    """Yield the build context. Raise an error if a file has changed since the tag was computed from it."""
    yield archive.file("Dockerfile", dockerfile.text.encode())
    for name in dockerfile.files:
        _require_unchanged(dockerfile, name)
        if name != "Dockerfile" and (member := archive.from_disk(dockerfile.root / name, name)):
            info, content = member
            # Git stores only the executable bit, and cells do not run as the user who owns the file.
            info.mode = 0o755 if info.mode & 0o100 else 0o644
            yield info, content
            _require_unchanged(dockerfile, name)


def _require_unchanged(dockerfile: Dockerfile, name: str) -> None:
    if change_time(dockerfile.root / name) != dockerfile.files[name]:
        raise BrokenError(f"{name} was changed after the run had started", "run the cell again")
