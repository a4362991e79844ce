"""Define what the tier axis needs to know about an architecture and its chips."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from orchestrator.errors import UsageError
from orchestrator.model import Ask, Cell, Image, Plan, Site

if TYPE_CHECKING:
    from orchestrator.axes.tier.isa.regions import Found, Region


@dataclass(frozen=True, kw_only=True, slots=True)
class Chip:
    #: The canonical spelling of the axis value, with its modifiers: `skx+os-no-avx512`.
    flag: str
    name: str
    #: The `name` of its architecture.
    architecture: str
    #: Every set that it can execute, without widths.
    sets: frozenset[str]
    vector_sets: frozenset[str]
    #: These are the vector sets that the chip adds to its nearest ancestor with fewer sets.
    own_sets: frozenset[str]

    @property
    def base(self) -> str:
        """Return the flag without its modifiers."""
        return self.flag.partition("+")[0]

    @property
    def modifiers(self) -> tuple[str, ...]:
        return tuple(self.flag.split("+")[1:])

    def __str__(self) -> str:
        return f"{self.flag} ({self.name})"


class SourceSign(NamedTuple):
    """How `init` sees that a project has kernels for one chip."""

    #: What the chip is there to test, such as `AVX2`.
    purpose: str
    #: A regular expression that finds such a kernel in source code that was put into lower case.
    pattern: str


class Architecture(ABC):
    """A family of chips. A subclass gives its tables, and overrides only the defaults that do not fit it."""

    #: Debian's name for it, which is the value of `{arch}` and `MATRIX_ARCH`.
    name: str
    #: Its name in a sentence.
    title: str
    #: The values of `e_machine` in its ELF files, as pyelftools spells them.
    elf_machines: tuple[str, ...]
    is_little_endian: bool = True
    #: Vector sets that ordinary compiled code uses. They never make a function a kernel.
    ordinary_sets: frozenset[str] = frozenset()
    #: Vector sets that only prepare for work. They are never offered as witnesses.
    preparing_sets: frozenset[str] = frozenset()
    #: Mnemonics that only tidy up, and that run on every way out of a function. They are no part of a kernel.
    tidying_mnemonics: frozenset[str] = frozenset()
    #: Globs of the vector mnemonics that compute on floats.
    float_arithmetic: tuple[str, ...] = ()
    #: Globs of the vector mnemonics that only copy, fill or clear, or that do scalar arithmetic.
    no_arithmetic: tuple[str, ...] = ()
    #: The mnemonics with which a program stops itself on purpose.
    traps: frozenset[str] = frozenset()
    #: Other names under which people know a chip, each with its flag. Only hints use them.
    nicknames: Mapping[str, str] = {}
    #: The chips that `init` can propose, each with the sign of its kernels.
    source_signs: Mapping[str, SourceSign] = {}
    #: Those of them that `init` proposes when the sources show no kernel at all.
    usual_chips: tuple[str, ...] = ()

    @abstractmethod
    def chips(self) -> Mapping[str, Chip]:
        """Return every chip without modifiers by its flag, older ones first."""

    @abstractmethod
    def sets_by_mnemonic(self) -> Mapping[str, frozenset[str]]:
        """Return the sets that have a form of each mnemonic. Both are in upper case."""

    @abstractmethod
    def is_vector(self, isa_set: str) -> bool:
        """Say whether a set, spelt without a width, holds vector or matrix instructions."""

    @abstractmethod
    def vector_instructions(self, regions: Sequence[Region], ask: Ask | None) -> list[Found]:
        """Decode each region. `ask` reaches the cell's image, for a decoder that lives in a tool."""

    @property
    def decoder_image(self) -> Image | None:
        """Return the image in which `scan` runs the decoder, or None where that runs in this process."""
        return None

    def modified(self, chip: Chip, modifiers: Sequence[str]) -> Chip:
        """Apply the lower-case words that follow `+`, if any. The result's flag is canonical."""
        if modifiers:
            raise UsageError(f"{chip} does not take +{modifiers[0]}", f"write {chip.flag} alone")
        return chip

    def without_width(self, isa_set: str) -> str:
        return isa_set

    def with_widths(self, isa_set: str) -> tuple[str, ...]:
        """Return the names under which a witness can ask for one width of this set."""
        return ()

    def witnessed_width(self, counted_set: str) -> str:
        """Return the name, among those of `with_widths`, under which a counted set is witnessed."""
        return counted_set

    def mnemonic_of(self, counted_name: str) -> str:
        """Return the mnemonic of an instruction as an emulator's histogram spells it."""
        return counted_name

    def instruction_at(self, region: Region, at: int) -> bytes:
        """Return the bytes of a vector instruction, without any address that a linker fills in."""
        return region.data[at : at + 4]

    def shows(self, mnemonic: str, isa_set: str) -> bool:
        """Say whether the count of a mnemonic helps a reader to see what ran of a set."""
        return isa_set in self.sets_of(mnemonic)

    def c_library_may_run(self, counted_set: str) -> bool:
        """Say whether glibc uses a set. A stripped static program cannot prove such a set."""
        return True

    def is_lower(self, other: Chip, chip: Chip) -> bool:
        """Say whether a dispatcher would rank `other` below `chip`."""
        return other.vector_sets < chip.vector_sets

    def alternatives(self, chip: Chip, wanted: frozenset[str]) -> str:
        """Say what kernels use on a chip that has none of the wanted sets. It may say nothing."""
        return ""

    def why_refused(self, chip: Chip, mnemonic: str) -> str:
        """Say why an instruction was illegal although the chip has a set with that mnemonic."""
        return "refuses this encoding, or refuses it in user mode"

    def add_to(self, plan: Plan, cell: Cell, chip: Chip, site: Site) -> Plan:
        """Give the plan what it needs to build for this architecture. A foreign one adds its toolchain."""
        variables = {"MATRIX_ARCH": self.name}
        apt = tuple(package.replace("{arch}", self.name) for package in plan.image.apt)
        return replace(
            plan,
            image=replace(plan.image, apt=apt),
            build=plan.build and replace(plan.build, env={**variables, **plan.build.env}),
            env={**variables, **plan.env},
        )

    @cached_property
    def isa_sets(self) -> frozenset[str]:
        """Return every ISA set that at least one of its chips has."""
        return frozenset().union(*(chip.sets for chip in self.chips().values()))

    @cached_property
    def witness_names(self) -> frozenset[str]:
        widths = (name for isa_set in self.isa_sets for name in self.with_widths(isa_set))
        return self.isa_sets.union(widths, self.sets_by_mnemonic())

    def is_mnemonic(self, name: str) -> bool:
        """Say whether a name is a mnemonic.

        One that is also a set's name, such as POPCNT, means the mnemonic.
        """
        return name in self.sets_by_mnemonic()

    def sets_of(self, witness: str) -> frozenset[str]:
        """Return the sets of which a chip needs one to execute this mnemonic or set."""
        return self.sets_by_mnemonic().get(witness, frozenset({self.without_width(witness)}))

    def having(self, *sets: str) -> list[str]:
        """Return the flags of the chips that have any of these sets."""
        return [flag for flag, chip in self.chips().items() if not chip.sets.isdisjoint(sets)]
