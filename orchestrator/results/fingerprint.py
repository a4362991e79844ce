"""What a record vouches for: the keys that the user set for a cell, and its inputs."""

from __future__ import annotations

import hashlib
import json

from orchestrator.inputs.project import Inputs
from orchestrator.model import Cell, Fingerprint


def fingerprint(cell: Cell, inputs: Inputs) -> Fingerprint:
    stated = {"suite": cell.suite, "axes": cell.axes, "keys": cell.settings.stated}
    # `default` turns read-only mappings into ones that `json` knows.
    keys = hashlib.sha256(json.dumps(stated, sort_keys=True, default=dict).encode()).hexdigest()
    return Fingerprint(keys=keys, inputs=inputs.digest, ignored=inputs.ignored_digest)
