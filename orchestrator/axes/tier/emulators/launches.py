"""Start a command under an emulator, and read the files that each launch left behind.

Both halves are here because they share a layout: each launch has one folder under `$evidence/tier`.
"""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_FOLDER = "tier"
HISTOGRAM = "mix.txt"
#: The options that watch the ordinary run start with this one.
OUTLETS = "-outlets"
_CHIP_ERRORS = "sde-error.txt"
_EMULATOR_ERROR = "emulator-error.txt"
#: The first line of this file names a feature that the program needed and the emulator lacks.
_UNSUPPORTED = "unsupported.txt"
#: All launches share this folder, which holds copies of the parts of ELF files that give function names.
_KEPT = "kept"
#: In the launcher, this shell variable holds the launch's folder.
FOLDER_VARIABLE = "proofmatrix_launch"

_ILLEGAL = re.compile(
    r"SDE-ERROR: Executed instruction not valid for specified chip \([^)]*\): "
    r"(?P<address>0x[0-9a-fA-F]+):? *(?:(?:lock|rep\w*) +|\{\w+\} *)*(?:unknown\b|(?P<mnemonic>[\w.]*))"
    r"(?: \[(?P<sets>[A-Z][A-Z0-9_,]*)\])?.*"
    r"(?:\n\s*Image: *(?P<image>.+))?"
)

# mkdir without -p is the atomic step: pids repeat, in one namespace and across several.
# `command -p` finds it whatever the suite has made of PATH.
_SCRIPT = """\
command -p mkdir -p "$evidence/{folder}/{kept}" || exit 125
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
{first}exec {command} -mix -omix "$proofmatrix_launch/{histogram}" -- "$@"
"""


@dataclass(frozen=True, kw_only=True, slots=True)
class IllegalInstruction:
    """An instruction that killed a process."""

    #: It is in upper case, and empty where the bytes are no known instruction.
    mnemonic: str
    address: str
    image: str = ""
    #: Every set that this form needs, where the emulator says so.
    sets: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Launch:
    """What the emulator said about one launch, apart from its counts."""

    #: This is what the emulator said about its own failure.
    fault: str = ""
    illegal: tuple[IllegalInstruction, ...] = ()


def script(command: Sequence[str], *, first: str = "") -> str:
    """Return `sh` text that runs `first`, and then "$@" under a command with Intel SDE's options."""
    return _SCRIPT.format(
        folder=_FOLDER, kept=_KEPT, histogram=HISTOGRAM, command=shlex.join(command), first=first
    )


def with_lines(launcher: str, lines: str) -> str:
    """Return a launcher that `script` made, with more lines that run once the launch has its folder."""
    before, _, after = launcher.partition("\ndone\n")
    return f"{before}\ndone\n{lines}{after}"


def with_options(launcher: str, options: Sequence[str]) -> str:
    """Return a launcher that `script` made, with these options in place of those that watch the run."""
    before, _, after = launcher.rpartition(f" {OUTLETS} ")
    return f"{before} {shlex.join(options)} {after[after.index('-mix -omix') :]}"


def folders(evidence: Path) -> list[Path]:
    """Return the folder of each launch. They are named by process id, which gives a rough order."""
    found = (path for path in evidence.glob(f"{_FOLDER}/*") if path.is_dir() and path.name != _KEPT)
    return sorted(found, key=lambda folder: (len(folder.name), folder.name))


def kept_folder(evidence: Path) -> Path:
    return evidence / _FOLDER / _KEPT


def discard_kept(evidence: Path) -> None:
    """Delete the kept copies. They may be large, so they do not stay among the results."""
    shutil.rmtree(kept_folder(evidence), ignore_errors=True)


def unsupported(evidence: Path) -> str:
    """Return the reason why the emulator could not run a program, or "" if it could run them all."""
    for folder in folders(evidence):
        if (text := read_note(folder / _UNSUPPORTED)) is not None:
            return text.partition("\n")[0] or "a program needed a feature that it lacks"
    return ""


def read_all(evidence: Path) -> list[Launch]:
    return [_read(folder) for folder in folders(evidence)]


def illegal_instructions(messages: str) -> tuple[IllegalInstruction, ...]:
    return tuple(
        IllegalInstruction(
            mnemonic=(found["mnemonic"] or "").upper(),
            address=found["address"],
            image=(found["image"] or "").strip(),
            sets=tuple(found["sets"].split(",")) if found["sets"] else (),
        )
        for found in _ILLEGAL.finditer(messages)
    )


def _read(folder: Path) -> Launch:
    chip_errors = read_note(folder / _CHIP_ERRORS)
    illegal = illegal_instructions(chip_errors or "")
    return Launch(
        fault=_fault(read_note(folder / _EMULATOR_ERROR), None if illegal else chip_errors),
        illegal=illegal,
    )


def _fault(emulator_error: str | None, other_error: str | None) -> str:
    # On a full disk, the file may have been created but not filled.
    if emulator_error is not None:
        return emulator_error.partition("\n")[0] or "it gave no reason"
    return (other_error or "").partition("\n")[0]


def read_note(path: Path) -> str | None:
    """Return the stripped text of a file that the run left behind, or None if there is no such file."""
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        return f"{path.name} cannot be read: {error.strerror}"
