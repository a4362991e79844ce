"""Find the vector instructions in the code of any architecture but x86.

This module picks out the instruction words, and asks the emulator's decoder for the name of each different
one. The same decoder names what a cell ran, so a scan and a run always agree.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from orchestrator.axes.tier.isa.regions import Found, Region
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Ask
from orchestrator.support.tools import folder_in_any_sandbox

if TYPE_CHECKING:
    from orchestrator.axes.tier.isa.foreign import ForeignArchitecture

_UNKNOWN = "UNKNOWN"
WORD = 4
_END = "end of the names"

#: An instruction word and its mode, about which the decoder is asked.
Question = tuple[int, int]


class Step(NamedTuple):
    """A place in code that holds a word with a vector encoding, or a jump."""

    position: int
    #: Its bytes as a little-endian number. It is None for a jump, a call or a return.
    word: int | None
    #: What the decoder must know beyond the word. containers/qemu/counter/ledger.h defines it.
    mode: int = 0
    #: After a return in code that nothing marks, the place where the next function is taken to start.
    entry: int | None = None


class Named(NamedTuple):
    """The decoder's answer for one instruction word."""

    mnemonic: str
    sets: tuple[str, ...]


class _Stretch(NamedTuple):
    """The code between two neighbouring bounds of functions or tables."""

    steps: list[Step]
    starts_function: bool
    is_in_function: bool


def top_bytes(*patterns: tuple[int, int]) -> bytes:
    """Return the bytes that fit any of these pairs of a mask and a value."""
    return bytes(byte for byte in range(256) if any(byte & mask == value for mask, value in patterns))


def words_with(tops: bytes, data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the position and value of each aligned little-endian word whose top byte is one of these.

    A search for that byte is far quicker than a loop over every word.
    """
    start += -start % WORD
    for found in re.finditer(b"[%s]" % re.escape(tops), data[start + WORD - 1 : end : WORD]):
        position = start + found.start() * WORD
        yield position, int.from_bytes(data[position : position + WORD], "little")


def vector_instructions(
    architecture: ForeignArchitecture, regions: Sequence[Region], ask: Ask | None
) -> list[Found]:
    stretches = [list(_stretches(architecture, region)) for region in regions]
    steps = (step for stretch in itertools.chain(*stretches) for step in stretch.steps)
    names = name_words(architecture, {(s.word, s.mode) for s in steps if s.word is not None}, ask)
    return [_found(architecture, each, names) for each in stretches]


def name_words(
    architecture: ForeignArchitecture, questions: Iterable[Question], ask: Ask | None
) -> dict[Question, Named]:
    if not (asked := list(questions)):
        return {}
    if ask is None:
        raise UnavailableError(
            f"{architecture.title} code is decoded in a container, and none can be started here",
            "use --runtime docker",
        )
    words = "".join(f"{word:x} {mode}\n" for word, mode in asked)
    program = f"{folder_in_any_sandbox(architecture.tool)}/launch"
    command = f'{program} -name_instructions {architecture.name} <"$given/words" && echo {_END}'
    *lines, last = ask(command, {"words": words.encode()}).splitlines() or [""]
    if last != _END or len(lines) != len(asked):
        raise BrokenError(f"the decoder of {architecture.title} code failed: {last}", "use --runtime docker")
    rows = (line.partition("\t") for line in lines)
    return {key: Named(row[0], tuple(row[2].split(","))) for key, row in zip(asked, rows, strict=True)}


def _stretches(architecture: ForeignArchitecture, region: Region) -> Iterator[_Stretch]:
    ranges = [*region.functions.items(), *region.tables.items()]
    bounds = {0, len(region.data), *(bound for start, size in ranges for bound in (start, start + size))}
    function_end = table_end = 0
    for start, end in itertools.pairwise(sorted(b for b in bounds if 0 <= b <= len(region.data))):
        function_end = max(function_end, start + region.functions.get(start, 0))
        table_end = max(table_end, start + region.tables.get(start, 0))
        if start >= table_end:
            steps = list(architecture.steps(region, start, end))
            yield _Stretch(steps, start in region.functions, start < function_end)


def _found(
    architecture: ForeignArchitecture, stretches: Iterable[_Stretch], names: Mapping[Question, Named]
) -> Found:
    found = Found()
    for stretch in stretches:
        code = _code_in(stretch, names)
        found.entries.update(step.entry for step in stretch.steps if step.entry is not None)
        found.undecoded += sum(named.mnemonic == _UNKNOWN for named in code.values())
        found.instructions |= architecture.in_context(
            {
                position: named.sets
                for position, named in code.items()
                if named.mnemonic != _UNKNOWN and any(map(architecture.is_vector, named.sets))
            }
        )
    return found


def _code_in(stretch: _Stretch, names: Mapping[Question, Named]) -> dict[int, Named]:
    """Leave out the constants that a stripped file keeps among its code, with nothing to mark them.

    Code leads up to a jump, and constants do not. Outside a known function it must also decode throughout.
    """
    code: dict[int, Named] = {}
    run: dict[int, Named] = {}
    is_first = stretch.starts_function
    for step in stretch.steps:
        if step.word is not None:
            run[step.position] = names[step.word, step.mode]
            continue
        if is_first or stretch.is_in_function or all(named.mnemonic != _UNKNOWN for named in run.values()):
            code |= run
        run, is_first = {}, False
    return code | run if is_first else code
