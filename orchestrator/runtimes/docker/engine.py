"""Connect to the container engine, and turn its faults into our errors."""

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
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.utils import kwargs_from_env

from orchestrator.errors import BrokenError
from orchestrator.runtimes.base import Running
from orchestrator.runtimes.docker import bases, gpus
from orchestrator.runtimes.docker.ssh import Tunnel
from orchestrator.support.verbose import log

#: Every container and image of ours has this label.
LABEL = "proofmatrix"
#: Every container has this label, which names the run that made it.
OWNER_LABEL = "proofmatrix.owner"
# Copying or committing gigabytes on a busy disk takes far longer than the SDK's one minute.
_REQUEST_TIMEOUT_SECONDS = 1800


class Engine:
    def __init__(self) -> None:
        self.running = Running()
        self.owner = os.urandom(8).hex()
        self.name = ""
        self.version = ""
        self.architecture = ""
        self._lock = threading.Lock()
        self._api: _Client | None = None
        self._tunnel: Tunnel | None = None

    @property
    def api(self) -> _Client:
        with self._lock:
            if self._api is None:
                self._api = self._connect()
            return self._api

    @cached_property
    def open_network(self) -> str:
        """Return the network mode for a container that needs network: the bridge, or else the host's own."""
        # We use no filter, since Podman lists its default network as `bridge`, but filters by another name.
        has_bridge = any(network["Name"] == network["Driver"] == "bridge" for network in self.api.networks())
        return "bridge" if has_bridge else "host"

    @cached_property
    def proxies(self) -> dict[str, str]:
        """Return the proxy variables of Docker's own configuration, except those that the shell sets."""
        in_shell = {name.lower() for name in os.environ}
        return {
            name: url for name, url in self.api.configured_proxies.items() if name.lower() not in in_shell
        }

    @cached_property
    def oci_runtimes(self) -> frozenset[str]:
        return frozenset(self.api.info().get("Runtimes") or ())

    @property
    def is_connected(self) -> bool:
        return self._api is not None

    @cached_property
    def data_folder(self) -> Path | None:
        """Return the folder in which images and containers are stored, if it is on this machine."""
        folder = Path(self.api.info().get("DockerRootDir", ""))
        is_local = (
            self.api.base_url == "http+docker://localhost" and not self._tunnel and folder.is_absolute()
        )
        return folder if is_local and os.path.lexists(folder) else None

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            if known := gpus.refusal(str(error.explanation)) or bases.absent_shell(str(error.explanation)):
                raise known from error
            cause = f"the container engine refused a request: {error.explanation or error}"
            if "no space left" in cause.lower():
                raise BrokenError(cause, "free some space: `proofmatrix clean` may help") from error
            raise BrokenError(cause, "see the container engine's log") from error
        except (
            DockerException,
            requests.RequestException,
            urllib3.exceptions.HTTPError,
            tarfile.TarError,
        ) as error:
            cause = f"the container engine stopped answering: {_innermost(error)}"
            raise BrokenError(cause, "restart it, check that `docker info` works, and run again") from error

    def _connect(self) -> _Client:
        where = "the default socket"
        try:
            settings = kwargs_from_env()
            if "base_url" not in settings:
                settings = ContextAPI.kwargs_from_context() | settings
            where = settings.get("base_url") or where
            if where.startswith("ssh://"):
                self._tunnel = Tunnel(where)
                settings = {"base_url": self._tunnel.local_address}
            api = _Client(timeout=30, max_pool_size=256, **settings)
            about = api.version()
        except (DockerException, requests.RequestException) as error:
            raise self._unreachable(where, _innermost(error)) from error
        api.timeout = _REQUEST_TIMEOUT_SECONDS
        api.hooks["response"].append(_log_call)
        self.version, self.architecture = about["Version"], about["Arch"]
        self.name = (about.get("Components") or [{"Name": "Engine"}])[0]["Name"]
        return api

    def _unreachable(self, where: str, error: BaseException) -> BrokenError:
        why = str(error)
        hint = "start Docker or set DOCKER_HOST; if you are inside a container already, use --runtime host"
        if self._tunnel:
            why = self._tunnel.last_message or why
            hint = (
                "check that ssh can log in to that host without a prompt, and that `docker info` works there"
            )
        elif isinstance(error, PermissionError):
            hint = "join the group that owns the socket, usually `docker`, and log in again"
        return BrokenError(f"no container engine answers at {where}: {why}", hint)


class _Client(docker.APIClient):
    def _set_auth_headers(self, headers: object) -> None:
        """Send no logins with a build. The SDK would ask every credential helper, and fail if one does."""

    @property
    def configured_proxies(self) -> dict[str, str]:
        return dict(self._proxy_configs.get_environment())  # type: ignore[attr-defined]


def _log_call(response: requests.Response, **_: object) -> None:
    # The query string is left out, since a build's query holds the proxy URLs, which may contain passwords.
    path = response.request.path_url.partition("?")[0]
    log.debug("container engine: %s %s -> %d", response.request.method, path, response.status_code)


def _innermost(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error
