"""Define the keys `must_cover` and `must_run`."""

from __future__ import annotations

from orchestrator.axes.tier.evidence.scope import file_globs
from orchestrator.errors import SettingError
from orchestrator.model import Cell, Key
from orchestrator.support import globs
from orchestrator.units import MUST_RUN as MUST_RUN

MUST_COVER = "must_cover"


KEYS = (
    Key(
        name=MUST_COVER,
        parse=file_globs,
        doc="Globs of the binaries whose kernels and vector sets must each run in some passing cell. "
        "The default is the project's own programs and libraries, and [] asks for none.",
    ),
)


def takes_own_files(cell: Cell) -> bool:
    """Say whether `must_cover` has its default, less any files that it excludes."""
    stated = cell.settings.options.get(MUST_COVER)
    return stated is None or (bool(stated) and all(map(globs.excludes, stated)))


def must_run(cell: Cell) -> tuple[str, ...]:
    return tuple(cell.settings.options.get(MUST_RUN, ("*",)))


def check(cell: Cell) -> None:
    if cell.settings.options.get(MUST_RUN) and cell.settings.options.get(MUST_COVER) == ():
        hint = f"remove {MUST_COVER}, or name the file that holds the kernels in it"
        raise SettingError(
            MUST_RUN, f"{cell.id} has an empty {MUST_COVER}, so it has no kernels to run", hint
        )
