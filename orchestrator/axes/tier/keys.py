"""The suite keys of the tier axis."""

from __future__ import annotations

import re

from orchestrator.errors import UsageError
from orchestrator.model import Key
from orchestrator.support import values

_GUEST_MIB = range(256, 65536 + 1)


@values.takes({**values.text.schema, "examples": [">=9.58"]})
def _version_range(value: object) -> str:
    # Slow to import, and most matrices never ask.
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    text = values.text(value).strip()
    try:
        return str(SpecifierSet(f"=={text}.*" if text[0].isdigit() else text))
    except InvalidSpecifier:
        raise UsageError(f"{text!r} is no range of versions", 'write it as pip does: ">=9.58"') from None


@values.takes({"type": "string", "pattern": r"^\s*[0-9a-fA-F]{64}\s*$"})
def _sha256(value: object) -> str:
    text = values.text(value).strip().lower()
    if not re.fullmatch(r"[0-9a-f]{64}", text):
        raise UsageError(f"{text!r} is no sha256", "give the 64 digits that `sha256sum TARBALL` prints")
    return text


@values.takes({**values.mebibytes.schema, "minimum": _GUEST_MIB[0], "maximum": _GUEST_MIB[-1]})
def _guest_mib(value: object) -> int:
    mib = values.mebibytes(value)
    if mib not in _GUEST_MIB:
        raise UsageError(f"the guest cannot have {mib} MiB", 'give from "256M" to "64G"')
    return mib


KEYS = (
    Key(
        name="engine",
        parse=values.one_of("auto", "sde", "bochs"),
        doc="The emulator; auto takes a supplied SDE.",
    ),
    Key(name="sde_version", parse=_version_range, doc="The versions of Intel SDE that will do."),
    Key(name="sde_sha256", parse=_sha256, doc="The sha256 of Intel SDE's tarball."),
    Key(name="wrap", parse=values.flag, doc="false keeps run native, and gives it $MATRIX_LAUNCHER."),
    Key(name="guest_memory", parse=_guest_mib, doc="The memory of Bochs's guest."),
    Key(name="must_cover", parse=values.globs, doc="Binaries whose every vector ISA set some cell must run."),
)
