"""Describe the 64-bit RISC-V architecture."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.axes.tier.isa.protocol import Chip, SourceSign
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.isa.words import Step
from orchestrator.errors import UsageError
from orchestrator.support.text import listed

#: The first vector length is the default.
_LENGTHS = ("vlen128", "vlen256", "vlen512", "vlen1024")

_OPCODE = 0x7F
_VECTOR, _VECTOR_CRYPTO, _LOAD_FLOAT, _STORE_FLOAT, _JALR, _JAL = 0x57, 0x77, 0x07, 0x27, 0x67, 0x6F
#: Values of the width field. Floating-point loads and stores with the others are scalar.
_VECTOR_WIDTHS, _CONFIGURATION = (0, 5, 6, 7), 7
#: Each is a mask and a value: C.J, and then C.JR with C.JALR.
_SHORT_JUMPS = ((0xE003, 0xA001), (0xE07F, 0x8002))


class RiscV(ForeignArchitecture):
    name = "riscv64"
    title = "RISC-V"
    elf_machines = ("EM_RISCV",)
    tables = Path(__file__).parent
    triplet = "riscv64-linux-gnu"
    rust_target = "riscv64gc-unknown-linux-gnu"
    build_chip = "rva23+vlen128"
    ordinary_sets = preparing_sets = frozenset({"RVV_CONFIG"})
    float_arithmetic = tuple(f"VF*{name}*" for name in ("ADD", "SUB", "MUL", "DIV", "SQRT", "MACC", "SUM"))
    no_arithmetic = ("*XOR*", "VSET*", "V[LS]E[0-9]*", "VMV*")
    traps = frozenset({"UNIMP", "C.UNIMP", "EBREAK"})
    nicknames: Mapping[str, str] = {"rv64gcv": "rva23", "rva23u64": "rva23", "riscv64": "rv64gc"}
    # RVV code is worth testing at two vector lengths.
    source_signs: Mapping[str, SourceSign] = {
        f"rva23+vlen{bits}": SourceSign("RVV", r"riscv_vector\.h|\bvseti?vli\b") for bits in (128, 256)
    }

    def is_vector(self, isa_set: str) -> bool:
        return isa_set.startswith(("RVV", "ZV"))

    def modified(self, chip: Chip, modifiers: Sequence[str]) -> Chip:
        lengths = [word for word in modifiers if word.startswith("vlen")]
        others = [word for word in modifiers if word not in lengths]
        if not chip.vector_sets:
            if "strict-align" in modifiers:
                raise UsageError(f"{chip} has no vector elements to align", "remove +strict-align")
            return super().modified(chip, modifiers)
        length, *more = lengths or _LENGTHS[:1]
        if more or length not in _LENGTHS:
            hint = f"give one vector length: {listed([f'{chip.flag}+{each}' for each in _LENGTHS], 'or')}"
            raise UsageError(f"{chip} does not take +{'+'.join(lengths)}", hint)
        name = f"{chip.name} with {length.removeprefix('vlen')}-bit vectors"
        return super().modified(replace(chip, flag=f"{chip.flag}+{length}", name=name), others)

    def steps(self, region: Region, start: int, end: int) -> Iterator[Step]:
        """Yield the vector words and the jumps. Each word gets the element width of the VSETVLI before it."""
        data, position, element_bits = region.data, start, 0
        while position + 2 <= end:
            size = 4 if data[position] & 3 == 3 else 2
            word = int.from_bytes(data[position : position + size], "little")
            opcode, width = word & _OPCODE, word >> 12 & 7
            if size == 2:
                if any(word & mask == value for mask, value in _SHORT_JUMPS):
                    yield Step(position, None)
            elif opcode in (_JAL, _JALR):
                yield Step(position, None)
            elif opcode in (_VECTOR, _VECTOR_CRYPTO) or (
                opcode in (_LOAD_FLOAT, _STORE_FLOAT) and width in _VECTOR_WIDTHS
            ):
                if opcode == _VECTOR and width == _CONFIGURATION:
                    element_bits = _element_bits(word)
                yield Step(position, word, element_bits)
            position += size

    def why_refused(self, chip: Chip, mnemonic: str) -> str:
        if "RVV" in chip.sets and mnemonic.startswith("V"):
            return "refuses it with these registers, or at the element width and grouping last set"
        return super().why_refused(chip, mnemonic)


def _element_bits(configuration: int) -> int:
    """Return the element width that an instruction sets. It is 0 for VSETVL, which reads a register."""
    return 0 if configuration >> 30 == 0b10 else 8 << (configuration >> 23 & 7)


ARCHITECTURE = RiscV()
