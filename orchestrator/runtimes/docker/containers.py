"""One container, from creation to removal. Files are copied in and out, so the engine may be remote."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

import requests
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig

from orchestrator.progress import Listener
from orchestrator.runtimes import archive
from orchestrator.runtimes.base import SCRIPT, UNPRIVILEGED, WORKSPACE, Job, deadline
from orchestrator.runtimes.docker.engine import LABEL, Engine
from orchestrator.runtimes.docker.gpus import GPU_VARIABLES, gpu_access
from orchestrator.runtimes.workspace import HOME


class Container:
    root = ""

    def __init__(self, engine: Engine, container_id: str) -> None:
        self._api = engine.api
        self.id = container_id

    def put(self, chunks: Iterable[bytes]) -> None:
        self._api.put_archive(self.id, "/", iter(chunks))

    def run(self, output: Listener, timeout: float) -> int | None:
        # Attached before the start, so that no output is lost although the engine keeps none.
        stream = self._api.attach(self.id, stream=True)
        try:
            self._api.start(self.id)
            with deadline(timeout, self._kill) as expired:
                for chunk in stream:
                    output(chunk)
                status: int = self._api.wait(self.id)["StatusCode"]
        finally:
            with suppress(OSError, DockerException):
                stream.close()
        return None if expired.is_set() else status

    def get(self, path: str) -> Iterator[archive.Member]:
        try:
            chunks, _ = self._api.get_archive(self.id, f"/{path}")
        except APIError as error:
            if isinstance(error, NotFound) or "not a directory" in str(error):
                return
            raise
        # The engine names members from the last part of the path.
        parent = PurePosixPath(path).parent
        for info, content in archive.unpack(chunks):
            info.name = str(parent / info.name)
            if info.islnk():
                info.linkname = str(parent / info.linkname)
            info.pax_headers = {}
            yield info, content

    def remove(self) -> None:
        # It may be gone already, or the engine with it; neither may hide what happened before.
        with suppress(DockerException, requests.RequestException):
            self._api.remove_container(self.id, v=True, force=True)

    def _kill(self) -> None:
        with suppress(DockerException, requests.RequestException):
            self._api.kill(self.id)


@contextmanager
def container(
    engine: Engine, image: str, *, network: bool, host_config: Mapping[str, Any], **config: Any
) -> Iterator[Container]:
    """A container that will run the script, and is removed whatever happens."""
    engine.running.check()
    with engine.errors():
        created = engine.api.create_container(
            image,
            entrypoint=[""],
            command=["/bin/sh", f"/{SCRIPT}"],
            labels={LABEL: "container"},
            healthcheck={"test": ["NONE"]},
            # The client's own proxy settings would reach cells without network, and stay in images.
            use_config_proxy=False,
            host_config=engine.api.create_host_config(
                network_mode=engine.open_network if network else "none",
                log_config=LogConfig(type="none"),
                **host_config,
            ),
            **config,
        )
        made = Container(engine, created["Id"])
        try:
            with engine.running.stoppable(made.remove):
                yield made
        finally:
            made.remove()


@contextmanager
def cell_container(engine: Engine, job: Job) -> Iterator[Container]:
    with container(
        engine,
        job.image,
        network=job.network,
        host_config={"cap_drop": ["ALL"], "security_opt": ["no-new-privileges"]}
        | (gpu_access() if job.gpu else {}),
        user=f"{UNPRIVILEGED}:{UNPRIVILEGED}",
        working_dir=f"/{WORKSPACE}",
        environment={"HOME": f"/{HOME}", "TMPDIR": "/tmp", **(GPU_VARIABLES if job.gpu else {}), **job.env},
    ) as made:
        yield made
