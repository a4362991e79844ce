"""The gate's last line says in words what blocks it."""

import pytest

from orchestrator.gate.decision import Blocker, Decision
from orchestrator.terminal.decision import as_text


@pytest.mark.parametrize(
    ("blockers", "words"),
    [
        ([("a", "stale")], "1 cell is stale"),
        ([("a", "failed"), ("b", "missing"), ("c", "missing")], "2 cells are missing, 1 cell failed"),
        ([("s", "uncovered"), ("s", "uncovered")], "1 suite has code that never ran"),
        ([("a", "expired"), ("b", "expired")], "2 waivers have expired"),
        ([("gate", "empty")], "no cell is planned"),
    ],
)
def test_a_blocked_gate_counts_each_kind_of_blocker(blockers, words):
    found = tuple(
        Blocker(subject=subject, kind=kind, reason="why", remedy="how") for subject, kind in blockers
    )
    text = as_text(Decision(blockers=found, waivers=(), uncovered={}), [])
    assert text.splitlines()[-1] == f"the gate is blocked: {words}"
