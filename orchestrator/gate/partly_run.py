"""Find the required kernels that count as having run, although much of their code never did.

A kernel that gets only tiny inputs runs the code before and after its main loop, and never the loop itself.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from orchestrator.model import Evidence
from orchestrator.support.text import listed, percent

#: An untested tail usually leaves a kernel above this share, and a dead main loop leaves it below.
_ENOUGH = 2 / 3
_MOST_LISTED = 10


class PartlyRun:
    """Keeps the largest share that any passing cell ran of each required kernel."""

    def __init__(self) -> None:
        #: The shares are listed by suite, and then by the kernel's name, file and machine.
        self._shares: dict[str, dict[tuple[str, str, str], float]] = defaultdict(dict)

    def add(self, suite: str, evidence: Evidence) -> None:
        shares = self._shares[suite]
        for need in evidence.needs:
            if need.share is not None:
                kernel = need.name, need.file, need.machine
                shares[kernel] = max(need.share, shares.get(kernel, 0))

    def lines(self) -> Iterator[str]:
        for suite, shares in sorted(self._shares.items()):
            low = sorted((share, kernel[0]) for kernel, share in shares.items() if share < _ENOUGH)
            if names := [f"{name} ({percent(share)})" for share, name in low]:
                yield (
                    f"{suite}: no cell ran even two thirds of the vector instructions of "
                    f"{listed(names, most=_MOST_LISTED)}; check that the tests' inputs reach the main loop"
                )
