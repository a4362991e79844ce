"""Read the Test Anything Protocol (TAP), versions 12 to 14. A file may hold several streams in a row."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from orchestrator.model import Case, CaseStatus
from orchestrator.testreports import report as limits
from orchestrator.testreports.drivers import tells_of_crash
from orchestrator.testreports.drivers.base import Result
from orchestrator.testreports.report import MESSAGE_CHARACTERS, Excerpt, Report, UnreadableReport, shortened

_POINT = re.compile(r"(not )?ok(?:$| +(\d{1,12}\b)? *(?:- )?(.*))")
_PLAN = re.compile(r"1\.\.(\d{1,12}) *(?:#.*)?")
_DIRECTIVE = re.compile(r"(?:^|(?<=\s))#\s*(skip|todo\b)\S*\s*(.*)", re.IGNORECASE)
_REMARK = re.compile(r" # (?:timeout after .*|time=.*|in \d+ ms)$")
_TOTAL = re.compile(r"# (pass|suites|cancelled) (\d{1,12})")
#: In the summary of `prove`. The low seven bits of a wait status are the signal.
_WAIT_STATUS = re.compile(r"(\S+) +\(Wstat: (\d{1,6}) ")
_INDENT = 4
_MOST_LEVELS = 100


@dataclass
class _Level:
    """The test points of a stream, or those of one subtest."""

    cases: list[Case] = field(default_factory=list)
    planned: int | None = None
    seen: int = 0


@dataclass
class _Point:
    """A test point, whose diagnostics are still being read."""

    found: re.Match[str]
    number: int
    depth: int
    subtest: _Level | None
    diagnostics: Excerpt = field(default_factory=Excerpt)


def read_tap(text: Iterable[str], name: str) -> Report:
    return _Reader(name).read(text)


class _Reader:
    def __init__(self, name: str) -> None:
        self._report = Report([], name)
        self._levels = [_Level()]
        self._point: _Point | None = None
        #: The indent of the YAML block that is open.
        self._yaml: int | None = None
        self._points = 0

    def read(self, text: Iterable[str]) -> Report:
        for number, line in enumerate(text, 1):
            words = line.lstrip(" ")
            indent = len(line) - len(words)
            if not self._is_diagnostic(words, indent) and indent % _INDENT == 0:
                if indent > _INDENT * _MOST_LEVELS and _POINT.match(words):
                    raise UnreadableReport(f"line {number}: subtests nest more than {_MOST_LEVELS} deep")
                self._see(words, indent // _INDENT)
        self._end_stream()
        classname = self._report.name.rpartition(".")[0] or self._report.name
        self._report.cases = [_within(classname, case) for case in self._levels[0].cases]
        return self._report

    def _is_diagnostic(self, words: str, indent: int) -> bool:
        if self._yaml is not None and words and indent < self._yaml:
            self._yaml = None
        if total := _TOTAL.fullmatch(words):
            self._report.totals[total[1]] = self._report.totals.get(total[1], 0) + int(total[2])
        elif self._point and self._yaml is None and words == "---" and indent > self._point.depth * _INDENT:
            self._yaml = indent
        elif self._yaml == indent and words == "...":
            self._yaml = None
        elif self._yaml is None and not words.startswith("#"):
            return False
        elif self._point and not words.startswith("# Subtest"):
            self._point.diagnostics.add(words.removeprefix("# ") + "\n")
        return True

    def _see(self, words: str, depth: int) -> None:
        if words.lower().startswith("bail out!"):
            self._report.stopped_early = words[:200]
        elif words.startswith("TAP version") and not depth:
            self._end_stream()
        elif plan := _PLAN.fullmatch(words):
            self._see_plan(int(plan[1]), depth)
        elif point := _POINT.match(words):
            self._see_point(point, depth)
        elif (ended := _WAIT_STATUS.match(words)) and int(ended[2]) & 0x7F:
            message = f"it was killed by signal {int(ended[2]) & 0x7F}"
            crash = Case(name=ended[1], status=CaseStatus.ERROR, message=message, crashed=True)
            self._count_case()
            self._levels[0].cases.append(crash)

    def _count_case(self) -> None:
        self._points += 1
        if self._points > limits.MAX_CASES:
            raise UnreadableReport(limits.too_many_cases())

    def _see_plan(self, count: int, depth: int) -> None:
        self._close_point()
        level = self._level(depth)
        if level.planned is not None:
            self._check_plan(level)
        level.planned = count

    def _see_point(self, found: re.Match[str], depth: int) -> None:
        self._close_point()
        level = self._level(depth)
        if level.planned == level.seen and not depth:
            if found[0] == "ok":
                # `prove --verbose` ends each stream with this word.
                return
            if found[2] == "1":
                self._check_plan(level)
        self._count_case()
        level.seen += 1
        self._point = _Point(found, level.seen, depth, self._close_below(depth))

    def _level(self, depth: int) -> _Level:
        self._levels += [_Level() for _ in range(len(self._levels), min(depth, _MOST_LEVELS) + 1)]
        return self._levels[min(depth, _MOST_LEVELS)]

    def _close_below(self, depth: int) -> _Level | None:
        closed, self._levels = self._levels[depth + 1 :], self._levels[: depth + 1]
        for level in closed:
            self._check_plan(level)
        return _Level([case for level in closed for case in level.cases]) if closed else None

    def _check_plan(self, level: _Level) -> None:
        if level.seen != (level.planned or 0) and not self._report.stopped_early:
            plan = "has no plan line, such as 1..3" if level.planned is None else f"planned {level.planned}"
            self._report.stopped_early = f"it reports {level.seen} tests, and {plan}"
        level.planned, level.seen = None, 0

    def _end_stream(self) -> None:
        self._close_point()
        if unfinished := self._close_below(0):
            self._levels[0].cases += unfinished.cases
        self._check_plan(self._levels[0])

    def _close_point(self) -> None:
        if point := self._point:
            self._levels[point.depth].cases += _cases_of(point)
            self._point = None


def _cases_of(point: _Point) -> list[Case]:
    """Return the cases of a test point.

    A subtest counts by its own points, and its summary line is a case only if it reports a failure or a skip
    that they do not.
    """
    case, diagnostics = _case(point), str(point.diagnostics)
    children = [_within(case.name, child) for child in point.subtest.cases] if point.subtest else []
    is_group = point.subtest is not None or "type: 'suite'" in diagnostics
    if case.status is CaseStatus.XFAILED:
        return [
            replace(c, status=case.status) if c.status.is_failure and not c.crashed else c for c in children
        ] or [case]
    if case.status is CaseStatus.PASSED and is_group:
        return children or [replace(case, status=CaseStatus.NOT_RUN, message="this group holds no test")]
    is_explained = any(child.status.is_failure for child in children) and not case.crashed
    return children if is_explained else [*children, case]


def _case(point: _Point) -> Case:
    failed, description = bool(point.found[1]), point.found[3] or ""
    status, message = CaseStatus.FAILED if failed else CaseStatus.PASSED, ""
    detail = str(point.diagnostics) if failed else ""
    crashed = failed and (
        " # timeout after " in description or tells_of_crash(Result(status=status, text=detail))
    )
    if directive := _DIRECTIVE.search(description):
        description, message = description[: directive.start()], directive[2]
        if not crashed:
            status = CaseStatus.XFAILED if failed and directive[1].lower() == "todo" else CaseStatus.SKIPPED
    said = re.search(r"^(?:error|message): (?:[|>].*\n+)?(.+)", detail, re.MULTILINE)
    return Case(
        name=_REMARK.sub("", description).strip().replace("\\#", "#") or point.found[2] or str(point.number),
        status=status,
        message=shortened(message or (said[1] if said else detail.partition("\n")[0]), MESSAGE_CHARACTERS),
        detail=detail,
        crashed=crashed,
    )


def _within(group: str, case: Case) -> Case:
    return replace(case, classname=f"{group}.{case.classname}" if case.classname else group)
