"""Remove our containers and images. An image that a user built on ours has our label, but not our name."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress

from docker.errors import APIError, NotFound

from orchestrator.runtimes.docker.engine import LABEL, OWNER_LABEL, Engine

#: The value of `LABEL` on the stages in which tools are built.
STAGE = "stage"
# A container that has been stopped for this long is abandoned. In a live run, a container is stopped only
# while files are copied.
_IDLE_SECONDS = 24 * 3600


def remove_containers_of(engine: Engine, owner: str) -> int:
    found = engine.api.containers(all=True, filters={"label": f"{OWNER_LABEL}={owner}"})
    for container in found:
        _remove_container(engine, container["Id"])
    return len(found)


def remove_abandoned_containers(engine: Engine, *, dry_run: bool) -> Iterator[str]:
    """Remove the containers that no lease records any more, because the cache of their run is gone."""
    for container in engine.api.containers(all=True, filters={"label": OWNER_LABEL}):
        is_ours = container["Labels"].get(LABEL) == "container"
        if is_ours and container["State"] != "running" and time.time() - container["Created"] > _IDLE_SECONDS:
            if not dry_run:
                _remove_container(engine, container["Id"])
            yield f"container {container['Id'][:12]}"


def remove_images(engine: Engine, *, dry_run: bool) -> Iterator[str]:
    named = engine.api.images(filters={"label": f"{LABEL}=image"})
    tags = [tag for image in named for tag in image["RepoTags"] or () if _is_our_tag(tag)]
    stages = engine.api.images(quiet=True, filters={"label": f"{LABEL}={STAGE}", "dangling": True})
    for name in (*sorted(tags), *stages):
        # The container engine refuses to remove an image that a container uses.
        with suppress(APIError):
            if not dry_run:
                engine.api.remove_image(name)
            yield f"image {name}"


def _is_our_tag(tag: str) -> bool:
    # Podman puts a registry's name before ours.
    return tag.removeprefix("localhost/").removeprefix("docker.io/").startswith(f"{LABEL}/")


def _remove_container(engine: Engine, container: str) -> None:
    try:
        engine.api.remove_container(container, v=True, force=True)
    except APIError as error:
        if not isinstance(error, NotFound) and "already in progress" not in str(error):
            raise
