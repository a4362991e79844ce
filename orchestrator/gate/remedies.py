"""Word the blockers about kernels and shaders, with one blocker for each file and kind of remedy."""

from __future__ import annotations

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.gate.coverage import Row, Table
from orchestrator.gate.families import family_of, in_families
from orchestrator.gate.needs import Loss, SuiteNeeds
from orchestrator.support.text import listed, percent

_MOST_NAMED = 10
_ACCEPT = "run `proofmatrix learn --accept`"


def for_unmet(needs: SuiteNeeds, table: Table, rows: Sequence[Row]) -> Iterator[tuple[str, str]]:
    """Yield reasons with their remedies.

    What ran in a cell that did not pass is kept apart, since nothing is wrong with how it is reached.
    """
    groups: dict[tuple[str, bool], list[Row]] = defaultdict(list)
    for row in rows:
        if row.is_feature and row.unit.remark:
            reason, _, remedy = row.unit.remark.partition("\nhint: ")
            yield reason, f"{remedy}; only for code that need not run, {_ACCEPT}"
        else:
            groups[row.unit.file, bool(row.runs) and not row.values].append(row)
    for (file, is_unpassed), group in sorted(groups.items()):
        reason = _reason(needs, table, file, group)
        tests = {
            test for row in group for runs in row.runs.values() for run in runs for test in run.unpassed_tests
        }
        if is_unpassed and tests:
            names = listed(sorted(tests), most=_MOST_NAMED)
            # An emulator knows only the test that reached an instruction first.
            remedy = f"have a test that passes reach it, in a run without {names} or before that"
            yield f"{reason}\nit is known to have run only in {names}, which did not pass", remedy
        elif is_unpassed:
            ids = sorted({cell for row in group for cell in row.cells()})
            where = f"this code ran only in {listed(ids, most=_MOST_NAMED)}, which did not pass"
            yield f"{reason}\n{where}", f"get {listed(ids, 'or', most=_MOST_NAMED)} to pass"
        else:
            planned = {cell.axes.get(table.axis, "") for cell in needs.cells}
            steps = [*_ways_to_run(table, group, planned), f"only for code that need not run, {_ACCEPT}"]
            yield reason, "; ".join(steps)


def _reason(needs: SuiteNeeds, table: Table, file: str, rows: Sequence[Row]) -> str:
    units = [row for row in rows if not row.is_feature]
    features = _features(table, [row for row in rows if row.is_feature])
    if not units:
        lines = [f"no fresh, passing cell executed {features}{file and f' in {file}'}"]
    else:
        lines = _units_reason(needs, table, file, units)
        lines += [f"no fresh, passing cell executed {features} there"] if features else []
    if impossible := [row.unit.name for row in rows if row.is_feature and file and not row.unit.could_run_at]:
        lines.append(f"no {table.axis} that proofmatrix knows can execute {', '.join(impossible)}")
    return "\n".join(lines)


def _features(table: Table, rows: Sequence[Row]) -> str:
    features = [row for row in table.required if row.is_feature] if rows else []
    labels = []
    for row in rows:
        is_shared = any(each.unit.name == row.unit.name and each.machine != row.machine for each in features)
        labels.append(f"{row.unit.name} ({row.machine})" if is_shared and row.machine else row.unit.name)
    return ", ".join(labels)


def _units_reason(needs: SuiteNeeds, table: Table, file: str, rows: Sequence[Row]) -> list[str]:
    place = f" of {file}" if file else ""
    verb = "ran enough of" if any(row.values for row in rows) else "ran"
    families = sorted(in_families(rows), key=lambda family: -len(family[1]))
    described = [_described(needs, table, name, members) for name, members in families[:_MOST_NAMED]]
    if len(rows) == 1:
        article = "an" if table.noun.startswith(tuple("aeiou")) else "a"
        return [f"no fresh, passing cell {verb} {article} {table.noun}{place}: {described[0]}"]
    names = ", ".join(name for name, _ in families[:3]) + (", ..." if families[3:] else "")
    lines = [f"no fresh, passing cell {verb} {len(rows):,} {table.noun}s{place}: {names}", *described]
    if len(rows) > len(described):
        lines.append(f"`proofmatrix coverage --json {shlex.quote(table.suite)}` lists them all")
    return lines


