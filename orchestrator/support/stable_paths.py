"""Spell the path of a built file so that it stays the same from one build or release to the next."""

from __future__ import annotations

import re

_CHANGING = (
    # The folder of a temporary file, such as a program of `go test`.
    (re.compile(r"^(/tmp|/var/tmp)/.+/"), r"\1/**/"),
    # A library's version, as in libfoo.so.1.2.
    (re.compile(r"(?<=\.so)(\.\d+)+$"), ""),
    # A hash, as Cargo and auditwheel add.
    (re.compile(r"(?<=[-.])(?:[0-9a-f]{16,}|(?=[a-f]*\d)[0-9a-f]{8})(?=$|[-./])"), "*"),
    # Python's version, and a release's.
    (re.compile(r"(?<=cpython-)\d+|(?<=python)3\.\d+|(?<=[-_])[vr]?\d+(\.\d+)+"), "*"),
)


def stable_path(path: str) -> str:
    for pattern, replacement in _CHANGING:
        path = pattern.sub(replacement, path)
    return path
