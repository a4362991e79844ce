"""Apply what follows a chip's flag, such as `+no-sve`, for any architecture."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from orchestrator.axes.tier.isa.protocol import Chip
from orchestrator.errors import UsageError, suggest


@dataclass(frozen=True, kw_only=True)
class Modifier:
    spelling: str
    #: Its words in the chip's name, such as `without SVE`.
    meaning: str
    #: The set that it takes away, if any.
    isa_set: str = ""
    alias: str = ""


@dataclass(frozen=True, kw_only=True)
class Modifiers:
    """The modifiers of one architecture."""

    known: Sequence[Modifier]
    #: For each set, the sets without which it is gone too.
    needs: Mapping[str, frozenset[str]]
    whole_chips: Sequence[Chip]
    #: The hint after a word that resembles no modifier.
    advice: str

    def apply(self, chip: Chip, words: Iterable[str]) -> Chip:
        """Return the chip with a canonical flag, in which the modifiers are sorted."""
        chosen = sorted({self._parse(word, chip) for word in words}, key=lambda each: each.spelling)
        if not chosen:
            return chip
        sets = chip.sets - self._with_dependents(each.isa_set for each in chosen)
        vector_sets = chip.vector_sets & sets
        return replace(
            chip,
            flag="+".join([chip.flag, *(each.spelling for each in chosen)]),
            name=f"{chip.name} {' and '.join(each.meaning for each in chosen)}",
            sets=sets,
            vector_sets=vector_sets,
            own_sets=chip.own_sets & sets or self._own_sets_of_nearest_chip(vector_sets),
        )

    def _parse(self, word: str, chip: Chip) -> Modifier:
        fitting = [each for each in self.known if not each.isa_set or each.isa_set in chip.sets]
        for modifier in self.known:
            if _letters(word) not in (_letters(modifier.spelling), _letters(modifier.alias) or None):
                continue
            if modifier not in fitting:
                raise UsageError(f"{chip} has no {modifier.isa_set} to take away", f"remove +{word}")
            return modifier
        spellings = [each.spelling for each in fitting]
        raise UsageError(f"{chip} does not take +{word}", suggest(word, spellings, self.advice))

    def _with_dependents(self, sets: Iterable[str]) -> set[str]:
        gone = set(sets)
        while more := {name for name, needed in self.needs.items() if needed & gone} - gone:
            gone |= more
        return gone

    def _own_sets_of_nearest_chip(self, vector_sets: frozenset[str]) -> frozenset[str]:
        fitting = [chip for chip in self.whole_chips if chip.vector_sets <= vector_sets]
        if not fitting:
            return vector_sets
        return max(fitting, key=lambda chip: len(chip.vector_sets)).own_sets


def _letters(word: str) -> str:
    return re.sub(r"[-_.]", "", word.lower())
