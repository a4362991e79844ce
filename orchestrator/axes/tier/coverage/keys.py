"""Define the keys `must_cover` and `must_run`."""

from __future__ import annotations

from orchestrator.axes.tier.evidence.scope import file_globs
from orchestrator.errors import SettingError, UsageError
from orchestrator.model import Cell, Key
from orchestrator.support import values

MUST_COVER, MUST_RUN = "must_cover", "must_run"


@values.takes(values.texts.schema)
def _kernel_globs(value: object) -> tuple[str, ...]:
    found = values.texts(value)
    if found and all(glob.startswith("!") for glob in found):
        raise UsageError("every glob excludes, so no kernel is asked for", 'put "*" before them')
    return found


KEYS = (
    Key(
        name=MUST_COVER,
        parse=file_globs,
        doc="Globs of binaries. The gate blocks unless each vector set in them runs in some passing cell.",
    ),
    Key(
        name=MUST_RUN,
        parse=_kernel_globs,
        doc="Globs of the kernels in the must_cover files that must each run in some passing cell.",
    ),
)


def check(cell: Cell) -> None:
    if cell.settings.options.get(MUST_RUN) and not cell.settings.options.get(MUST_COVER):
        hint = f'name the file that holds the kernels: {MUST_COVER} = ["build/libfoo.so"]'
        raise SettingError(MUST_RUN, f"{cell.id} has no {MUST_COVER}, so it has no kernels to run", hint)
