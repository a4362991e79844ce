"""Define the suite keys of the tier axis. Each emulator adds its own."""

from __future__ import annotations

from orchestrator.axes.tier import cross, engines, scope
from orchestrator.axes.tier.coverage import keys as coverage_keys
from orchestrator.model import Key
from orchestrator.support import values

KEYS = (
    Key(
        name="engine",
        parse=values.one_of(engines.AUTO, *engines.by_name()),
        doc="The emulator. auto takes the first one that is at hand and can be the chip.",
    ),
    Key(name="wrap", parse=values.flag, doc="false keeps run native, and gives it $MATRIX_LAUNCHER."),
    Key(name=scope.KEY, parse=scope.file_globs, doc="Globs of the files whose instructions are evidence."),
    *coverage_keys.KEYS,
    Key(
        name=cross.SYSROOT_KEY,
        parse=cross.sysroot_packages,
        doc="Debian packages of the chip's architecture, such as Python, which are only unpacked.",
    ),
    *(key for engine in engines.by_name().values() for key in engine.keys),
)
