"""Carry a cell's failures into its later records, and find those that count against a pass."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.model import Record, Verdict
from orchestrator.model.records import Failure

#: The facts whose names begin like this say in which image, and with which variables, a cell ran.
_CONDITIONS = ("runtime", "base_image_id", "image_id", "passed_env", "absent_inputs", "build")
#: Each edit and each new token makes a failure a new one, and a record must not grow without end.
_MOST_KEPT = 20


def failures_of(record: Record) -> tuple[Failure, ...]:
    """Return the failures that a record carries, with its own last. Each set of conditions has only one."""
    if record.verdict is not Verdict.FAILED:
        return record.failures
    own = Failure(
        started=record.started,
        reason=record.reason.partition("\n")[0],
        fingerprint=record.fingerprint,
        facts=_conditions(record.facts),
    )
    others = [old for old in record.failures if (old.fingerprint, old.facts) != (own.fingerprint, own.facts)]
    return (*others, own)[-_MOST_KEPT:]


def failures_against(passed: Record, holder: Record) -> list[Failure]:
    """Return the failures in `holder` that came about with the inputs and conditions of a pass."""
    same_inputs = [failure for failure in failures_of(holder) if failure.fingerprint == passed.fingerprint]
    conditions = _conditions(passed.facts)
    return [each for each in same_inputs if _agree(each.facts, conditions, one_folder=holder is passed)]


def _conditions(facts: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in facts.items() if name.startswith(_CONDITIONS)}


def _agree(failed: Mapping[str, str], passed: Mapping[str, str], *, one_folder: bool) -> bool:
    """Say whether the conditions are the same. Those that cannot be compared count as the same."""
    # What an earlier build left behind may have caused the failure, and a clean build does away with that.
    if failed.get("build") == "incremental" and passed.get("build") == "clean":
        return False
    compared = {*failed, *passed} - {"build", "passed_env_key"}
    # Each machine builds its own images, and seals the values of variables with its own key.
    if not one_folder:
        compared.discard("image_id")
    if failed.get("passed_env_key") != passed.get("passed_env_key"):
        compared.discard("passed_env_seal")
    return all(failed.get(name) == passed.get(name) for name in compared)
