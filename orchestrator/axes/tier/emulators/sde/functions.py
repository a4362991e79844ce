"""Adapt Intel SDE's histograms, and place what their per-function sections list.

SDE lists only the busiest functions, so the rest stays in no file. Each thread has its own sections, and
their sum follows under `#GLOBAL FUNCTION TOTALS`. Only the sum is read.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.emulators import mix_files
from orchestrator.axes.tier.emulators.code_rows import Kind, RanCode, RanFile, Reached
from orchestrator.axes.tier.emulators.histogram import ROW, SET_ROW
from orchestrator.axes.tier.isa import Architecture

_START, _END = "#GLOBAL FUNCTION TOTALS", "# END_PER_FUNCTION_STATS"
_FUNCTION = re.compile(r"# \$dynamic-counts-for-function: (?P<name>.*?)(?: +IMG: (?P<image>.*))? at \[0x")
#: A row of the table of the files that a process loaded, which has the path and two addresses.
_LOADED_FILE = re.compile(r"(/.*?)\s+[0-9a-f]+\s+[0-9a-f]+\s*")
_CLONE = re.compile(r" \((\.[\w.]+)\)$")
UNDERCOUNT = "Intel SDE does not count a process that is killed or that goes on to exec"


def read_all(folders: Sequence[Path], architecture: Architecture) -> RanCode:
    totals = mix_files.read_all(folders, architecture)
    # Counts are written at exit, and nothing shows reliably that some process never got that far.
    ran = RanCode(undercount=UNDERCOUNT, flaw=totals.flaw)
    for folder in folders:
        for path in mix_files.paths_in(folder):
            # The flaw already says what is wrong with a file that cannot be read.
            with suppress(OSError):
                _add_process(ran, path, architecture)
    ran.unplaced = totals.everything(architecture).without(ran.everything(architecture))
    return ran


def _add_process(ran: RanCode, path: Path, architecture: Architecture) -> None:
    with path.open(encoding="utf-8", errors="replace") as lines:
        writer = _writer_of_code(lines)
        lines.seek(0)
        rows = list(_rows(lines, architecture))
    if runtimes.is_virtual_machine(writer):
        ran.unplaced_runtime = writer
    for image, name, kind, count in rows:
        if image == GENERATED:
            file = ran.files.setdefault((GENERATED, writer), RanFile(path=GENERATED, writer=writer))
        else:
            file = ran.file(image)
        file.totals[kind] += count
        file.sites.setdefault((spellings(name), kind), Reached(0)).count += count


def _writer_of_code(lines: Iterable[str]) -> str:
    """Return the runtime among a process's files that generates code of its own, or "" if there is none."""
    for line in lines:
        loaded = _LOADED_FILE.fullmatch(line) if line.startswith("/") else None
        function = _FUNCTION.match(line)
        runtime = runtimes.by_file(loaded[1] if loaded else (function and function["image"]) or "")
        if runtimes.writes_code(runtime):
            return runtime
    return ""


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
    """Return the names that a glob is tried on: `ns::gemm<8>`, and SDE's `void ns::gemm<8>(float*)`."""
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
