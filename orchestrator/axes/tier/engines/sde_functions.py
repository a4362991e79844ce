"""Read the per-function sections of Intel SDE's histogram.

SDE lists only the busiest functions, so these counts are lower bounds. Each thread has its own sections, and
their sum follows under `#GLOBAL FUNCTION TOTALS`. Only the sum is read.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from orchestrator.axes.tier.code_rows import Kind, RanCode, Reached
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.histogram import ROW, SET_ROW
from orchestrator.axes.tier.isa import Architecture

_START, _END = "#GLOBAL FUNCTION TOTALS", "# END_PER_FUNCTION_STATS"
_FUNCTION = re.compile(r"# \$dynamic-counts-for-function: (?P<name>.*?)(?: +IMG: (?P<image>.*))? at \[0x")
_CLONE = re.compile(r" \((\.[\w.]+)\)$")


def read_all(folders: Iterable[Path], architecture: Architecture) -> RanCode:
    ran = RanCode(is_whole=False)
    for path in (path for folder in folders for path in sorted(folder.glob("mix*"))):
        # The histogram's own reader has already said what is wrong with a file that cannot be read.
        with suppress(OSError), path.open(encoding="utf-8", errors="replace") as lines:
            for image, name, kind, count in _rows(lines, architecture):
                file = ran.file(image)
                file.totals[kind] += count
                file.sites.setdefault((spellings(name), kind), Reached(0)).count += count
    return ran


def _rows(lines: Iterator[str], architecture: Architecture) -> Iterator[tuple[str, str, Kind, int]]:
    if not any(line.startswith(_START) for line in lines):
        return
    function = None
    for line in lines:
        if line.startswith(_END):
            return
        function = _FUNCTION.match(line) or function
        if function and (row := ROW.fullmatch(line.strip())):
            # Code that is in no image is in no file either.
            image, key = function["image"] or GENERATED, row[1]
            image = "<vdso>" if image == "[vdso]" else image
            if key.startswith(SET_ROW):
                yield image, function["name"], ("", key.removeprefix(SET_ROW)), int(row[2])
            elif not key.startswith("*"):
                yield image, function["name"], (architecture.mnemonic_of(key), ""), int(row[2])


def spellings(signature: str) -> tuple[str, ...]:
    """SDE demangles `void ns::gemm<8>(float*)` whole. A glob is also tried on `ns::gemm<8>`, as elsewhere."""
    name = _CLONE.sub("", signature).removesuffix(" const")
    if name.endswith(")"):
        name = name[: _outermost(name, "(")]
    if "operator" not in name:
        name = name[_outermost(name, " ") + 1 :]
    return tuple(dict.fromkeys([name or signature, signature]))


def _outermost(text: str, wanted: str) -> int:
    """Return the last place of a character that no brackets enclose, or -1."""
    depth = 0
    for at in reversed(range(len(text))):
        depth += (text[at] in ")>") - (text[at] in "(<")
        if text[at] == wanted and depth == 0:
            return at
    return -1
