"""Describe IBM Z, which is big-endian."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.axes.tier.isa.foreign import ForeignArchitecture
from orchestrator.axes.tier.isa.protocol import Chip, SourceSign
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.isa.words import Step

#: Real chips have the last two, and QEMU does not.
_VECTOR_SETS = frozenset({"VX", "VXE", "VXE2", "VXD", "NNPA"})

#: An instruction's length in bytes, by its first two bits.
_LENGTHS = (2, 4, 4, 6)
#: First bytes.
_VECTOR, _BRANCH_TO_REGISTER, _RELATIVE = (0xE6, 0xE7), (0x07, 0x0D), (0xA7, 0xC0)
#: Where the first byte is relative, the low half of the second in a branch and in a call.
_BRANCH_OR_CALL = (4, 5)


class IbmZ(ForeignArchitecture):
    name = qemu_target = "s390x"
    title = "IBM Z"
    elf_machines = ("EM_S390",)
    is_little_endian = False
    tables = Path(__file__).parent
    triplet = "s390x-linux-gnu"
    rust_target = "s390x-unknown-linux-gnu"
    build_chip = "z15"
    float_arithmetic = ("VF[ASMD][SD]B", "VFM[AS][SD]B", "VFNM[AS][SD]B", "VFSQ[SD]B")
    no_arithmetic = (
        "VL",
        "VLM",
        "VLL",
        "VLE[BHI]*",
        "VLREP*",
        "VLVG*",
        "VST",
        "VST[EML]*",
        "VREP*",
        "VGBM",
        "VONE",
    )
    nicknames: Mapping[str, str] = {"s390x": "z13", "arch11": "z13", "arch12": "z14", "arch13": "z15"}
    source_signs: Mapping[str, SourceSign] = {
        "z13": SourceSign("VX", r"vecintrin\.h|\bs390x::|hwcap_s390_vx"),
        "z14": SourceSign("VXE", r"hwcap_s390_vx(e|rs_ext)\b|march=(z14|arch12)"),
        "z15": SourceSign("VXE2", r"hwcap_s390_vxrs_ext2|\bvxe2\b|march=(z15|arch13)"),
    }

    def is_vector(self, isa_set: str) -> bool:
        return isa_set in _VECTOR_SETS

    def is_mnemonic(self, name: str) -> bool:
        # An exclusive or has this name too, but a witness surely means the set.
        return name != "VX" and super().is_mnemonic(name)

    def why_refused(self, chip: Chip, mnemonic: str) -> str:
        return "refuses it in user mode, or QEMU lacks it, as it does decimal and hexadecimal floats"

    def instruction_at(self, region: Region, at: int) -> bytes:
        return region.data[at : at + _LENGTHS[region.data[at] >> 6]]

    def steps(self, region: Region, start: int, end: int) -> Iterator[Step]:
        data, position = region.data, start + start % 2
        while position + 2 <= end:
            first = data[position]
            size = _LENGTHS[first >> 6]
            if first in _VECTOR:
                yield Step(position, int.from_bytes(data[position : position + size], "little"))
            elif first in _BRANCH_TO_REGISTER or (
                first in _RELATIVE and data[position + 1] & 0xF in _BRANCH_OR_CALL
            ):
                yield Step(position, None)
            position += size


ARCHITECTURE = IbmZ()
