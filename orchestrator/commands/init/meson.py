"""Propose a suite for a Meson project."""

from __future__ import annotations

import re

from orchestrator.axes.starting import Suite
from orchestrator.commands.init import native
from orchestrator.commands.init.sources import Sources

_OPTION = re.compile(r"\boption\s*\(\s*'([\w-]+)'[^)]*?\btype\s*:\s*'(boolean|feature)'")
_VALUES_THAT_ENABLE = {"boolean": "true", "feature": "enabled"}


def propose(sources: Sources) -> Suite | None:
    """Return a suite in which `build` makes every test program, so that no compiler is emulated."""
    if not sources.at_top("meson.build") or not sources.has_native_code:
        return None
    setup = [f"meson setup {native.FOLDER} --buildtype=release"]
    for name, kind in _OPTION.findall(native.text_of(sources, ["meson.options", "meson_options.txt"])):
        if native.turns_on_tests(name):
            setup.append(f"-D{name}={_VALUES_THAT_ENABLE[kind]}")
    build = f"{native.DEBUG_FLAGS}{' '.join(setup)}\nninja -C {native.FOLDER} all meson-test-prereq"
    text = native.text_of(sources, sources.named("meson.build"))
    keys = native.build_keys(["meson", "pkgconf"], text, build)
    # Meson's own limit of 30 seconds is too short under an emulator. The cell's `timeout` still holds.
    keys["run"] = f'meson test -C {native.FOLDER} --no-rebuild --print-errorlogs --timeout-multiplier 0 "$@"'
    keys["junit"] = f"{native.FOLDER}/meson-logs/testlog*.junit.xml"
    return Suite(name="meson", found="Meson", keys=keys)
