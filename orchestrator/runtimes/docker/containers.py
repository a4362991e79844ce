"""Manage one container from its creation to its removal.

Files are copied in and out, so the container engine may be on another machine.
"""

from __future__ import annotations

import base64
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

import requests
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig

from orchestrator.runtimes import archive
from orchestrator.runtimes.base import (
    SCRIPT,
    UNPRIVILEGED,
    WORKSPACE,
    Job,
    OutOfMemory,
    deadline,
    refuse_full_disk,
)
from orchestrator.runtimes.docker import bases
from orchestrator.runtimes.docker.engine import LABEL, OWNER_LABEL, Engine
from orchestrator.runtimes.docker.gpus import GPU_VARIABLES, gpu_access
from orchestrator.runtimes.workspace import HOME
from orchestrator.support.progress import Listener
from orchestrator.support.verbose import log

# The unit is microseconds.
_CPU_PERIOD = 100_000
_CHUNK_BYTES = 1 << 20
_LAST_BYTES = 1 << 16
_GO_MODE_SYMLINK = 1 << 27
_NO_SUCH_PATH = ("not a directory", "too many links")
_OOM = "proofmatrix: the kernel killed a process, because memory ran out"
#: On cgroup v1 Podman reports no such kill, and Docker none without a limit, but the cgroup counts it.
_START = f"""\
proofmatrix_kills() {{
    while read -r name count; do
        case $name in oom_kill) echo "$count" ;; esac
    done </sys/fs/cgroup/memory/memory.oom_control
}} 2>/dev/null
proofmatrix_earlier_kills=$(proofmatrix_kills)
trap '[ "$(proofmatrix_kills)" = "$proofmatrix_earlier_kills" ] || echo "{_OOM}"' EXIT
. "$0"
"""


class Container:
    root = ""

    def __init__(self, engine: Engine, container_id: str) -> None:
        self._engine, self._api = engine, engine.api
        self.id = container_id
        self._downloads: list[requests.Response] = []

    def put(self, members: Iterable[archive.Member]) -> None:
        self._api.put_archive(
            self.id, "/", archive.pack(itertools.chain([bases.temporary_folder()], members))
        )

    def run(self, output: Listener, timeout: float) -> int | None:
        # We attach before the start, so that no output is lost although the container engine keeps none.
        stream = self._api.attach(self.id, stream=True)
        first_output = last_output = b""
        try:
            self._api.start(self.id)
            with deadline(timeout, self._kill) as expired:
                for chunk in stream:
                    first_output = first_output or chunk
                    last_output = (last_output + chunk)[-_LAST_BYTES:]
                    output(chunk)
                status: int = self._api.wait(self.id)["StatusCode"]
        finally:
            with suppress(OSError, DockerException):
                stream.close()
        if status != 0:
            bases.refuse_broken_shell(first_output)
        if _OOM.encode() in last_output:
            raise OutOfMemory
        self._refuse_machine_faults(failed=status != 0)
        return None if expired.is_set() else status

    def interact(self) -> int:
        from orchestrator.runtimes.docker.terminal import attach_and_start

        attach_and_start(self._api, self.id)
        return int(self._api.wait(self.id)["StatusCode"])

    def get(self, path: str) -> Iterator[archive.Member]:
        # The SDK's own call gives no way to close a stream that is not read to its end.
        answer = self._api.get(
            self._archive_url(),
            params={"path": f"/{path}"},
            headers={"Accept-Encoding": "identity"},
            stream=True,
            timeout=self._api.timeout,
        )
        try:
            self._api._raise_for_status(answer)  # type: ignore[attr-defined]
        except APIError as error:
            if isinstance(error, NotFound) or any(words in str(error) for words in _NO_SUCH_PATH):
                return
            raise
        self._downloads.append(answer)
        # The container engine names members relative to the path's parent, and we name them from the root.
        parent = PurePosixPath(path).parent
        for info, content in archive.unpack(answer.iter_content(_CHUNK_BYTES)):
            info.name = str(parent / info.name)
            if info.islnk():
                info.linkname = str(parent / info.linkname)
            info.pax_headers = {}
            yield info, content
        self._downloads.remove(answer)
        answer.close()

    def read_link(self, path: str) -> str | None:
        # The SDK has no call that asks about a path without also fetching all that lies below it.
        answer = self._api.head(self._archive_url(), params={"path": f"/{path}"})
        if not (header := answer.headers.get("X-Docker-Container-Path-Stat")):
            return None
        status = json.loads(base64.urlsafe_b64decode(header))
        return str(status["linkTarget"]) if status["mode"] & _GO_MODE_SYMLINK else None

    def remove(self) -> None:
        # The container or its engine may be gone already. Neither fault may hide what happened before.
        with suppress(DockerException, requests.RequestException):
            self._api.remove_container(self.id, v=True, force=True)

    def close(self) -> None:
        """Give up the copies that were left half read, since each locks the container against its removal."""
        for answer in self._downloads:
            answer.close()

    def _archive_url(self) -> str:
        return f"{self._api.base_url}/v{self._api.api_version}/containers/{self.id}/archive"

    def _refuse_machine_faults(self, *, failed: bool) -> None:
        """Raise an error if the machine, and not the command, caused a failure or killed a process.

        A container engine that is shutting down kills its containers, which looks like a crash of the
        command. In that case the request below fails too, and the fault is reported as the container
        engine's.
        """
        if self._api.inspect_container(self.id)["State"].get("OOMKilled"):
            raise OutOfMemory
        if failed and self._engine.data_folder:
            refuse_full_disk(self._engine.data_folder)

    def _kill(self) -> None:
        with suppress(DockerException, requests.RequestException):
            self._api.kill(self.id)


