"""Check the parsed JSON of a record, and convert it. Unknown keys are ignored, so a format can gain some.

The text is parsed elsewhere, since msgspec would refuse the lone surrogates that stand for invalid UTF-8.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta, Struct, convert

from orchestrator.model import Evidence, Record
from orchestrator.units import Coverage, Unit

_Seconds = Annotated[float, Meta(ge=0, le=1e12)]


class _Case(Struct, gc=False):
    seconds: _Seconds = 0


class _Fingerprint(Struct):
    ignored: Any


class _Judgement(Struct):
    reason: Any
    summary: Any
    witnesses: Any
    counts: Any
    facts: Any
    cases: list[_Case]


class _Whole(Struct):
    """These fields have defaults in the model, but a record that lacks one is not whole."""

    reason: Any
    fingerprint: _Fingerprint
    seconds: _Seconds
    cases: list[_Case]
    evidence: list[_Judgement]
    facts: Any
    log_tail: Any


def record_of(data: dict[str, Any]) -> Record:
    """Raises `ValueError`, which names the place, if the record is not whole."""
    record = convert(data, Record)
    convert(data, _Whole)
    return record


class _Need1(Struct):
    file: str
    name: str
    #: This is a kernel's highest set. It is empty where `name` is a feature.
    needs: str = ""
    machine: str = ""
    met: bool = False
    symbol: str = ""
    could_run_at: str = ""
    share: float | None = None


class _Judgement1(Struct):
    covered: list[str]
    uncovered: list[str]
    required: list[str]
    needs: list[_Need1] = []


class _Record1(Struct):
    evidence: list[_Judgement1]


def record_of_format_1(data: dict[str, Any]) -> Record:
    """Format 1 lists features and required kernels beside a judgement's `coverage`. Move them into it."""
    record = record_of(data)
    evidence = []
    for found, lists in zip(record.evidence, convert(data, _Record1).evidence, strict=True):
        if lists.covered or lists.uncovered or lists.required or lists.needs:
            coverage = _coverage(found, lists, record.axes.get(found.axis, ""))
            evidence.append(replace(found, coverage=coverage))
        else:
            evidence.append(found)
    return replace(record, evidence=tuple(evidence))


def _coverage(evidence: Evidence, lists: _Judgement1, value: str) -> Coverage:
    coverage = evidence.coverage or Coverage(values=(value,))
    features = [Unit(name=name, ran_at=coverage.values) for name in lists.covered]
    features += [Unit(name=name) for name in lists.uncovered]
    # Where there are needs, `required` only repeats their features without the files.
    needs = lists.needs or [_Need1(file="", name=name, met=name in lists.covered) for name in lists.required]
    units = list(coverage.units)
    for need in needs:
        unit = Unit(
            file=need.file,
            name=need.name,
            ran_at=coverage.values if need.met else (),
            required=True,
            symbol=need.symbol,
            could_run_at=(need.could_run_at,) if need.could_run_at else (),
            share=need.share,
        )
        if need.needs:
            units.append(replace(unit, sets=(need.needs,)))
        else:
            features.append(unit)
    machine = needs[0].machine if needs else ""
    return replace(coverage, machine=machine, units=tuple(units), features=tuple(features))
