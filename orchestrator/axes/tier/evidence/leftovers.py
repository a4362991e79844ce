"""Allow for the processes that were killed: by the launcher when the command ended, or under a script.

Such a process may be a test that had yet to fail, so the emulator keeps its work out of the counts. It may
also be a server that has done its job, so it does not fail the cell by itself.
"""

from __future__ import annotations

from orchestrator.axes.tier.constants import AXIS
from orchestrator.axes.tier.emulators.code_rows import RanCode
from orchestrator.axes.tier.emulators.histogram import Histogram
from orchestrator.axes.tier.emulators.protocol import Finding
from orchestrator.axes.tier.evidence.counts import CodeCounts
from orchestrator.axes.tier.isa import Architecture, Chip, architecture_of
from orchestrator.model import Cell, Verdict
from orchestrator.support.text import listed


def killed(code: RanCode) -> str:
    """Return the command lines of the killed processes, or "" if there were none."""
    commands = dict.fromkeys(code.killed)
    return listed([f"`{command}`" for command in commands], most=5)


def allowing_for(finding: Finding, code: RanCode, counts: CodeCounts, cell: Cell, chip: Chip) -> Finding:
    """Withdraw a pass if a killed process ran what a witness forbids, and explain missing evidence."""
    commands = killed(code)
    if not commands:
        return finding
    unfinished = _unfinished_work(counts, architecture_of(chip))
    seen = [witness for witness in cell.settings.witness.get(AXIS, ()) if unfinished.count(witness.name)]
    cause = f"a signal or the end of the command killed {commands}"
    forbidden = [witness.name for witness in seen if not witness.is_positive]
    if finding.verdict is Verdict.PASSED and forbidden:
        reason = f"a killed process ran {listed(forbidden)}, which a witness forbids\n{cause}"
        return Finding(Verdict.UNPROVEN, f"{forbidden[0]} in a killed process", reason)
    if finding.verdict is Verdict.UNPROVEN and seen:
        hint = "a killed process's work is no evidence; let it exit, and wait for it as in `./test & wait $!`"
        statement = finding.reason.partition("\nhint: ")[0]
        return finding._replace(reason=f"{statement}\n{cause}\nhint: {hint}")
    return finding


def _unfinished_work(counts: CodeCounts, architecture: Architecture) -> Histogram:
    work = Histogram(architecture=architecture)
    for file in counts.files:
        if file.is_evidence:
            work.add_totals(file.ran.unfinished)
    return work
