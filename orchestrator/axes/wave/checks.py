"""Turn what the driver and a validation layer found into the trips of a cell's checks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from orchestrator.axes.excuses import is_excused
from orchestrator.axes.wave.notes import Finding, ValidationError
from orchestrator.axes.wave.observed import Observed
from orchestrator.model import Cell, Check, Outcome, Trip, checks_on

LIMITS = "limits"
CHECKS = tuple(Check(name=name, is_default=True) for name in ("barriers", "races", LIMITS))
#: A validation layer that comes before ours in the chain tells us nothing, but it prints this.
VALIDATION_CUE = "Validation Error: [ "
_PRINTED_ERROR = re.compile(rf"{re.escape(VALIDATION_CUE)}(\S+) \]")


def trips(cell: Cell, seen: Observed, outcome: Outcome) -> list[Trip]:
    """Return the first trip of each check in each shader, apart from those that the cell excuses."""
    entries = cell.settings.checks
    names = checks_on(CHECKS, entries)
    found: dict[tuple[str, str], Trip] = {}
    for trip, spellings in (*_in_shaders(seen), *_of_validation(seen, outcome)):
        if trip.check in names and not is_excused(trip.check, spellings, entries):
            found.setdefault((trip.check, trip.function), trip)
    return list(found.values())


def facts(cell: Cell, seen: Observed) -> dict[str, str]:
    names = ", ".join(checks_on(CHECKS, cell.settings.checks))
    if not names:
        return {}
    if seen.device.is_ours:
        return {"checks": names}
    return {"unchecked": f"{names}: only the software device makes them, apart from validation errors"}


def _in_shaders(seen: Observed) -> Iterator[tuple[Trip, list[str]]]:
    shaders = dict.fromkeys(tally.shader for tally in seen.everywhere)
    for finding in seen.notes.findings:
        # The driver runs shaders of its own too, which the layer never sees.
        for shader in filter(finding.subject.is_of, shaders):
            yield _trip(finding, seen.names.of(shader)), [*seen.names.spellings(shader), shader.hash]


def _trip(finding: Finding, name: str) -> Trip:
    places = " and ".join(dict.fromkeys(filter(None, (str(finding.place), str(finding.other)))))
    return Trip(
        check=finding.check,
        function=name,
        problem=f"at size {finding.subject.size}: {finding.problem}",
        instruction="" if finding.place.line else places,
        source=places if finding.place.line else "",
        test=finding.test,
    )


def _of_validation(seen: Observed, outcome: Outcome) -> Iterator[tuple[Trip, list[str]]]:
    log = outcome.cued_lines
    if log is None:
        log = outcome.log.read_text("utf-8", "replace") if outcome.log.is_file() else ""
    for earlier in outcome.evidence_of_runs()[:-1]:
        log += (earlier / outcome.log.name).read_text("utf-8", "replace")
    printed = [ValidationError(rule, "see the cell's log", "") for rule in _PRINTED_ERROR.findall(log)]
    for error in (*seen.notes.validation_errors, *printed):
        problem = f"is broken, says the validation layer: {error.message.rstrip('.')}"
        yield Trip(check=LIMITS, function=error.rule, problem=problem, test=error.program), [error.rule]
