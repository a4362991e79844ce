"""Carry a cell's failures into its later records, and find those that count against a pass."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.model import Record, Verdict
from orchestrator.model.records import Failure

#: These facts mean the same on every machine.
_PORTABLE_CONDITIONS = ("runtime", "base_image_id", "passed_env", "absent_inputs")
#: Each machine builds its own images, and seals the values of variables with its own key.
_CONDITIONS = (*_PORTABLE_CONDITIONS, "image_id", "passed_env_seal")
#: A token that is new in each run makes each failure a new one, and a record must not grow without end.
_MOST_KEPT = 20


def failures_of(record: Record) -> tuple[Failure, ...]:
    """Return the failures that a record carries, with its own last. Each set of conditions has only one."""
    if record.verdict is not Verdict.FAILED:
        return record.failures
    conditions = {name: record.facts[name] for name in (*_CONDITIONS, "build") if name in record.facts}
    own = Failure(started=record.started, reason=record.reason.partition("\n")[0], facts=conditions)
    others = [failure for failure in record.failures if failure.facts != conditions]
    return (*others, own)[-_MOST_KEPT:]


def failures_against(passed: Record, holder: Record) -> list[Failure]:
    """Return the failures in `holder` that came about under the same conditions as a pass."""
    if holder.fingerprint != passed.fingerprint:
        return []
    compared = _CONDITIONS if holder is passed else _PORTABLE_CONDITIONS
    return [failure for failure in failures_of(holder) if _agree(failure.facts, passed.facts, compared)]


def _agree(failed: Mapping[str, str], passed: Mapping[str, str], compared: tuple[str, ...]) -> bool:
    # What an earlier build left behind may have caused the failure, and a clean build does away with that.
    if failed.get("build") == "incremental" and passed.get("build") == "clean":
        return False
    return all(failed.get(name) == passed.get(name) for name in compared)
