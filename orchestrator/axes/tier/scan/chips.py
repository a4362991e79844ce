"""Choose the chips that some binaries call for: one for each way in which chips differ on their sets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from orchestrator.axes.tier import emulators
from orchestrator.axes.tier.isa import Architecture, Chip, find_chip
from orchestrator.axes.tier.scan.incidental import words_of
from orchestrator.axes.tier.scan.levels import best_chip, preference, rank

#: Scalable code can be right at one vector length and wrong at another, so it gets two.
_AT_TWO_LENGTHS = {"SVE": ("neoverse-v2", "a64fx"), "RVV": ("rva23+vlen128", "rva23+vlen256")}
#: A dispatcher that reads CPUID and forgets XCR0 fails only where the system has turned these registers off.
_WITH_STATE_OFF = {"AVX512F": "os-no-avx512"}


def chips_for(architecture: Architecture, sets: Iterable[str], having: Iterable[Chip] = ()) -> list[str]:
    """Return the flags to add to the chips that a suite is `having`, in the order of the chips' table.

    A dispatcher can tell two chips apart only if they differ on `sets`, so the oldest stands for the others.
    """
    wanted = frozenset(sets) - architecture.ordinary_sets
    chosen = [chip for chip in having if chip.architecture == architecture.name]
    had = len(chosen)
    if not wanted:
        return []
    for isa_set in wanted & _AT_TWO_LENGTHS.keys():
        for chip in map(find_chip, _AT_TWO_LENGTHS[isa_set]):
            if not any((other.sets, other.modifiers) == (chip.sets, chip.modifiers) for other in chosen):
                chosen.append(chip)
    # A chip whose state is turned off tests the dispatcher's detection, and not a kernel.
    kinds = {
        chip.sets & wanted for chip in chosen if set(_WITH_STATE_OFF.values()).isdisjoint(chip.modifiers)
    }
    chosen += [chips[0] for kind, chips in _by_kind(architecture, wanted).items() if kind not in kinds]
    chosen += list(_with_state_off(chosen, wanted))
    order = list(architecture.chips())
    return [chip.flag for chip in sorted(chosen[had:], key=lambda chip: (order.index(chip.base), chip.flag))]


class Advice:
    """The chips on which a dispatcher would pick each kernel, in binaries that hold these sets."""

    def __init__(self, architecture: Architecture, sets: Iterable[str]) -> None:
        self._architecture, self._sets = architecture, frozenset(sets)
        self._kinds = _by_kind(architecture, self._sets)
        #: The lowest of the sets that a word of a name may stand for, as `vnni` does for AVX512_VNNI.
        self._by_word: dict[str, str] = {}
        for isa_set in sorted(self._sets, key=lambda name: (rank(architecture, name), name)):
            word = isa_set.rpartition("_")[2].lower()
            self._by_word.setdefault("avx512" if word == "avx512f" else word, isa_set)

    def chips_that_pick(self, kernel_sets: Sequence[str], name: str = "") -> tuple[str, ...]:
        """Return the oldest such chip, and then those that the binaries cannot tell from it."""
        if not (best := best_chip(self._architecture, kernel_sets)):
            return ()
        # `crc_vpclmulqdq` may hold only AVX, and call the functions that hold the rest.
        named = [self._by_word[word] for word in words_of(name) if word in self._by_word]
        best = best_chip(self._architecture, [*kernel_sets, *named]) or best
        # The binaries say nothing about a function that lies in another file.
        if not self._sets.issuperset(kernel_sets):
            return (best,)
        alike = self._kinds.get(self._architecture.chips()[best].sets & self._sets, ())
        return tuple(dict.fromkeys([best, *(chip.flag for chip in alike)]))


def _by_kind(architecture: Architecture, sets: frozenset[str]) -> dict[frozenset[str], list[Chip]]:
    """Group the chips that need no licensed emulator by which of the sets they have, the best one first."""
    kinds = defaultdict(list)
    for chip in sorted(architecture.chips().values(), key=preference):
        if chip.flag in emulators.free_flags():
            kinds[chip.sets & sets].append(find_chip(chip.flag))
    return kinds


def _with_state_off(chosen: Sequence[Chip], wanted: frozenset[str]) -> Iterator[Chip]:
    for isa_set, modifier in _WITH_STATE_OFF.items():
        able = [chip for chip in chosen if isa_set in chip.sets & wanted]
        if able and not any(modifier in chip.modifiers for chip in chosen):
            # The chip with the most of the sets tempts the most kernels.
            richest = max(able, key=lambda chip: len(chip.sets & wanted))
            yield find_chip(f"{richest.base}+{modifier}")
