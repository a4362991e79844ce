"""Find the copies of one function: those that a compiler made, and those in several programs."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from orchestrator.axes.tier.isa import Architecture
from orchestrator.axes.tier.isa.regions import Region
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.kernels import Kernel

if TYPE_CHECKING:
    from iced_x86 import Decoder

_WORD_BYTES, _LONGEST_X86 = 4, 15


def originals(functions: Sequence[Function], sources: Mapping[tuple[int, str], int]) -> list[int]:
    """Return, for each function, the position of the first that is a copy of the same original.

    `sources` numbers the source file of each local symbol, by its address and name. Two sources may each have
    a static function of one name, and a copy lies in the source of its original.
    """
    by_symbol: dict[str, dict[int | None, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, function in enumerate(functions):
        source = sources.get((function.start, function.symbol))
        by_symbol[function.original_symbol or function.name][source].append(position)
    found = list(range(len(functions)))
    for symbol, by_source in by_symbol.items():
        # A global symbol has no source, so it is the original only where nothing else can be.
        orphans = [group for group in by_source.values() if all(functions[n].symbol != symbol for n in group)]
        if len(orphans) == 1 and by_source.get(None, orphans[0]) is not orphans[0]:
            orphans[0] += by_source.pop(None)
        for group in by_source.values():
            if len({functions[position].symbol for position in group}) == len(group):
                for position in group:
                    found[position] = min(group)
    return found


def digest_of(kernel: Kernel, regions: Iterable[Region], architecture: Architecture) -> str:
    """Return a digest of a kernel's vector instructions that stays the same wherever a linker puts them."""
    digest = hashlib.sha256()
    bytes_at = _without_address if "SSE2" in architecture.isa_sets else architecture.instruction_at
    for region in regions:
        for offset in kernel.offsets:
            at = kernel.function.start + offset - region.address
            if 0 <= at < len(region.data):
                digest.update(bytes_at(region, at))
    return digest.hexdigest()[:16]


def x86_decoder_at(region: Region, at: int) -> Decoder:
    from iced_x86 import Decoder

    return Decoder(region.bitness, region.data[at : at + _LONGEST_X86])


def _without_address(region: Region, at: int) -> bytes:
    code, decoder = region.data[at : at + _LONGEST_X86], x86_decoder_at(region, at)
    instruction = decoder.decode()
    fields = decoder.get_constant_offsets(instruction)
    if fields.displacement_size < _WORD_BYTES:
        return code[: instruction.len]
    end = fields.displacement_offset + fields.displacement_size
    return code[: fields.displacement_offset] + code[end : instruction.len]
