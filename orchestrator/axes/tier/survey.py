"""The chips that this machine can give."""

from __future__ import annotations

import os

from orchestrator.axes.tier.engines import bochs, kit
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.model import Site


def survey(site: Site) -> dict[str, str]:
    given = site.environ.get(kit.VARIABLE)
    has_bochs = site.in_container or os.access(bochs.PROGRAM, os.X_OK)
    free = bochs.served_flags() if has_bochs else ()
    others = " ".join(flag for flag in chips.by_flag() if flag not in free)
    return {
        "Intel SDE": str(kit.open_kit(given, None).folder) if given else f"none: {kit.HOW_TO_GET}",
        "chips": " ".join(free) or "none without SDE: the free emulator needs --runtime docker",
        "only with SDE": others,
    }
