"""Propose witnesses for a chip, from what the project's own functions were seen to run on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from glob import escape

from orchestrator.axes.abilities import LearnedWitnesses, floor_of
from orchestrator.axes.tier import emulators
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.emulators import libc
from orchestrator.axes.tier.emulators.histogram import from_counts
from orchestrator.axes.tier.evidence import scope
from orchestrator.axes.tier.isa import Architecture, Chip, architecture_of, find_chip
from orchestrator.axes.tier.scan.chips import chips_for
from orchestrator.axes.tier.scan.levels import rank
from orchestrator.model import Evidence, Witness
from orchestrator.support.names import selects
from orchestrator.support.text import listed
from orchestrator.units import Coverage, Unit

_MOST = 3
#: A set is incidental where it ran fewer times than this, and is a tiny share of the vector work besides.
_FEW, _TINY_SHARE = 100, 0.001
_LONGEST_NAME = 80
_IMAGE_FOLDERS = ("/usr/", "/lib", "/opt/")


@dataclass(frozen=True, kw_only=True)
class _Candidate:
    """A possible witness: a set that ran in one function, or in code that has no name."""

    #: The set with its width, where it has one.
    witness: str
    isa_set: str
    #: A glob of the function. It is empty for code that has no name.
    function: str = ""
    files: tuple[str, ...] = ()
    count: int


def learn(
    chip: Chip, evidence: Evidence, suite_chips: Collection[Chip], must_run: Sequence[str]
) -> LearnedWitnesses:
    architecture = architecture_of(chip)
    coverage = evidence.coverage if evidence.names_units and _counts_by_file(evidence) else None
    # What `must_run` excludes, such as a test's own vectorised loop, is not what the user means to test.
    units = [
        unit
        for unit in (coverage.units if coverage else ())
        if not unit.incidental and selects(["*", *must_run], filter(None, (unit.name, unit.symbol)))
    ]
    useless = architecture.ordinary_sets | architecture.preparing_sets
    useless |= libc.OWN_SETS if libc.FACT in evidence.facts else frozenset()
    seen = [
        each
        for each in (_in_functions(chip, units) if coverage else _in_totals(chip, evidence))
        if each.isa_set not in useless and _can_be_asked_for(architecture, each.witness)
    ]
    # A baseline kernel is the best that there is on a chip that runs nothing else.
    seen = seen or [each for each in _in_functions(chip, units) if each.isa_set in architecture.ordinary_sets]
    lower = [other for other in suite_chips if _is_below(other, chip)]
    own = chip.vector_sets.difference(*(other.sets for other in lower))
    kernels = [unit for unit in units if unit.size]
    own_kernels = [unit for unit in kernels if unit.sets[0] in own and _may_pick(chip, unit)]
    # Where the files hold nothing that only this chip can run, the best that it ran is all there is to prove.
    wanted = chip.vector_sets if kernels and not own_kernels else own
    # A kernel that the scan found is one, however short it is.
    deciding = {unit.sets[0] for unit in kernels if unit.ran_at and unit.is_named}
    incidental = {name: count for name, count in _incidental(seen).items() if name not in deciding}
    if chosen := _best(chip, [each for each in seen if each.isa_set in wanted - incidental.keys()]):
        if better := _passed_over(chip, chosen, own_kernels, suite_chips):
            return LearnedWitnesses(note=_why_not_a_fallback(chip, chosen, better))
        return _as_witnesses(chosen)
    if uncounted := [unit for unit in own_kernels if unit.ran_at and not unit.counts]:
        cause = "in no file that `code` names; widen or remove `code`"
        if coverage and uncounted[0].file in coverage.own_only:
            cause = "a static, stripped program cannot prove a set that glibc uses; keep its symbols"
        names = listed([unit.name for unit in uncounted], most=_MOST)
        return LearnedWitnesses(note=f"{names} ran on {chip.flag}, but {cause}")
    scanned = [unit for unit in (coverage.units if coverage else ()) if unit.size]
    has_no_path = not any(_may_pick(chip, unit) for unit in kernels)
    if coverage and has_no_path and not seen and (scanned or not chip.vector_sets):
        return LearnedWitnesses(needs_none=True)
    rare = {name: count for name, count in incidental.items() if name in own}
    return LearnedWitnesses(note=_why_nothing(chip, lower, evidence, own_kernels, rare))


def _may_pick(chip: Chip, unit: Unit) -> bool:
    """Say whether a chip can run a kernel that is not meant for a later one, as `inflate_avx2` may be.

    The compiler may have needed only AVX for it.
    """
    if not chip.sets.issuperset(unit.sets):
        return False
    if not unit.could_run_at or unit.ran_at or chip.base in unit.could_run_at:
        return True
    return not chip.vector_sets < find_chip(unit.could_run_at[0]).vector_sets


def chips_to_add(seen: Sequence[Coverage], having: Sequence[Chip]) -> list[str]:
    flags = []
    for architecture in dict.fromkeys(map(architecture_of, having)):
        sets: set[str] = set()
        for coverage in seen:
            for unit in coverage.units if coverage.machine == architecture.name else ():
                if unit.required and not unit.incidental:
                    sets.update(unit.sets)
        flags += chips_for(architecture, sets, having)
    return flags


def _counts_by_file(evidence: Evidence) -> bool:
    """Say whether the emulator could see which functions ran. If not, only its totals say anything."""
    engine = emulators.by_name().get(evidence.facts.get("engine", ""))
    return engine is None or engine.counts_by_file


def _passed_over(
    chip: Chip, chosen: Sequence[_Candidate], kernels: Sequence[Unit], suite_chips: Collection[Chip]
) -> list[Unit]:
    """Return the kernels that did not run, although a dispatcher should prefer them to all that did.

    That is so where fewer chips have a kernel's set, and each of those also has the sets that ran. A kernel
    that suits another chip of the suite is left to that chip.
    """
    having = architecture_of(chip).having
    others = {other.flag for other in suite_chips} - {chip.flag}
    return [
        unit
        for unit in kernels
        if not unit.ran_at
        and others.isdisjoint(unit.could_run_at)
        and all(set(having(unit.sets[0])) < set(having(each.isa_set)) for each in chosen)
    ]


def _why_not_a_fallback(chip: Chip, chosen: Sequence[_Candidate], better: Sequence[Unit]) -> str:
    names = listed([unit.name for unit in better], most=_MOST)
    return (
        f"{chip.flag} ran nothing better than {chosen[0].isa_set}, although it can run {better[0].sets[0]}; "
        f"check that a test reaches {names}, and that the dispatcher picks it. "
        "If this fallback is what you mean to test, write its witness by hand"
    )


def _can_be_asked_for(architecture: Architecture, isa_set: str) -> bool:
    """Say whether a witness can name this set.

    A name that is also a mnemonic means the mnemonic, which will do only if the set has no other instruction.
    """
    if not architecture.is_mnemonic(isa_set):
        return True
    return [name for name, sets in architecture.sets_by_mnemonic().items() if isa_set in sets] == [isa_set]


def _is_below(other: Chip, chip: Chip) -> bool:
    """Say whether `chip` should have a better kernel than `other`.

    A chip with a modifier is tested for what it lacks, so no better kernel is expected of it.
    """
    is_comparable = other.architecture == chip.architecture and other.vector_sets != chip.vector_sets
    return is_comparable and not chip.modifiers and architecture_of(chip).is_lower(other, chip)


def _in_totals(chip: Chip, evidence: Evidence) -> list[_Candidate]:
    sets = from_counts(evidence.counts, architecture_of(chip)).sets
    return [
        _Candidate(witness=name, isa_set=name, count=sets[name]) for name in chip.vector_sets if sets[name]
    ]


def _in_functions(chip: Chip, units: Sequence[Unit]) -> list[_Candidate]:
    counts: Counter[tuple[str, str, tuple[str, ...]]] = Counter()
    for unit in _own(units):
        for name, count in unit.counts.items():
            key = name, _function_glob(unit), unit.counted_in
            # The function that holds an inlined kernel may have counted it already.
            counts[key] = max(counts[key], count) if unit.inlined_in else counts[key] + count
    plain = architecture_of(chip).without_width
    return [
        _Candidate(witness=name, isa_set=plain(name), function=function, files=files, count=count)
        for (name, function, files), count in counts.items()
    ]


def _own(units: Sequence[Unit]) -> Sequence[Unit]:
    """Return the project's own functions. A dependency's are taken only if the project has no kernel."""
    in_must_cover = [unit for unit in units if unit.size]
    in_workspace = [unit for unit in units if not unit.file.startswith(_IMAGE_FOLDERS)]
    if in_must_cover:
        return in_must_cover + [unit for unit in units if unit.file == GENERATED]
    # A test's own odd vector instruction does not make it the code under test.
    is_busy = sum(sum(unit.counts.values()) for unit in in_workspace) >= _FEW
    return in_workspace if is_busy else units


def _function_glob(unit: Unit) -> str:
    """Return the glob for a witness's `in`. It is empty for a stripped function, whose name changes."""
    # Imported here, since it loads the demangler.
    from orchestrator.axes.tier.scan.functions import function_named

    name = function_named(unit.inlined_in or unit.symbol or unit.name).original_name if unit.is_named else ""
    if len(name) > _LONGEST_NAME:
        name = f"{escape(name[:_LONGEST_NAME].partition('<')[0])}*"
    # These would not survive as part of a witness.
    return name if name.isprintable() and name == name.strip() and "=" not in name else ""


