"""Start a command under an emulator, and read what each start left behind.

Both halves are here because they share a layout: one folder for each launch, under `$evidence/tier`.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.axes.tier import histogram, libc
from orchestrator.axes.tier.histogram import Histogram, HistogramError, NoCounts

_FOLDER = "tier"
_HISTOGRAM = "mix.txt"
_CHIP_ERRORS = "sde-error.txt"
_EMULATOR_ERROR = "emulator-error.txt"
_TUNABLES = "glibc-tunables.txt"
_EXCEPTIONS = "glibc-exceptions.txt"
#: Beside the launches: what Intel SDE wrote into the workspace.
STRAY_ERRORS = "sde-errors.txt"

_ILLEGAL = re.compile(
    r"SDE-ERROR: Executed instruction not valid for specified chip \([^)]*\): "
    r"(?P<address>0x[0-9a-fA-F]+):? *(?:(?:lock|rep\w*) +|\{\w+\} *)*(?:unknown\b|(?P<mnemonic>\w*)).*"
    r"(?:\n\s*Image: *(?P<image>.+))?"
)

# mkdir without -p is the atomic step: pids repeat, in one namespace and across several.
# `command -p` finds it whatever the suite has made of PATH.
# OpenSSL is kept on its scalar code, as glibc is: Python's start-up would otherwise satisfy `AVX2`.
_SCRIPT = """\
command -p mkdir -p "$evidence/{folder}" || exit 125
proofmatrix_try=0
until proofmatrix_launch="$evidence/{folder}/$$.$proofmatrix_try"
    command -p mkdir "$proofmatrix_launch" 2>/dev/null
do
    if [ ! -d "$proofmatrix_launch" ]; then
        echo "proofmatrix: cannot make $proofmatrix_launch" >&2
        exit 125
    fi
    proofmatrix_try=$((proofmatrix_try + 1))
done
[ -n "${{{variable}+set}}" ] || export {variable}={tunables}
[ -n "${{OPENSSL_ia32cap+set}}" ] || export OPENSSL_ia32cap=0:0
printf %s "${variable}" >"$proofmatrix_launch/{tunables_file}"
exec {command} -mix -omix "$proofmatrix_launch/{histogram}" -- "$@"
"""


@dataclass(frozen=True, kw_only=True, slots=True)
class IllegalInstruction:
    """One that killed a process."""

    #: In upper case. Empty where the bytes are no known instruction.
    mnemonic: str
    address: str
    image: str = ""


@dataclass(frozen=True, kw_only=True)
class Launch:
    histogram: Histogram | None
    #: Why there is no histogram.
    flaw: str = ""
    #: What the emulator said of its own failure.
    fault: str = ""
    illegal: tuple[IllegalInstruction, ...] = ()
    tunables: str | None = None
    #: Programs that started with other tunables, or with none: `changed PATH`, `dropped PATH`.
    exceptions: tuple[str, ...] = ()


def script(command: Sequence[str], tunables: str) -> str:
    """`sh` text that runs "$@" under a command that takes Intel SDE's options."""
    return _SCRIPT.format(
        folder=_FOLDER,
        histogram=_HISTOGRAM,
        command=shlex.join(command),
        variable=libc.VARIABLE,
        tunables=shlex.quote(tunables),
        tunables_file=_TUNABLES,
    )


def read_all(evidence: Path) -> list[Launch]:
    return [_read(folder) for folder in sorted(evidence.glob(f"{_FOLDER}/*")) if folder.is_dir()]


def stray_messages(log: Path, evidence: Path) -> str:
    """Where Intel SDE tells of failures: it has no option that puts them beside its histogram."""
    return "\n".join(_text(path) or "" for path in (evidence / STRAY_ERRORS, log))


def illegal_instructions(messages: str) -> tuple[IllegalInstruction, ...]:
    return tuple(
        IllegalInstruction(
            mnemonic=(found["mnemonic"] or "").upper(),
            address=found["address"],
            image=(found["image"] or "").strip(),
        )
        for found in _ILLEGAL.finditer(messages)
    )


def _read(folder: Path) -> Launch:
    chip_errors = _text(folder / _CHIP_ERRORS)
    illegal = illegal_instructions(chip_errors or "")
    counts, flaw = _sum_of_processes(folder)
    return Launch(
        histogram=counts,
        flaw=flaw,
        fault=_fault(_text(folder / _EMULATOR_ERROR), None if illegal else chip_errors),
        illegal=illegal,
        tunables=_text(folder / _TUNABLES),
        exceptions=tuple((_text(folder / _EXCEPTIONS) or "").splitlines()),
    )


def _sum_of_processes(folder: Path) -> tuple[Histogram | None, str]:
    """Intel SDE writes a file for each child. That of a process which went on to `exec` has no counts."""
    histograms, flaw = [], ""
    for path in sorted(folder.glob("mix*")) or [folder / _HISTOGRAM]:
        try:
            histograms.append(histogram.read(path))
        except HistogramError as error:
            flaw = f"{_FOLDER}/{folder.name}/{path.name}: {error}"
            if not isinstance(error, NoCounts):
                return None, flaw
    return (histogram.combine(histograms), "") if histograms else (None, flaw)


def _fault(emulator_error: str | None, other_error: str | None) -> str:
    # A full disk lets the file be made and not filled.
    if emulator_error is not None:
        return emulator_error.partition("\n")[0] or "it gave no reason"
    return (other_error or "").partition("\n")[0]


def _text(path: Path) -> str | None:
    """None where there is no such file."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        return f"{path.name} cannot be read: {error.strerror}"
