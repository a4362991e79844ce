"""Say what a wave cell lacks, and what to do about it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from orchestrator.axes.wave import shaders, sizes, witnesses
from orchestrator.axes.wave.observed import Observed
from orchestrator.axes.wave.shaders import dispatches_in_words
from orchestrator.model import Witness

#: What is missing, and a hint, which may be empty.
_Gap = tuple[str, str]

_NOTHING_SUBMITTED = (
    "no compute dispatch was submitted through our layer",
    "many programs pass over a CPU device unless they are told to use it. Check too that the image has "
    "libvulkan1, and that a test driver such as lit forwards our variables",
)
_USE_THE_LOADER = (
    "the program must load libvulkan.so.1, not the driver's own file, and must keep the VK_ variables"
)


def why_unproven(seen: Observed, needed: Sequence[Witness], missed_files: Sequence[str]) -> str:
    """Return the reason, which is empty if the cell lacks nothing."""
    gaps = [gap for witness in needed for gap in _gaps_of(witness, seen)]
    if missed_files:
        verb = "was" if len(missed_files) == 1 else "were"
        cause = f"{shaders.listed(missed_files)} {verb} never dispatched at this cell's size"
        gaps.append(
            (cause, "`shaders` asks for each of its files; a `when` rule can list fewer for one size")
        )
    if not gaps:
        return ""
    elsewhere = seen.elsewhere()
    if not seen.counted and not elsewhere:
        gaps = [] if seen.driver_notes.unobserved else [_NOTHING_SUBMITTED]
    gaps += [
        (f"{dispatches_in_words(count)} {where} did not count", "") for where, count in elsewhere.items()
    ]
    if seen.driver_notes.unobserved:
        gaps.append((around_the_layer(seen), _USE_THE_LOADER))
    causes, hints = (dict.fromkeys(filter(None, column)) for column in zip(*gaps, strict=True))
    return "; ".join(causes) + (f"\nhint: {'; '.join(hints)}" if hints else "")


def around_the_layer(seen: Observed) -> str:
    programs = shaders.listed(seen.driver_notes.unobserved)
    return f"{programs} reached the driver around our layer, so its dispatches were not counted"


def _gaps_of(witness: Witness, seen: Observed) -> Iterator[_Gap]:
    """Sizes that fall short in the same way are named together."""
    short: dict[_Gap, list[int]] = defaultdict(list)
    for taken_over, count in seen.count_by_size(witness).items():
        if not witness.holds(count):
            short[_gap(witness, count, taken_over[0], seen)] += taken_over
    for (cause, hint), where in short.items():
        yield f"at {sizes.in_words(where)}, {cause}", hint


def _gap(witness: Witness, count: int, size: int, seen: Observed) -> _Gap:
    if witness.is_positive and not seen.at(size):
        return "nothing was dispatched", _how_to_reach_each_size(seen)
    if witness.is_positive and not seen.within(witness, seen.at(size)):
        ran = shaders.listed(sorted({seen.names.of(tally.shader) for tally in seen.at(size)}))
        return f"no shader that matches {witness.scope!r} was dispatched", f"those that were are {ran}"
    if witness == Witness(witnesses.DEFAULT):
        return _default_gap(size, seen)
    return f"the witness {witness} does not hold: it counted {dispatches_in_words(count)}", ""


def _how_to_reach_each_size(seen: Observed) -> str:
    if len(seen.sizes) == 1 or not seen.counted:
        return ""
    return (
        "make the tests require each size from MATRIX_WAVE_MIN to MATRIX_WAVE_MAX, or name the sizes that "
        f'the program is meant to use, as in witness = ["size_{seen.counted[0].size}"]'
    )


def _default_gap(size: int, seen: Observed) -> _Gap:
    using = [tally for tally in seen.at(size) if tally.uses_subgroups]
    if not using:
        ran = dispatches_in_words(witnesses.count("dispatches", seen.at(size)))
        hint = 'check that run reaches the subgroup path; witness = ["dispatches"] accepts any shader'
        return f"no shader used subgroups or cooperative matrices ({ran})", hint
    fullest = max(using, key=lambda tally: tally.lanes_filled)
    name = seen.names.of(fullest.shader)
    if not fullest.lanes_filled:
        return (
            f"the size of the workgroups of {name} could not be read",
            "state a witness, such as subgroup_ops",
        )
    return (
        f"the workgroups that use subgroups filled at most {fullest.lanes_filled} lanes ({name}), "
        "so the upper half of the wave never ran",
        "test with a larger workgroup, or state a witness such as subgroup_ops if they are meant to be small",
    )
