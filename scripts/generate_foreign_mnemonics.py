"""Write the mnemonics.toml of each architecture but x86, as the QEMU tool's decoder names them.

The decoder is shown every value of the bits that choose an instruction, with a few values of its registers.
Each form is listed under the last set that it needs, and only sets that some chip has are kept.
Run it from the repository's root, with a container engine: `python -m scripts.generate_foreign_mnemonics`.
Names such as `s390x` after that choose the architectures.
"""

from __future__ import annotations

import itertools
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.model import Ask
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.docker import DockerRuntime
from orchestrator.runtimes.execute import Asker
from orchestrator.support.progress import Progress

HEADER = "# The mnemonics of each set. Written by scripts/generate_foreign_mnemonics.py.\n\n"
#: The low ten bits. Aliases depend on register 31, and predicates and register groups leave opcode bits here.
ARM_REGISTERS = (0x000, 0x3FF, 0x3E0, 0x01F, 0x010, 0x001, 0x008, 0x018, 0x200)
#: The top halves of Arm's system instructions and jumps, in which every low bit may choose the name.
ARM_SYSTEM = (0xD503, 0xD508, 0xD50B, 0xD65F, 0xD61F, 0xD63F, 0x5400, 0xD400, 0xD420)
SME_OPCODES = (0x004, 0x014, 0x028, 0x030, 0x038)
#: Each is a mask and a value.
SVE, SME = (0x1E000000, 0x04000000), (0x9E000000, 0x80000000)
#: The start of 32-bit Arm's barriers, whose low byte chooses the name.
ARM32_BARRIERS = 0xF57FF000
STREAMING = THUMB = 1
SECONDS = 3600


def arm_words() -> Iterator[tuple[int, int]]:
    for top in ARM_SYSTEM:
        yield from ((top << 16 | low, 0) for low in range(1 << 16))
    for high in range(0, 1 << 32, 1 << 10):
        yield from ((high | low, 0) for low in low_bits(high))
        if high & SVE[0] == SVE[1]:
            yield from ((high | low, STREAMING) for low in (0, 0x10))


def low_bits(high: int) -> tuple[int, ...]:
    if high & SME[0] == SME[1]:
        return ARM_REGISTERS + SME_OPCODES
    # Jumps and plain loads and stores have one name whatever their registers are.
    is_jump, is_transfer = high & 0x1C000000 == 0x14000000, high & 0x0B000000 == 0x09000000
    return (0,) if is_jump or is_transfer else ARM_REGISTERS


def riscv_words() -> Iterator[tuple[int, int]]:
    yield from ((word, 0) for word in range(1 << 16) if word & 3 != 3)
    for top, source, width, target, opcode in itertools.product(
        range(1 << 12), (0, 1, 8), range(8), (0, 16), range(3, 1 << 7, 4)
    ):
        yield top << 20 | source << 15 | width << 12 | target << 7 | opcode, 32
    # Vector instructions with one operand keep their opcode where the other would be.
    for top, source, width, bits in itertools.product(range(1 << 7), range(32), range(8), (8, 16, 32)):
        for second in (0, 8, source):
            yield top << 25 | second << 20 | source << 15 | width << 12 | 16 << 7 | 0x57, bits


def power_words() -> Iterator[tuple[int, int]]:
    # Instructions with one operand keep their opcode where another would be, and aliases need equal ones.
    for opcode, target, source, low in itertools.product(range(2, 64), (0, 4, 31), range(32), range(1 << 11)):
        if source < 2 or opcode in (4, 31, 60, 63):
            yield opcode << 26 | target << 21 | source << 16 | low, 0
            if target == 4:
                yield opcode << 26 | target << 21 | source << 16 | 8 << 11 | low, 0
    # Branches, comparisons and moves of special registers have aliases for many values of their operands.
    for opcode, target, source, low in itertools.product(
        (2, 3, 10, 11, 16, 19, 31), range(32), (0, 1, 2, 8, 9, 15), range(1 << 11)
    ):
        yield opcode << 26 | target << 21 | source << 16 | (30 << 11 if source == 15 else 0) | low, 0
    for opcode, low in itertools.product((20, 21, 23, 30), range(1 << 16)):
        yield opcode << 26 | 4 << 21 | 5 << 16 | low, 0
    for form, opcode, middle, low in itertools.product(
        (0x000, 0x100, 0x200, 0x390), range(64), range(0, 8, 2), range(0, 1 << 11, 8)
    ):
        yield (opcode << 26 | 4 << 21 | middle << 16 | low) << 32 | 1 << 26 | form << 16, 0