def _incidental(seen: Sequence[_Candidate]) -> dict[str, int]:
    """Return the sets that ran too rarely to come from a kernel, with their counts."""
    totals: Counter[str] = Counter()
    for each in seen:
        totals[each.isa_set] += each.count
    return {name: count for name, count in totals.items() if count < min(_FEW, totals.total() * _TINY_SHARE)}


def _best(chip: Chip, seen: Sequence[_Candidate]) -> list[_Candidate]:
    """Return the busiest functions of the chip's highest level, each with its highest set."""
    architecture = architecture_of(chip)
    by_function: dict[str, _Candidate] = {}
    for each in sorted(seen, key=lambda s: (rank(architecture, s.isa_set), s.count, s.witness), reverse=True):
        is_first_of_its_set = all(other.isa_set != each.isa_set for other in by_function.values())
        if each.function or is_first_of_its_set:
            by_function.setdefault(each.function or each.isa_set, each)
    ranked = list(by_function.values())
    # A function that ran a hundredth as much as its peers may well vanish with the next compiler.
    peers = [
        each
        for each in ranked
        if rank(architecture, each.isa_set)[0] == rank(architecture, ranked[0].isa_set)[0]
    ]
    most = {each.isa_set: each.count for each in reversed(peers)}
    busy = [each for each in peers if each.count * 100 >= most[each.isa_set]]
    return busy[:_MOST]


