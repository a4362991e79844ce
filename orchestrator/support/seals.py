"""Tell whether secret values have changed, without keeping anything from which they could be guessed."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
from collections.abc import Mapping

from orchestrator.support.cache import cache_folder, lock_file
from orchestrator.support.files import replacing
from orchestrator.support.locks import locked


def seal_of(values: Mapping[str, str]) -> str:
    """Return a short text that changes with the values, or an empty one if there are none.

    A plain hash would let its reader test guesses at a secret. The seal is keyed with random bytes that
    never leave this machine's cache.
    """
    if not values:
        return ""
    encoded = json.dumps(dict(values), sort_keys=True).encode()
    return hmac.new(_private_key(), encoded, hashlib.sha256).hexdigest()[:24]


def _private_key() -> bytes:
    path = cache_folder("private") / "seal.key"
    if not path.exists():
        with locked(lock_file("seal")):
            if not path.exists():
                with replacing(path) as stream:
                    os.fchmod(stream.fileno(), 0o600)
                    stream.write(os.urandom(32))
    try:
        return path.read_bytes()
    except PermissionError:
        # The key belongs to another user of this cache. No seal will match, so `--resume` reruns the cell.
        return os.urandom(32)
