"""Present what a scan found as JSON and as text."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from orchestrator.axes.abilities import Findings
from orchestrator.axes.tier import emulators, isa
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.scan.kernels import Contents
from orchestrator.axes.tier.scan.levels import best_chip
from orchestrator.model import Evidence, Record, Verdict
from orchestrator.support.text import listed

_EXAMPLES = 3
_EXAMPLES_WIDTH = 60


def findings(files: Mapping[Path, Contents], records: Sequence[Record]) -> Findings:
    functions: dict[str, Counter[str]] = defaultdict(Counter)
    on_no_chip = set()
    for contents in files.values():
        for isa_set, counts in contents.sets.items():
            functions[isa_set].update(counts)
            if isa_set not in isa.architectures()[contents.architecture].isa_sets:
                on_no_chip.add(isa_set)
    sets = sorted(functions)
    kernels = _kernels_by_chip(list(files.values()))
    data = {
        "isa_sets": sets,
        "chips": list(kernels),
        "kernels": kernels,
        "never_executed": _never_executed(files, records),
        "instructions": {isa_set: functions[isa_set].total() for isa_set in sets},
        "functions": {isa_set: _examples(functions[isa_set]) for isa_set in sets},
        "on_no_chip": sorted(on_no_chip),
        "need_sde": [flag for flag in kernels if flag not in emulators.free_flags()],
        "files": [
            {"path": str(path), "isa_sets": sorted(contents.sets), "undecoded": contents.undecoded}
            for path, contents in files.items()
        ],
    }
    return Findings(text="\n".join(_lines(data)), data=data)


def _kernels_by_chip(files: Sequence[Contents]) -> dict[str, int]:
    """Return one chip for each level of dispatch, with its number of kernels.

    One new chip has every set, but a dispatcher gives it only the best kernels, and the others never run.
    """
    counts: Counter[str] = Counter()
    for contents in (each for each in files if each.sets):
        architecture = isa.architectures()[contents.architecture]
        counts.update(best_chip(architecture, kernel.sets) for kernel in contents.kernels)
        if not any(each.kernels for each in files):
            counts[best_chip(architecture, contents.sets)] = 0
    return {chip.flag: counts[chip.flag] for chip in isa.all_chips() if chip.flag in counts}


def _never_executed(files: Mapping[Path, Contents], records: Sequence[Record]) -> list[str] | None:
    """Return the sets on which `must_cover` would block. Like the gate, it counts only passing cells."""
    passed = [record for record in records if record.verdict is Verdict.PASSED]
    if not (
        judged := [evidence for record in passed for evidence in record.evidence if evidence.axis == AXIS]
    ):
        return None
    never: set[str] = set()
    for path, contents in files.items():
        never.update(set(contents.required_sets).difference(*(_executed(path, each) for each in judged)))
    return sorted(never)


def _executed(path: Path, evidence: Evidence) -> Iterator[str]:
    """Yield the sets that a cell executed in a file of this name. The cell knew it by another path."""
    ran_by_file = evidence.coverage.ran_by_file if evidence.coverage else {}
    for file, sets in ran_by_file.items():
        if _without_version(PurePosixPath(file).name) == _without_version(path.name):
            yield from sets


def _without_version(name: str) -> str:
    """Turn `libz.so.1.3` into `libz.so`, since the two are usually links to one file."""
    return name.rstrip(".0123456789") if ".so." in name else name


def _examples(counts: Counter[str]) -> list[str]:
    return sorted(filter(None, counts), key=lambda name: (-counts[name], name))[:_EXAMPLES]


def _lines(data: Mapping[str, Any]) -> Iterator[str]:
    for file in data["files"]:
        if file["undecoded"]:
            yield (
                f"warning: {_one_line(file['path'])}: the decoder does not know the instruction at "
                f"{file['undecoded']} place(s), so it may have missed the newest sets"
            )
    if not data["isa_sets"]:
        yield "no vector instructions were found"
        return
    yield from _table(data)
    yield ""
    if data["never_executed"] is None:
        yield "no tier cell has a fresh, passing record, so what has been executed is not known"
    else:
        yield f"never executed: {', '.join(data['never_executed']) or 'none'}"
    if data["on_no_chip"]:
        yield f"no chip of ours has {listed(data['on_no_chip'], 'or')}, so must_cover needs a waiver"
    if licensed := [flag for flag in data["chips"] if flag not in emulators.free_flags()]:
        yield f"only {listed(emulators.supplied_for(licensed), 'or')} can emulate {listed(licensed)}"
    if any(data["kernels"].values()):
        counts = ", ".join(f"{flag} {count}" for flag, count in data["kernels"].items())
        yield f"kernels by the oldest chip that can run them: {counts}"
    if data["chips"]:
        yield f"tier = {json.dumps(data['chips'])}"


def _table(data: Mapping[str, Any]) -> Iterator[str]:
    never = data["never_executed"]
    advised = [isa.find_chip(flag) for flag in data["chips"]]
    ordinary = {name for architecture in isa.architectures().values() for name in architecture.ordinary_sets}
    rows = [("ISA set", "instructions", "chips", "" if never is None else "executed", "functions")]
    for isa_set in data["isa_sets"]:
        flags = " ".join(chip.flag for chip in advised if isa_set in chip.sets) or "-"
        executed = "" if never is None or isa_set in ordinary else "never" if isa_set in never else "yes"
        examples = _fitted(data["functions"][isa_set])
        rows.append((isa_set, str(data["instructions"][isa_set]), flags, executed, examples))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [text.ljust(width) for text, width in zip(row, widths, strict=True)]
        cells[1] = row[1].rjust(widths[1])
        yield "  ".join(filter(None, cells)).rstrip()


def _fitted(names: list[str]) -> str:
    """Return as many whole names as fit, or the start of the first."""
    names = [_one_line(name) for name in names]
    while len(text := ", ".join(names)) > _EXAMPLES_WIDTH and len(names) > 1:
        names.pop()
    return text if len(text) <= _EXAMPLES_WIDTH else f"{text[: _EXAMPLES_WIDTH - 3]}..."


def _one_line(text: str) -> str:
    return text if text.isprintable() else ascii(text)[1:-1]
