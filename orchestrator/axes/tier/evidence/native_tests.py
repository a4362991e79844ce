"""Find the tests that a driver ran without the launcher under `wrap = false`, and so not on the chip."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.protocol import Finding
from orchestrator.model import Cell, Outcome, Plan, Verdict
from orchestrator.support import globs
from orchestrator.support.text import listed

_CTEST_LOG, _MESON_LOG = "Testing/Temporary/LastTest[._]*log", "meson-logs/testlog.json"
#: These files of the evidence folder hold the lines of those logs that say what ran, and the launcher's path.
_CTEST_LINES, _MESON_LINES, _LAUNCHER = "ctest-commands.txt", "meson-tests.json", "launcher-path.txt"
#: This file of each launch holds its command line, and then that of each parent process, the nearest first.
_ANCESTORS = "ancestors.txt"

_GATHER = f"""\
printf %s "$MATRIX_LAUNCHER" >"$evidence/{_LAUNCHER}"
gather() {{
    log=$1; shift
    command -p find . "$TMPDIR" -path "*/$log" -type f -exec "$@" {{}} + 2>/dev/null
}}
gather '{_CTEST_LOG}' grep -ahE '^([0-9]+/[0-9]+ Test: |Command: |Test Pass)' >"$evidence/{_CTEST_LINES}"
gather {_MESON_LOG} cat >"$evidence/{_MESON_LINES}"
"""
# Only the shell's own commands are used, since this runs for every test. `read` drops the NULs of cmdline.
_NOTE_ANCESTORS = f"""\
{{
printf %s "$@"; echo
proofmatrix_pid=$PPID
while [ "$proofmatrix_pid" -gt 1 ] && read -r proofmatrix_stat <"/proc/$proofmatrix_pid/stat"; do
    read -r proofmatrix_line <"/proc/$proofmatrix_pid/cmdline" || :
    printf '%s\\n' "$proofmatrix_line"
    proofmatrix_stat=${{proofmatrix_stat##*) ? }}
    proofmatrix_pid=${{proofmatrix_stat%% *}}
done
}} >"${launches.FOLDER_VARIABLE}/{_ANCESTORS}" 2>/dev/null
"""
_CTEST_TEST = re.compile(r"^\d+/\d+ Test: (.*)\nCommand: (.*)\nTest Pass", re.MULTILINE)
_DRIVER = re.compile(r"(\S*?/)?(ctest|python[\d.]*\S*meson)")
#: Fixtures that copy or compare files run none of the code under test.
_FILE_COMMAND = re.compile(r"\S*cmake-E(?!env|chdir|time)")
_CARGO_PROGRAM = re.compile(r"Running\b.*/deps/([\w-]+-[0-9a-f]{16})")
_CARGO_DOCUMENTATION_TEST = re.compile(
    r"test .* \(line \d+\)(?P<is_only_compiled> - compile.*)? \.\.\. \S*ok"
)
#: rustdoc's programs lie in a folder whose name starts so.
_DOCUMENTATION = "rustdoctest"


class _Test(NamedTuple):
    name: str
    #: Its arguments, with nothing between them.
    command: str


@dataclass
class _CargoOutput:
    #: The programs in which a test passed.
    programs: set[str] = field(default_factory=set)
    #: How many results follow a program's name, and how many passes follow none, as under `cargo test -q`.
    named: int = 0
    unnamed: int = 0


def add_to(plan: Plan) -> Plan:
    if plan.wrap or not plan.launcher:
        return plan
    return replace(
        plan,
        launcher=launches.with_lines(plan.launcher, _NOTE_ANCESTORS),
        remove=(*plan.remove, f"**/{_CTEST_LOG}", f"**/{_MESON_LOG}"),
        after=(*plan.after, _GATHER),
    )


def finding(cell: Cell, outcome: Outcome, ran: Sequence[str]) -> Finding | None:
    """`ran` has the paths of the files that the emulator saw, which may have been started by a launch."""
    evidence = outcome.evidence
    if not (launcher := launches.read_note(evidence / _LAUNCHER)):
        return None
    lines = [
        (launches.read_note(folder / _ANCESTORS) or "").splitlines() for folder in launches.folders(evidence)
    ]
    commands = [own[0] for own in lines if own]
    return _of_ctest_and_meson(evidence, launcher, lines) or _of_cargo(cell, outcome, ran, commands)


def _of_cargo(cell: Cell, outcome: Outcome, ran: Sequence[str], commands: Sequence[str]) -> Finding | None:
    """Compare the programs whose tests passed, by Cargo's output, with those that ran on the chip."""
    reports = filter(globs.matcher(cell.settings.junit), outcome.paths())
    outputs = [_cargo_output(path) for path in [outcome.log, *(outcome.files / name for name in reports)]]
    emulated = "\n".join([*ran, *commands])
    missed = sorted({program for output in outputs for program in output.programs if program not in emulated})
    names = ["the documentation tests" if program == _DOCUMENTATION else program for program in missed]
    # Where each launch is one test program, those that Cargo did not name can still be counted.
    if commands and all("/deps/" in command or _DOCUMENTATION in command for command in commands):
        surplus = max(output.unnamed - max(len(commands) - output.named, 0) for output in outputs)
        if surplus > 0:
            names.append(f"{surplus} of the test programs that it did not name")
    if not names:
        return None
    reason = f"Cargo ran {listed(names, most=5)} natively, and not on the chip"
    hint = (
        """give each `cargo test` the option --config "target.'cfg(all())'.runner='$MATRIX_LAUNCHER'". """
        "Before Rust 1.89 the documentation tests take no runner, so leave them out with --tests"
    )
    return Finding(Verdict.UNPROVEN, "ran natively", f"{reason}\nhint: {hint}")


def _cargo_output(path: Path) -> _CargoOutput:
    output, current, is_documentation = _CargoOutput(), "", False
    with path.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if found := _CARGO_PROGRAM.search(line):
                current = found[1]
            elif found := _CARGO_DOCUMENTATION_TEST.match(line):
                is_documentation = True
                if not found["is_only_compiled"]:
                    output.programs.add(_DOCUMENTATION)
            elif line.startswith("test result: "):
                has_passes = " 0 passed" not in line
                if current:
                    output.named += 1
                    if has_passes:
                        output.programs.add(current)
                elif has_passes and not is_documentation:
                    output.unnamed += 1
                current, is_documentation = "", False
    return output


def _of_ctest_and_meson(evidence: Path, launcher: str, lines: Sequence[Sequence[str]]) -> Finding | None:
    passed = [*_ctest_tests(evidence), *_meson_tests(evidence)]
    suspects, count = _missed(passed, launcher, lines)
    if count <= 0:
        return None
    named = f"{'among ' * (count < len(suspects))}{listed(suspects, most=5)}"
    reason = f"{count} of {len(passed)} tests ran natively, and not on the chip: {named}"
    hint = (
        'put "$MATRIX_LAUNCHER" before their commands, or leave them out of this suite. '
        "CMake adds its emulator only where COMMAND is the name of a target"
    )
    return Finding(Verdict.UNPROVEN, f"{count} ran natively", f"{reason}\nhint: {hint}")


def _missed(
    passed: Sequence[_Test], launcher: str, launched: Sequence[Sequence[str]]
) -> tuple[list[str], int]:
    """Return the tests that may have run without the launcher, and how many of them surely did."""
    ancestors = {line for lines in launched for line in lines[1:]}
    # These launches replaced the very process that the driver started, so no trace of it is left above them.
    direct = Counter(lines[0] for lines in launched if lines[1:] and _DRIVER.match(lines[1]))
    suspects, named = [], 0
    # Where one program runs both ways, the longer command is the one with the launcher before it.
    for test in sorted(passed, key=lambda test: -len(test.command)):
        if _FILE_COMMAND.match(test.command) or any(line.endswith(test.command) for line in ancestors):
            continue
        if own := next((line for line in +direct if test.command.endswith(line)), ""):
            direct[own] -= 1
        elif launcher in test.command or "MATRIX_LAUNCHER" in test.command:
            named += 1
        else:
            suspects.append(test.name)
    # What is left over came from scripts that end in `exec "$MATRIX_LAUNCHER" ...`.
    return sorted(suspects), len(suspects) - max(direct.total() - named, 0)


def _ctest_tests(evidence: Path) -> Iterator[_Test]:
    for name, command in _CTEST_TEST.findall(launches.read_note(evidence / _CTEST_LINES) or ""):
        yield _Test(name, command.removeprefix('"').removesuffix('"').replace('" "', ""))


def _meson_tests(evidence: Path) -> Iterator[_Test]:
    for line in (launches.read_note(evidence / _MESON_LINES) or "").split("\n"):
        try:
            test = json.loads(line)
            if test["result"] == "OK":
                yield _Test(str(test["name"]), "".join(test["command"]))
        except (ValueError, KeyError, TypeError):
            continue