def ibmz_words() -> Iterator[tuple[int, int]]:
    for start, rest in itertools.product(range(1 << 16), range(0, 1 << 16, 0x1000)):
        yield int.from_bytes(start.to_bytes(2) + rest.to_bytes(2), "little"), 0
    for first, second, last in itertools.product((0xE3, 0xEB, 0xEC, 0xED), range(32), range(256)):
        yield int.from_bytes(bytes([first, second, 0, second % 16 << 4, second % 16, last]), "little"), 0
    # A vector instruction's name also depends on up to three fields of modes.
    for first, second, modes, last in itertools.product((0xE6, 0xE7), (0, 0x12), range(1 << 12), range(256)):
        if modes >> 8 in (0, 1, 2, 3, 8) or not modes & 0xF0:
            yield int.from_bytes(bytes([first, second, 0, modes >> 4, modes % 16 << 4, last]), "little"), 0
    for size, mode, last in itertools.product(range(1, 5), range(256), range(256)):
        yield int.from_bytes(bytes([0xE7, 0x12, size, mode, 0, last]), "little"), 0


def arm32_words() -> Iterator[tuple[int, int]]:
    yield from ((half, THUMB) for half in range(0xE800))
    yield from ((ARM32_BARRIERS | low, 0) for low in range(256))
    for first, target, middle in itertools.product(range(0xE000, 1 << 16), (0, 8, 9, 15), range(256)):
        second = target << 12 | middle << 4
        if not target or first % 16 in (0, 15):
            yield first << 16 | second, 0
            if first >= 0xE800:
                yield second << 16 | first, THUMB


def loongarch_words() -> Iterator[tuple[int, int]]:
    yield from ((high << 10 | 0x0A4, 0) for high in range(1 << 21))
    # These are the aliases, the jumps to a register, and the instructions that set a condition's flag.
    yield from ((high << 10 | low, 0) for high in range(0, 1 << 21, 32) for low in (0, 0x020, 0x0A0))
    yield from ((high << 10, 0) for high in range(0x1C0000, 0x1E0000))


WORDS = {
    "arm64": arm_words,
    "riscv64": riscv_words,
    "ppc64el": power_words,
    "s390x": ibmz_words,
    "armhf": arm32_words,
    "loong64": loongarch_words,
}


def table(architecture: ForeignArchitecture, words: Iterator[tuple[int, int]], ask: Ask) -> str:
    given = {"words": "".join(f"{word:x} {mode}\n" for word, mode in words).encode()}
    decode = f'{FOREIGN_TOOL.folder}/launch -name_instructions {architecture.name} <"$given/words"'
    command = f"{decode} | awk '!seen[$0]++'"
    names = defaultdict(set)
    for line in ask(command, given).splitlines():
        mnemonic, sets = line.split("\t")
        if mnemonic != "UNKNOWN" and architecture.isa_sets.issuperset(sets.split(",")):
            names[sets.rpartition(",")[2]].add(mnemonic)
    return HEADER + "".join(entry(isa_set, sorted(names[isa_set])) for isa_set in sorted(names))


def entry(isa_set: str, names: list[str]) -> str:
    lines = textwrap.wrap(" ".join(names), 110)
    if len(lines) == 1:
        return f'{isa_set} = "{lines[0]}"\n'
    return f'{isa_set} = """\n' + "\n".join(lines) + '"""\n'


def main() -> None:
    runtime = DockerRuntime()
    for name in sys.argv[1:] or WORDS:
        architecture, words = isa.architectures()[name], WORDS[name]()
        assert isinstance(architecture, ForeignArchitecture)
        image = runtime.build_image(architecture.decoder_image, Progress())
        ask = Asker(runtime, Job(image=image, env={}, network=False), SECONDS)
        (architecture.tables / "mnemonics.toml").write_text(table(architecture, words, ask), encoding="utf-8")


if __name__ == "__main__":
    main()
