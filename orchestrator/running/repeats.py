"""Run a cell's plan, and then again with other variables if an axis asks for that after the first run."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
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
    with tempfile.TemporaryDirectory() as earlier:
        for number, repeat in enumerate(repeats):
            with run(replace(plan, env={**plan.env, **repeat.env})) as outcome:
                if number == 0 and plan.repeats:
                    repeats += plan.repeats(outcome)
                is_last = repeat is repeats[-1]
                tests_failed = (
                    len(repeats) > 1 and judge(cell, plan, outcome, ()).verdict is not Verdict.PASSED
                )
                if is_last or tests_failed:
                    if number:
                        shutil.copytree(earlier, outcome.evidence / Outcome.EARLIER)
                    judgement = conclude(outcome)
                    if number and tests_failed:
                        return replace(judgement, reason=f"{repeat.title}, {judgement.reason}")
                    return judgement
                kept = shutil.copytree(outcome.evidence, Path(earlier, str(number + 1)))
                shutil.copy(outcome.log, kept)
            discard_files()
    raise AssertionError("the last run always concludes")
