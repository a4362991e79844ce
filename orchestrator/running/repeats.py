"""Run a cell's plan, and then again with other variables if an axis asks for that after the first run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

from orchestrator.model import Cell, Outcome, Plan, Repeat, Verdict
from orchestrator.running.verdict import Judgement, judge


def judge_all_runs(
    cell: Cell,
    plan: Plan,
    run: Callable[[Plan], AbstractContextManager[Outcome]],
    conclude: Callable[[Outcome], Judgement],
    discard_files: Callable[[], None],
) -> Judgement:
    """Conclude from the last run, or from the first whose tests do not pass, with the evidence of all.

    Each run gets a new sandbox, so that none finds what another left. Its reports are judged alone.
    """
    repeats = [Repeat(title="", env={})]
    # These stay in memory, since they are not masked, and a run that is killed must leave no secret behind.
    earlier: dict[Path, bytes] = {}
    for number, repeat in enumerate(repeats, start=1):
        with run(replace(plan, env={**plan.env, **repeat.env})) as outcome:
            if number == 1 and plan.repeats:
                repeats += plan.repeats(outcome)
            tests_failed = len(repeats) > 1 and judge(cell, plan, outcome, ()).verdict is not Verdict.PASSED
            if number == len(repeats) or tests_failed:
                _write(earlier, outcome.evidence / Outcome.EARLIER)
                judgement = conclude(outcome)
                if number > 1 and tests_failed:
                    return replace(judgement, reason=f"{repeat.title}, {judgement.reason}")
                return judgement
            earlier[Path(str(number), outcome.log.name)] = outcome.log.read_bytes()
            for path in filter(Path.is_file, outcome.evidence.rglob("*")):
                earlier[Path(str(number), path.relative_to(outcome.evidence))] = path.read_bytes()
        discard_files()
    raise AssertionError("the last run always concludes")


def _write(files: Mapping[Path, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
