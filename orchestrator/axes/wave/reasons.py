"""Say what a wave cell lacks, and what to do about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.axes.wave import sizes, witnesses
from orchestrator.axes.wave.observed import Observed
from orchestrator.axes.wave.shaders import dispatches_in_words
from orchestrator.model import Witness
from orchestrator.support.text import listed

#: What is missing, and a hint. Either may be empty.
_Gap = tuple[str, str]

_OF_OPERATIONS = (witnesses.DEFAULT, "subgroup_ops", "cooperative_matrix")
_NOTHING_SUBMITTED = (
    "no compute dispatch was submitted through proofmatrix's Vulkan layer, so no shader was seen to run",
    "many programs ignore a software device unless they are told to use it. Also check that the image has "
    "libvulkan1, and that a test driver such as lit passes on the VK_ and PROOFMATRIX_ variables",
)
_DISPATCH_EACH_SHADER = (
    "make `run` dispatch every file that `shaders` names, or list fewer for this size in a `when` rule"
)
_KEEP_THE_DEVICE = (
    "only dispatches at the cell's size and on its device count, so check that `run` does not choose another "
    "driver or device, or set LP_NATIVE_VECTOR_WIDTH"
)
_REQUIRE_A_SIZE = (
    "the size could not be set for that shader, which happens if it is precompiled, or if its workgroup is "
    "too large or does not divide into whole subgroups; make its pipeline require a size"
)
_EXECUTE_ON_VARIED_DATA = (
    "only operations that execute are evidence, and a shuffle or a matrix operation only if its values "
    "differ between lanes, so test with inputs that reach it and that are not all the same"
)
_USE_THE_LOADER = (
    "make the program load libvulkan.so.1 and not the driver's own file, and keep the VK_ variables set"
)


def why_unproven(seen: Observed, needed: Sequence[Witness], missed_files: Sequence[str]) -> str:
    """Return why the cell is unproven, or an empty string if it has all the evidence that it needs."""
    gaps = [gap for witness in needed for gap in _gaps_of(witness, seen)]
    if needed and (missed_sizes := seen.sizes_that_free_pipelines_missed()):
        cause = f"the pipelines that allow any size did not run at {sizes.in_words(missed_sizes)}"
        gaps.append((cause, _REQUIRE_A_SIZE))
    if missed_files:
        verb = "was" if len(missed_files) == 1 else "were"
        cause = (
            f"{listed(missed_files, most=5)} {verb} never dispatched at {sizes.in_words(seen.sizes, 'or')}"
        )
        gaps.append((cause, _DISPATCH_EACH_SHADER))
    if not gaps:
        return ""
    elsewhere = seen.elsewhere()
    if not seen.counted and not elsewhere:
        gaps = [] if seen.notes.unobserved else [_NOTHING_SUBMITTED]
    for where, count in elsewhere.items():
        gaps.append((f"{dispatches_in_words(count)} {where} did not count", ""))
    if elsewhere:
        size_is_unknown = any(tally.dispatches and not tally.size for tally in seen.on_device)
        gaps.append(("", _REQUIRE_A_SIZE if size_is_unknown else _KEEP_THE_DEVICE))
    if seen.notes.unobserved:
        gaps.append((describe_bypass(seen), _USE_THE_LOADER))
    causes, hints = (dict.fromkeys(filter(None, column)) for column in zip(*gaps, strict=True))
    return "; ".join(causes) + (f"\nhint: {'; '.join(hints)}" if hints else "")


def describe_bypass(seen: Observed) -> str:
    programs = listed(sorted(seen.notes.unobserved), most=5)
    return f"{programs} used the driver without proofmatrix's Vulkan layer, so that work was not counted"


def first_of(shortfalls: Sequence[str], most: int = 5) -> str:
    shown = list(shortfalls[:most])
    if len(shortfalls) > most:
        shown.append(f"and {len(shortfalls) - most} more")
    return "; ".join(shown)


def _gaps_of(witness: Witness, seen: Observed) -> Iterator[_Gap]:
    """Yield what the witness lacks. The sizes that lack the same thing share one message."""
    short: dict[_Gap, list[int]] = defaultdict(list)
    for taken_over, count in seen.count_by_size(witness).items():
        if not witness.holds(count):
            short[_gap(witness, count, taken_over[0], seen)] += taken_over
    for (cause, hint), where in short.items():
        yield f"at {sizes.in_words(where)}, {cause}", hint


def _gap(witness: Witness, count: int, size: int, seen: Observed) -> _Gap:
    if witness.is_positive and witness.name in witnesses.SIZES and any(t.is_free for t in seen.at(size)):
        cause = f"the witness {witness} does not hold, since it counts no pipeline that allows any size"
        return cause, f"remove {witness.name}: such pipelines now run at each size of the range"
    if witness.is_positive and not seen.at(size):
        return "nothing was dispatched", _how_to_reach_each_size(seen)
    if witness.is_positive and not seen.within(witness, seen.at(size)):
        ran = listed(sorted({seen.names.of(tally.shader) for tally in seen.at(size)}), most=5)
        hint = f"make `run` dispatch it, or correct the name in the witness; the tests dispatched {ran}"
        return f"no shader that matches {witness.scope!r} was dispatched", hint
    is_default = witness == Witness(witnesses.DEFAULT)
    cause, hint = _default_gap(size, seen) if is_default else _count_gap(witness, count)
    shortfalls = seen.shortfalls(seen.within(witness, seen.at(size)))
    if shortfalls and witness.is_positive and witness.name in _OF_OPERATIONS:
        return f"{cause} ({first_of(shortfalls)})", f"{_EXECUTE_ON_VARIED_DATA}; {hint}"
    return cause, hint


def _count_gap(witness: Witness, count: int) -> _Gap:
    scope = f"of {witness.scope}" if witness.scope else ""
    counted = " ".join(filter(None, (dispatches_in_words(count), scope, witnesses.meaning_of(witness.name))))
    cause = f"the witness {witness} does not hold: the tests submitted {counted}"
    if not witness.is_positive:
        return cause, "`proofmatrix coverage` lists the shaders that were dispatched"
    return cause, "check that `run` reaches such a shader" + ", or lower the witness's minimum" * bool(count)


def _how_to_reach_each_size(seen: Observed) -> str:
    if len(seen.sizes) == 1 or not seen.counted:
        # `why_unproven` adds the hint for a run in which nothing counted.
        return ""
    return (
        "make the tests require each size from MATRIX_WAVE_MIN to MATRIX_WAVE_MAX, or allow any size, as "
        "SPIR-V 1.6 does; or name the sizes that the program is meant to use, "
        f'as in witness = ["size_{seen.counted[0].size}"]'
    )


def _default_gap(size: int, seen: Observed) -> _Gap:
    using = [tally for tally in seen.at(size) if tally.uses_subgroups and tally.active_lanes != 0]
    if not using:
        ran = dispatches_in_words(witnesses.count("dispatches", seen.at(size)))
        hint = (
            'check that `run` reaches the subgroup code, or accept any shader with witness = ["dispatches"]'
        )
        if seen.shortfalls(seen.at(size)):
            return f"no subgroup or matrix operation gave evidence in {ran}", hint
        return f"no shader used subgroups or cooperative matrices in {ran}", hint
    fullest = max(using, key=lambda tally: tally.lanes_filled)
    name = seen.names.of(fullest.shader)
    if fullest.active_lanes and (2 * fullest.lanes_filled > size or not fullest.workgroup):
        return (
            f"the subgroup work of {name} reached only the first {fullest.lanes_proven} lanes, "
            "so the upper half of the wave is not proven",
            'test with more data, or set witness = ["subgroup_ops"] if it is meant to use only those lanes',
        )
    if not fullest.lanes_filled:
        return (
            f"the workgroup size of {name} could not be read, so the upper half of the wave may not have run",
            'set witness = ["subgroup_ops"], which does not depend on the size of the workgroups',
        )
    return (
        f"the workgroups that use subgroups filled at most {fullest.lanes_filled} lanes ({name}), "
        "so the upper half of the wave never ran",
        'test with a larger workgroup, or set witness = ["subgroup_ops"] if yours are meant to be small',
    )