@contextmanager
def container(
    engine: Engine, image: str, *, network: bool, host_config: Mapping[str, Any], **config: Any
) -> Iterator[Container]:
    """Create a container that will run the script, and remove it afterwards whatever happens."""
    engine.running.check()
    with engine.errors():
        created = engine.api.create_container(
            image,
            entrypoint=[""],
            command=["/bin/sh", "-c", _START, f"/{SCRIPT}"],
            labels={LABEL: "container", OWNER_LABEL: engine.owner},
            healthcheck={"test": ["NONE"]},
            # Otherwise the proxy settings of Docker's configuration would reach cells that have no network,
            # and would be stored in images.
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
            with engine.running.stoppable(made.remove), closing(made):
                yield made
        finally:
            made.remove()


@contextmanager
def cell_container(engine: Engine, job: Job) -> Iterator[Container]:
    log.debug("starting a container of %s", job.image)
    with engine.errors():
        gpus = gpu_access(engine.oci_runtimes) if job.gpu else {}
        variables = (GPU_VARIABLES if job.gpu else {}) | (engine.proxies if job.network else {})
    with container(
        engine,
        job.image,
        network=job.network,
        host_config={"cap_drop": ["ALL"], "security_opt": ["no-new-privileges"]} | _limits(job) | gpus,
        stdin_open=job.interactive,
        tty=job.interactive and os.isatty(0) and os.isatty(1),
        user=f"{UNPRIVILEGED}:{UNPRIVILEGED}",
        working_dir=f"/{WORKSPACE}",
        environment={"HOME": f"/{HOME}", "TMPDIR": "/tmp", **variables, **job.env},
    ) as made:
        yield made


def _limits(job: Job) -> dict[str, int]:
    # We set a quota, since the container engine refuses a count of cores above its own.
    cpus = {"cpu_period": _CPU_PERIOD, "cpu_quota": round(job.cpus * _CPU_PERIOD)} if job.cpus else {}
    return cpus | (dict.fromkeys(("mem_limit", "memswap_limit"), job.memory << 20) if job.memory else {})
