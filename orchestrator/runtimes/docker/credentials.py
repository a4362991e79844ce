"""Find the user's logins to registries. A broken credential helper must not stop work that needs no login."""

from __future__ import annotations

import warnings
from typing import Any

from docker import auth
from docker.credentials import StoreError
from docker.errors import DockerException, InvalidRepository

from orchestrator.errors import BrokenError


def for_image(name: str) -> tuple[dict[str, Any], str]:
    """Return the login for the image's registry, which may be empty, and what went wrong in finding it."""
    try:
        registry, _ = auth.resolve_repository_name(name)
        with warnings.catch_warnings():
            # The SDK warns of a helper that is not installed, and then raises as well.
            warnings.simplefilter("ignore")
            return dict(auth.load_config().resolve_authconfig(registry) or {}), ""
    except InvalidRepository as error:
        raise BrokenError(
            str(error), "write the image's name as you would for `docker pull`, without https://"
        ) from error
    except (StoreError, DockerException, OSError, ValueError) as error:
        return {}, f"no login was sent, since Docker's credential helper failed ({error})"
