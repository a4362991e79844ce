"""Hold what all architectures but x86 share: tables, a decoder in a container, and a cross toolchain."""

from __future__ import annotations

import tomllib
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.isa.modifiers import Modifier, Modifiers
from orchestrator.axes.tier.isa.protocol import Architecture, Chip
from orchestrator.axes.tier.isa.regions import Found, Region
from orchestrator.axes.tier.isa.words import Step, vector_instructions
from orchestrator.model import Ask, Image, Settings, Tool
from orchestrator.support.tools import read_table


class ForeignArchitecture(Architecture):
    """An architecture whose programs are cross-compiled, and whose instructions have fixed boundaries."""

    #: The folder of its chips.toml and mnemonics.toml.
    tables: Path
    #: The prefix of its GNU cross tools, which is also its multiarch folder.
    triplet: str
    rust_target: str
    #: The chip on which `build` runs what it has compiled, as CMake's try_run does.
    build_chip: str
    #: Go's name for it, where that is not Debian's.
    go_name: str = ""
    #: Whether Debian 13 has packages for it, beyond its cross compilers.
    has_packages: bool = True
    #: QEMU's name for it, where it has a build of the tool to itself. AArch64 and RISC-V share the plain one.
    qemu_target: str = ""

    @property
    def tool(self) -> Tool:
        if not self.qemu_target:
            return FOREIGN_TOOL
        return replace(FOREIGN_TOOL, build_args=(("TARGETS", self.qemu_target),))

    @property
    def decoder_image(self) -> Image:
        return Image(base=Settings.image, tools=(self.tool,), platform="linux/amd64")

    @abstractmethod
    def steps(self, region: Region, start: int, end: int) -> Iterator[Step]:
        """Yield the vector words and the jumps of a stretch of code, in order."""

    def in_context(self, function: dict[int, tuple[str, ...]]) -> dict[int, tuple[str, ...]]:
        """Correct the sets of a function's instructions where they depend on the function's other ones."""
        return function

    def chips(self) -> Mapping[str, Chip]:
        return self._chips

    def sets_by_mnemonic(self) -> Mapping[str, frozenset[str]]:
        return self._sets_by_mnemonic

    def vector_instructions(self, regions: Sequence[Region], ask: Ask | None) -> list[Found]:
        return vector_instructions(self, regions, ask)

    def modified(self, chip: Chip, modifiers: Sequence[str]) -> Chip:
        return self.modifiers.apply(chip, modifiers) if modifiers else chip

    @cached_property
    def modifiers(self) -> Modifiers:
        """Read the table by which the emulator applies them, so that the two cannot disagree."""
        known, needs = [], {}
        for row in read_table("qemu/modifiers.tsv"):
            if row["architecture"] != self.name:
                continue
            spelling, isa_set = row["modifier"], _set_of(row["modifier"])
            if row["follows"] != "-":
                needs[isa_set] = frozenset(map(_set_of, row["follows"].split(",")))
            if (row["cpu"], row["option"]) != ("-", "-"):
                meaning = f"without {isa_set}" if isa_set else row["meaning"]
                known.append(
                    Modifier(spelling=spelling, meaning=meaning, isa_set=isa_set, alias=row["alias"])
                )
        advice = "write +no-SET for a set that not every chip must have"
        advice += "".join(f", or +{each.spelling}" for each in known if not each.isa_set)
        return Modifiers(known=known, needs=needs, whole_chips=list(self.chips().values()), advice=advice)

    def _table(self, name: str) -> dict[str, Any]:
        return tomllib.loads((self.tables / name).read_text(encoding="utf-8"))

    @cached_property
    def _chips(self) -> Mapping[str, Chip]:
        chips: dict[str, Chip] = {}
        for flag, row in self._table("chips.toml").items():
            parent = chips.get(row.get("parent", ""))
            added = frozenset(row["adds"].split())
            sets = added.union(parent.sets if parent else ()).difference(row.get("drops", "").split())
            chips[flag] = Chip(
                flag=flag,
                name=row["name"],
                architecture=self.name,
                sets=sets,
                vector_sets=frozenset(filter(self.is_vector, sets)),
                own_sets=frozenset(filter(self.is_vector, added))
                or (parent.own_sets if parent else frozenset()),
            )
        return chips

    @cached_property
    def _sets_by_mnemonic(self) -> Mapping[str, frozenset[str]]:
        found = defaultdict(set)
        for isa_set, names in self._table("mnemonics.toml").items():
            for name in names.split():
                found[name].add(isa_set)
        return {name: frozenset(sets) for name, sets in found.items()}


def _set_of(modifier: str) -> str:
    return modifier.removeprefix("no-").upper() if modifier.startswith("no-") else ""
