"""What a scan found, as JSON and as text."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from orchestrator.axes.abilities import Findings
from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.engines import bochs
from orchestrator.axes.tier.isa.x86 import chips
from orchestrator.axes.tier.scan.contents import Contents
from orchestrator.axes.tier.scan.cover import fewest_chips
from orchestrator.axes.tier.wording import listed
from orchestrator.model import Record, Verdict

_EXAMPLES = 3
_EXAMPLES_WIDTH = 60


def findings(files: Sequence[Contents], records: Sequence[Record]) -> Findings:
    functions: dict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        for isa_set, counts in file.sets.items():
            functions[isa_set].update(counts)
    sets = sorted(functions)
    flags = fewest_chips(sets, bochs.served_flags())
    data = {
        "isa_sets": sets,
        "chips": flags,
        "never_executed": _never_executed(sets, records),
        "instructions": {isa_set: functions[isa_set].total() for isa_set in sets},
        "functions": {isa_set: _examples(functions[isa_set]) for isa_set in sets},
        "on_no_chip": [isa_set for isa_set in sets if isa_set not in chips.isa_sets()],
        "need_sde": [flag for flag in flags if flag not in bochs.served_flags()],
        "files": [
            {"path": str(file.path), "isa_sets": sorted(file.sets), "undecoded": file.undecoded}
            for file in files
        ],
    }
    return Findings(text="\n".join(_lines(data)), data=data)


def _never_executed(sets: list[str], records: Sequence[Record]) -> list[str] | None:
    sound = [record for record in records if record.verdict in (Verdict.PASSED, Verdict.UNPROVEN)]
    covered = [evidence.covered for record in sound for evidence in record.evidence if evidence.axis == AXIS]
    return sorted(set(sets).difference(*covered)) if covered else None


def _examples(counts: Counter[str]) -> list[str]:
    return sorted(filter(None, counts), key=lambda name: (-counts[name], name))[:_EXAMPLES]


def _lines(data: Mapping[str, Any]) -> Iterator[str]:
    for file in data["files"]:
        if file["undecoded"]:
            yield (
                f"warning: {_one_line(file['path'])}: the decoder does not know the instruction at "
                f"{file['undecoded']} place(s); AVX10.2, APX and the newest AMX sets would be missed"
            )
    if not data["isa_sets"]:
        yield "no vector instructions found"
        return
    yield from _table(data)
    yield ""
    if data["never_executed"] is None:
        yield "no tier cell has a fresh record, so what has been executed is not known"
    else:
        yield f"never executed: {', '.join(data['never_executed']) or 'none'}"
    if data["on_no_chip"]:
        yield f"no Intel chip has {listed(data['on_no_chip'], 'or')}"
    if data["need_sde"]:
        yield f"only Intel SDE can be {listed(data['need_sde'], 'or')}"
    if data["chips"]:
        yield f"tier = {json.dumps(data['chips'])}"


def _table(data: Mapping[str, Any]) -> Iterator[str]:
    never = data["never_executed"]
    rows = [("ISA set", "instructions", "chips", "" if never is None else "executed", "functions")]
    for isa_set in data["isa_sets"]:
        flags = " ".join(flag for flag in chips.having(isa_set) if flag in data["chips"]) or "-"
        executed = "" if never is None else "never" if isa_set in never else "yes"
        examples = _fitted(data["functions"][isa_set])
        rows.append((isa_set, str(data["instructions"][isa_set]), flags, executed, examples))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [text.ljust(width) for text, width in zip(row, widths, strict=True)]
        cells[1] = row[1].rjust(widths[1])
        yield "  ".join(filter(None, cells)).rstrip()


def _fitted(names: list[str]) -> str:
    """As many whole names as fit, or the start of the first."""
    names = [_one_line(name) for name in names]
    while len(text := ", ".join(names)) > _EXAMPLES_WIDTH and len(names) > 1:
        names.pop()
    return text if len(text) <= _EXAMPLES_WIDTH else f"{text[: _EXAMPLES_WIDTH - 3]}..."


def _one_line(text: str) -> str:
    return text if text.isprintable() else ascii(text)[1:-1]
