"""List the emulators. To add one, write a module here that defines `ENGINE`, and name it in `_MODULES`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import import_module

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.emulators.protocol import Engine
from orchestrator.axes.tier.isa import Chip
from orchestrator.errors import UnavailableError
from orchestrator.model import Site
from orchestrator.support.text import listed

__all__ = ["AUTO", "Engine", "by_name", "choose", "free_flags", "supplied_for", "survey"]

AUTO = "auto"
_MODULES = [
    "sde.engine",
    "translator",
    "bochs",
    "qemu",
]


@cache
def by_name() -> Mapping[str, Engine]:
    found = (import_module(f"{__name__}.{module}").ENGINE for module in _MODULES)
    return {engine.name: engine for engine in found}


def choose(wanted: str, chip: Chip, site: Site) -> Engine:
    """Return the emulator for a value of the `engine` key. Raises `UnavailableError` where there is none."""
    able = _serving(chip)
    if wanted != AUTO:
        if (engine := by_name()[wanted]) not in able:
            others = listed([f'"{other.name}"' for other in able], "or")
            hint = f"set engine to {others}, or remove the key" if able else "choose another chip"
            raise UnavailableError(f"{engine.title} cannot emulate {chip}", hint)
        return engine
    automatic = [engine for engine in able if engine.is_automatic]
    # What is installed must not change the choice. One of ours that is missing says how to get it.
    for engine in automatic:
        if not engine.how_to_get:
            return engine
    for engine in automatic:
        if engine.is_available(site):
            return engine
    if automatic:
        raise UnavailableError(f"only {automatic[0].title} can emulate {chip}", automatic[0].how_to_get)
    raise UnavailableError(
        f"no emulator supports {chip}", "`proofmatrix doctor` lists the chips that can run"
    )


@cache
def free_flags() -> tuple[str, ...]:
    """Return the flags of the chips that run on an emulator which proofmatrix builds."""
    return tuple(chip.flag for chip in isa.all_chips() if not all(e.how_to_get for e in _serving(chip)))


def supplied_for(flags: Iterable[str]) -> list[str]:
    """Return the titles of the emulators that can emulate these chips, and that the user must supply."""
    able = (engine for flag in flags for engine in _serving(isa.find_chip(flag)))
    return list(dict.fromkeys(engine.title for engine in able if engine.how_to_get))


def survey(site: Site) -> dict[str, str]:
    """Return the lines in which `doctor` says which chips this machine can emulate."""
    lines = {name: text for engine in by_name().values() for name, text in engine.survey(site).items()}
    ours = [engine for engine in by_name().values() if not engine.how_to_get and engine.is_available(site)]
    ready = [chip for chip in isa.all_chips() if any(engine.serves(chip) for engine in ours)]
    lines["chips"] = (
        " ".join(chip.flag for chip in ready) or "none, because our emulators need --runtime docker"
    )
    for engine in by_name().values():
        if engine.how_to_get:
            flags = [chip.flag for chip in isa.all_chips() if engine.serves(chip) and chip not in ready]
            lines[f"only with {engine.name}"] = " ".join(flags)
    return lines


def _serving(chip: Chip) -> list[Engine]:
    return [engine for engine in by_name().values() if engine.serves(chip)]
