"""Run a cell's plan, and then again with other variables if an axis asks for that after the first run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from orchestrator.axes import axes_of
from orchestrator.model import Cell, Evidence, Outcome, Plan, Repeat, Verdict
from orchestrator.running.verdict import Judgement, judge
from orchestrator.support.text import listed


def judge_all_runs(
    cell: Cell,
    plan: Plan,
    run: Callable[[Plan], AbstractContextManager[Outcome]],
    keep_only_run: Callable[[Outcome], None],
    discard_files: Callable[[], None],
) -> Judgement:
    """Conclude from the last run, or from the first that does not pass.

    Each run gets a new sandbox, so that none finds what another left. An axis that asks for repeats
    judges them together. Every other axis judges each run alone, and the tests' reports are read so too.
    """
    repeats = [Repeat(title="", env={})]
    # These stay in memory, since they are not masked, and a run that is killed must leave no secret behind.
    earlier: dict[Path, bytes] = {}
    first: Judgement | None = None
    for number, repeat in enumerate(repeats, start=1):
        with run(replace(plan, env={**plan.env, **repeat.env})) as outcome:
            if number == 1:
                for ask in plan.repeats.values():
                    repeats += ask(outcome)
            if len(repeats) == 1:
                evidence = _evidence(cell, plan, outcome, ())
                keep_only_run(outcome)
                return judge(cell, plan, outcome, evidence)
            evidence = [
                axis.judge(cell, plan, outcome) for axis in axes_of(cell) if axis.name not in plan.repeats
            ]
            alone = judge(cell, plan, outcome, evidence)
            first = first or alone
            has_passed = _compared(alone, first).verdict is Verdict.PASSED
            if number == len(repeats) or not has_passed:
                _write(earlier, outcome.evidence / Outcome.EARLIER)
                judgement = judge(cell, plan, outcome, _evidence(cell, plan, outcome, evidence))
                if has_passed or number == 1:
                    return judgement
                if alone.verdict is Verdict.PASSED:
                    judgement = _compared(judgement, first)
                return replace(judgement, reason=f"{repeat.title}, {judgement.reason}")
            earlier[Path(str(number), outcome.log.name)] = outcome.log.read_bytes()
            for path in filter(Path.is_file, outcome.evidence.rglob("*")):
                earlier[Path(str(number), path.relative_to(outcome.evidence))] = path.read_bytes()
        discard_files()
    raise AssertionError("the last run always concludes")


def _evidence(cell: Cell, plan: Plan, outcome: Outcome, known: Sequence[Evidence]) -> list[Evidence]:
    by_axis = {each.axis: each for each in known}
    return [by_axis.get(axis.name) or axis.judge(cell, plan, outcome) for axis in axes_of(cell)]


def _compared(judgement: Judgement, first: Judgement) -> Judgement:
    """Fail a run whose files of `same` are not the first run's. The gate sees only the last run's."""
    paths = sorted({path for path, _ in judgement.digests.items() ^ first.digests.items()})
    if not paths:
        return judgement
    reason = f"the files of `same` differ from those of the first run: {listed(paths, most=3)}"
    hint = "make the outputs agree, or run each value in a cell of its own to see the first difference"
    return replace(judgement, verdict=Verdict.FAILED, reason=f"{reason}\nhint: {hint}")


def _write(files: Mapping[Path, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
