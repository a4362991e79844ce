"""The connection to the container engine, and its faults in our words."""

from __future__ import annotations

import os
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException

from orchestrator.errors import BrokenError
from orchestrator.runtimes.base import Running
from orchestrator.runtimes.docker import bases, gpus

#: On every container and image of ours.
LABEL = "proofmatrix"
#: On every container: the run that made it.
OWNER_LABEL = "proofmatrix.owner"
# Copying or committing gigabytes on a busy disk takes far longer than the SDK's one minute.
_PATIENCE_SECONDS = 1800


class Engine:
    def __init__(self) -> None:
        self.running = Running()
        self.owner = os.urandom(8).hex()
        self.name = ""
        self.version = ""
        self.architecture = ""
        self._lock = threading.Lock()
        self._api: docker.APIClient | None = None

    @property
    def api(self) -> docker.APIClient:
        with self._lock:
            if self._api is None:
                self._api = self._connect()
            return self._api

    @cached_property
    def open_network(self) -> str:
        """The mode that gives a container network: an engine with no bridge can only lend the host's."""
        # Unfiltered: Podman lists its default network as `bridge`, but filters by another name.
        has_bridge = any(network["Name"] == network["Driver"] == "bridge" for network in self.api.networks())
        return "bridge" if has_bridge else "host"

    @property
    def is_connected(self) -> bool:
        return self._api is not None

    @cached_property
    def data_folder(self) -> Path | None:
        """Where it keeps images and containers, if that is on this machine."""
        folder = Path(self.api.info().get("DockerRootDir", ""))
        is_local = self.api.base_url == "http+docker://localhost" and folder.is_absolute()
        return folder if is_local and os.path.lexists(folder) else None

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            if known := gpus.refusal(str(error.explanation)) or bases.absent_shell(str(error.explanation)):
                raise known from error
            cause = f"the container engine refused: {error.explanation or error}"
            if "no space left" in cause.lower():
                raise BrokenError(cause, "free some space: `proofmatrix clean` may help") from error
            raise BrokenError(cause, "see the engine's log") from error
        except (
            DockerException,
            requests.RequestException,
            urllib3.exceptions.HTTPError,
            tarfile.TarError,
        ) as error:
            cause = f"the container engine stopped answering: {_innermost(error)}"
            raise BrokenError(cause, "start it again (`docker info` must answer), then rerun") from error

    def _connect(self) -> docker.APIClient:
        try:
            api = docker.from_env(timeout=30, max_pool_size=256).api
            about = api.version()
        except (DockerException, requests.RequestException) as error:
            raise _unreachable(_innermost(error)) from error
        api.timeout = _PATIENCE_SECONDS
        self.version, self.architecture = about["Version"], about["Arch"]
        self.name = (about.get("Components") or [{"Name": "Engine"}])[0]["Name"]
        return api


def _unreachable(error: BaseException) -> BrokenError:
    where = os.environ.get("DOCKER_HOST", "the default socket")
    hint = "start Docker or set DOCKER_HOST; if you are inside a container already, use --runtime host"
    if isinstance(error, PermissionError):
        hint = "join the group that owns the socket, usually `docker`, and log in again"
    return BrokenError(f"no container engine answers at {where}: {error}", hint)


def _innermost(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