def _described(needs: SuiteNeeds, table: Table, name: str, members: Sequence[Row]) -> str:
    row = members[0]
    remarks = [f"{len(members):,} {table.noun}s"] if members[1:] else []
    remarks += row.unit.sets[:1]
    if row.values:
        share = percent(max(member.passed_share or 0 for member in members))
        remarks.append(f"only {share} ran, and min_share is {needs.min_share(row):g}")
    elif row.unit.could_run_at:
        suited = [value for value in row.unit.could_run_at if value in table.judged_at]
        remarks.append(f"{(suited or row.unit.could_run_at)[0]} can run it")
    elif row.unit.sets:
        remarks.append(f"no {table.axis} can run it")
    return f"{name} ({'; '.join(remarks)})" if remarks else name


def _ways_to_run(table: Table, rows: Sequence[Row], planned: set[str]) -> Iterator[str]:
    """Yield advice for the axis values that suit the rows, starting with the values that have run."""
    rows = [row for row in rows if not row.is_feature] or rows
    by_value: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.unit.could_run_at and not row.values:
            suited = [value for value in row.unit.could_run_at if value in planned]
            by_value[(suited or row.unit.could_run_at)[0]].append(row)
    seen = table.judged_at - table.blind_at.keys()
    if goals := [f"{value} runs {_names(by_value[value])}" for value in by_value if value in seen]:
        yield f"fix the dispatcher or add a test, so that {table.axis} {', and '.join(goals)}"
    if unplaced := [row for row in rows if not (row.unit.could_run_at or row.unit.sets or row.runs)]:
        yield f"add a test that runs {_names(unplaced)}"
    if partly_run := [row for row in rows if row.values]:
        yield f"add a test that reaches the rest of {_names(partly_run)}, which `coverage --json` gives"
    yield from dict.fromkeys(table.blind_at[value] for value in by_value if value in table.blind_at)
    for value in by_value:
        if value in planned - table.judged_at:
            yield f"get a fresh result for {table.axis} {value}, which may run {_names(by_value[value])}"
    absent = [value for value in by_value if value not in planned | table.judged_at]
    # Code that the suite could run already may be only a helper of code that it cannot.
    needed = [value for value in absent if not all(row.is_runnable for row in by_value[value])]
    for value in needed or absent:
        code = _names(by_value[value])
        yield f"add {value} to the suite's {table.axis} values, and check that a test reaches {code}"


def _names(rows: Sequence[Row]) -> str:
    return listed(list(dict.fromkeys(name for name, _ in in_families(rows))), most=2)


def for_losses(needs: SuiteNeeds, losses: Sequence[Loss]) -> Iterator[tuple[str, str]]:
    if losses and not needs.cells:
        reason = f"{needs.lock_name} lists this suite, which the matrix no longer has"
        yield reason, f"rename the suite's headings in {needs.lock_name}, or {_ACCEPT}"
        return
    by_file: dict[str, list[Loss]] = defaultdict(list)
    for loss in losses:
        by_file[loss.file].append(loss)
    planned = {value for cell in needs.cells for value in cell.axes.values()}
    planned.update(value for table in needs.tables for value in table.values)
    for file, group in by_file.items():
        lines = list(_lost_lines(group, planned))
        if lines[_MOST_NAMED:]:
            lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED:,} more"]
        heading = json.dumps(file, ensure_ascii=False)
        reason = "\n".join([f"{lines[0]}, although {needs.lock_name} lists it under {heading}", *lines[1:]])
        yield reason, f"fix the dispatcher, the build or the test; only if the change is meant, {_ACCEPT}"


def _lost_lines(losses: Sequence[Loss], planned: set[str]) -> Iterator[str]:
    by_fate: dict[str, list[str]] = defaultdict(list)
    for loss in losses:
        values = listed(loss.values)
        if planned.isdisjoint(loss.values):
            fate = f"ran on {values}, which the suite no longer has"
        elif loss.is_gone:
            fate = f"ran on {values}, and is now gone or not asked for"
        else:
            fate = f"no longer runs on {values}" if loss.rows else f"has fewer members that run on {values}"
        by_fate[fate].append(loss.name)
    for fate, names in by_fate.items():
        families: dict[str, list[str]] = defaultdict(list)
        for name in names:
            families[family_of(name)].append(name)
        for glob, members in families.items():
            for name in [f"{glob} ({len(members):,} of them)"] if members[3:] else members:
                yield f"{name} {fate}"
