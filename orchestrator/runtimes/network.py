"""Find the host's proxy variables and certificates, which a command needs to use network behind a proxy."""

from __future__ import annotations

import base64
import json
import os
import shlex
from pathlib import Path
from urllib.parse import unquote

from orchestrator.runtimes import archive
from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import CONTROL, SCRIPT

_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "ftp_proxy", "all_proxy")
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
_BUNDLE = f"{CONTROL}/ca-bundle.pem"


def proxy_variables() -> dict[str, str]:
    names = (*_PROXIES, *map(str.upper, _PROXIES))
    return {name: os.environ[name] for name in names if name in os.environ}


def proxy_credentials() -> list[str]:
    """Return each form in which a command may print the login of a proxy."""
    forms = []
    for url in [*proxy_variables().values(), *_proxies_of_docker()]:
        # `urlsplit` would miss a login without a scheme, or with a raw / or #, and tools print just those.
        login = url.split("://", 1)[-1].rpartition("@")[0]
        if not login:
            continue
        user, _, password = login.partition(":")
        # A login without a password is a token. A short password is masked only together with its user.
        secret = password or user
        header = base64.b64encode(os.fsencode(unquote(f"{user}:{password}"))).decode()
        forms += [login, unquote(login), secret, unquote(secret), header]
    return forms


def _proxies_of_docker() -> list[str]:
    """Return the proxies in Docker's configuration. The SDK could read it, but is slow to import."""
    folder = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")  # noqa: PTH111
    try:
        with open(f"{folder}/config.json", "rb") as file:  # noqa: PTH123
            by_engine = json.load(file)["proxies"]
        return [str(url) for proxies in by_engine.values() for url in proxies.values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def certificates() -> bytes:
    """Return the bundle of certificates that the user's shell names, if any."""
    for name in _BUNDLE_VARIABLES:
        if (path := Path(os.environ.get(name, ""))).is_file():
            return path.read_bytes()
    return b""


def network_access(root: str) -> tuple[list[str], list[Member]]:
    """Return the script lines and the files that give a command the proxies and the certificates.

    They are set in the script because an image would keep a container's own variables.
    """
    variables = proxy_variables()
    files = []
    if bundle := certificates():
        variables |= dict.fromkeys(_BUNDLE_VARIABLES, f"{root}/{_BUNDLE}")
        files.append(archive.file(_BUNDLE, bundle))
    lines = [
        f'[ -n "${{{name}+set}}" ] || export {name}={shlex.quote(value)}' for name, value in variables.items()
    ]
    if root and proxy_credentials():
        # The folder of a build on the host stays afterwards. The shell has opened the script already.
        lines.append(f"command -p rm -f {shlex.quote(f'{root}/{SCRIPT}')}")
    return lines, files