def _as_witnesses(chosen: Sequence[_Candidate]) -> LearnedWitnesses:
    # A witness that names no function needs `code` to keep the tests' own loops out of its count.
    names_functions = all(each.function for each in chosen)
    files = [] if names_functions else sorted({scope.file_glob(p) for each in chosen for p in each.files})
    witnesses = tuple(Witness(each.witness, floor_of(each.count), each.function) for each in chosen)
    return LearnedWitnesses(witnesses=witnesses, keys={scope.KEY: files} if files else {})


def _why_nothing(
    chip: Chip,
    lower: Sequence[Chip],
    evidence: Evidence,
    own_kernels: Sequence[Unit],
    incidental: dict[str, int],
) -> str:
    flags = listed([other.flag for other in lower], "or")
    note = (
        f"{chip.flag} ran no vector code that {flags} cannot run too"
        if lower
        else f"{chip.flag} ran no vector code that could be a witness"
    )
    if rare := [f"{count} {name}" for name, count in sorted(incidental.items())]:
        note += f", apart from {listed(rare)}, which is too few to be a kernel"
    if libc.FACT in evidence.facts:
        note += f" (the sets that glibc uses do not count, because {libc.VARIABLE} was changed or dropped)"
    if own_kernels:
        names = listed([unit.name for unit in own_kernels], most=_MOST)
        return f"{note}; check that a test reaches {names}, and that the dispatcher picks it"
    return f"{note}; check the dispatcher, or take the chip off the suite if your code has no path for it"
