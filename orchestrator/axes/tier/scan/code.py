"""Decide whether some vector instructions make a function a kernel, and describe it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.scan import authors, baseline, copies
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.kernels import Author, Kernel
from orchestrator.axes.tier.scan.levels import rank
from orchestrator.axes.tier.scan.lines import Origin, origins_of

#: Address -> the sets that the instruction there needs.
Instructions = Mapping[int, tuple[str, ...]]
#: The addresses of each function's vector instructions, in order.
Functions = Mapping[Function, Sequence[int]]


@dataclass(kw_only=True)
class Code:
    """The vector instructions of a linked file, or of one section of an object."""

    architecture: Architecture
    instructions: Instructions
    regions: Sequence[Region]
    has_digests: bool
    origins: Mapping[int, Origin] = field(default_factory=dict)
    #: The number of each source file that a kernel's lines refer to.
    sources: dict[str, int] = field(default_factory=dict)

    def trace(self, functions: Functions, data: bytes) -> None:
        """Read the origins of the kernels' instructions, and of SSE2 code that may hold an inlined kernel."""
        likely = (at for each, at in functions.items() if self._is_likely_a_kernel(each, at))
        computing = (at for at in functions.values() if self._is_x86 and baseline.computes(at, self.regions))
        self.origins = origins_of(data, chain.from_iterable(likely), chain.from_iterable(computing))

    def kernels(self, functions: Functions) -> list[Kernel]:
        return list(filter(None, map(self.kernel, functions.keys(), functions.values())))

    def kernel(self, function: Function, addresses: Sequence[int]) -> Kernel | None:
        """Return None if these instructions do not make the function a kernel."""
        if self._is_surely_a_kernel(function, addresses):
            return self._described(function, addresses)
        if not (newer := self._newer_set(function)):
            return None
        kernel = self._described(function, addresses)
        if kernel.author is not Author.PERSON and not baseline.computes(addresses, self.regions):
            return None
        # A dispatcher picks it only on a chip that has this set.
        return replace(kernel, sets=(*kernel.sets, newer), members={**kernel.members, newer: ()})

    @property
    def _is_x86(self) -> bool:
        return "SSE2" in self.architecture.ordinary_sets

    def _newer_set(self, function: Function) -> str:
        return baseline.newer_set_named_by(function) if self._is_x86 else ""

    def _is_likely_a_kernel(self, function: Function, addresses: Sequence[int]) -> bool:
        return self._is_surely_a_kernel(function, addresses) or bool(self._newer_set(function))

    def _is_surely_a_kernel(self, function: Function, addresses: Sequence[int]) -> bool:
        ordinary = self.architecture.ordinary_sets
        is_baseline = all(ordinary.issuperset(self.instructions[address]) for address in addresses)
        return not is_baseline or baseline.names_the_baseline(function, self.architecture)

    def _described(self, function: Function, addresses: Sequence[int]) -> Kernel:
        members = defaultdict(list)
        for index, address in enumerate(addresses):
            for isa_set in self.instructions[address]:
                members[isa_set].append(index)
        # An instruction that needs a base and an extension, such as NEON and AES, speaks for the extension.
        uses = Counter(max(self.instructions[at], key=lambda name: -len(members[name])) for at in addresses)
        above_baseline = members.keys() - self.architecture.ordinary_sets
        sets = sorted(above_baseline or members)
        sets.sort(key=lambda name: (rank(self.architecture, name), uses[name]), reverse=True)
        origins = [self.origins.get(address) for address in addresses]
        kernel = Kernel(
            name=function.original_name,
            function=function,
            sets=tuple(sets),
            offsets=tuple(address - function.start for address in addresses),
            members={isa_set: tuple(members[isa_set]) for isa_set in sets},
            is_baseline=not above_baseline,
            lines=tuple(map(self._line, origins)) if any(origins) else (),
            author=authors.author_of(origins),
        )
        if self.has_digests:
            return replace(kernel, digest=copies.digest_of(kernel, self.regions, self.architecture))
        return kernel

    def _line(self, origin: Origin | None) -> tuple[int, int]:
        if not origin or not origin.line.number:
            return 0, 0
        return self.sources.setdefault(origin.line.path, len(self.sources)), origin.line.number
