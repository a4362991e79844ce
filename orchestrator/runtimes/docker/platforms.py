"""Keep a build on one platform, where a base image has several.

In the containerd image store, one id names every platform of an image. The classic builder then labels its
results with the container engine's own platform, or cannot find their layers. It does neither when it starts
from an image that has a single platform.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping

from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.docker.containers import container
from orchestrator.runtimes.docker.engine import LABEL, Engine


def copy_one_platform(engine: Engine, image: str, platform: str, tag: str) -> None:
    """Make an image with this tag that holds only one platform of `image`. It shares that one's layers."""
    repository, _, key = tag.partition(":")
    with container(engine, image, network=False, host_config={}, platform=platform) as unstarted:
        engine.api.commit(unstarted.id, repository, key, changes=f"LABEL {LABEL}=image")


def with_base_ids(context: Iterable[Member], ids: Mapping[str, str]) -> Iterator[Member]:
    """Yield a build's files, with an id in place of each of these names in the Dockerfile's FROM lines."""
    for info, content in context:
        if info.name == "Dockerfile":
            yield archive.file(info.name, _with_ids(b"".join(content), ids))
        else:
            yield info, content


def _with_ids(dockerfile: bytes, ids: Mapping[str, str]) -> bytes:
    # It is imported only now, since most commands build nothing.
    from dockerfile_parse import DockerfileParser

    parser = DockerfileParser(fileobj=io.BytesIO(dockerfile))
    parser.parent_images = [ids.get(name, name) for name in parser.parent_images]
    return str(parser.content).encode()
