"""Define the suite keys of the tier axis. Each emulator adds its own."""

from __future__ import annotations

from orchestrator.axes.tier import cross, emulators
from orchestrator.axes.tier.coverage import keys as coverage_keys
from orchestrator.axes.tier.evidence import crashes, scope
from orchestrator.model import Key
from orchestrator.support import values
from orchestrator.units import MUST_CATCH

KEYS = (
    Key(
        name="engine",
        parse=values.one_of(emulators.AUTO, *emulators.by_name()),
        doc='The emulator that runs the chip. "auto" takes the translator or QEMU where it can.',
    ),
    Key(
        name="wrap",
        parse=values.flag,
        doc="If false, `run` itself is not emulated, and must put $MATRIX_LAUNCHER before each test program.",
    ),
    Key(
        name=scope.KEY,
        parse=scope.file_globs,
        doc="Globs of the files whose instructions count. The default is all but runtimes such as libc.",
    ),
    Key(
        name=crashes.KEY,
        parse=scope.file_globs,
        doc="Globs of the programs that a shell or make starts in order to see them crash.",
    ),
    *coverage_keys.KEYS,
    Key(
        name=MUST_CATCH,
        parse=values.unit_globs,
        doc="Globs of the kernels whose mutants the tests must catch. It implies --mutate for them.",
    ),
    Key(
        name=cross.SYSROOT_KEY,
        parse=cross.sysroot_packages,
        doc="Debian packages of the chip's architecture, such as Python, to unpack without installing them.",
    ),
    *(key for engine in emulators.by_name().values() for key in engine.keys),
)
