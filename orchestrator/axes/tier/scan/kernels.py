"""Describe what a file holds: its kernels, and the ISA sets of all its vector code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from orchestrator.axes.tier.scan.functions import Function


class Author(StrEnum):
    """Who chose to use vectors in a function, as far as debug information shows."""

    UNKNOWN = "unknown"
    PERSON = "person"
    COMPILER = "compiler"


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A function with vector instructions above the baseline, or with a name such as `add_sse2`."""

    #: A name that only its own copies share, among the kernels of the file.
    name: str
    function: Function
    #: Its sets above the baseline. It has run once an instruction of the first has.
    sets: tuple[str, ...]
    #: The distance of each vector instruction from the function's start.
    offsets: tuple[int, ...]
    #: For each set, these are the indexes in `offsets` of the instructions that need it.
    members: Mapping[str, tuple[int, ...]]
    #: The source of each instruction, as an index into `Contents.sources` and a line. It may be empty.
    lines: tuple[tuple[int, int], ...] = ()
    #: The position in the scan of the first copy of the same function, if that is another one.
    copy_of: int | None = None
    #: Whether it holds only the baseline's sets. Its `sets` are then those, and any that its name says.
    is_baseline: bool = False
    #: What it is, if it is plainly no kernel.
    incidental: str = ""
    #: A digest that its copies in other programs share. It is empty in a library.
    digest: str = ""
    author: Author = Author.UNKNOWN
    #: The symbol of the function that it was inlined into, if any. `function` then starts where that does.
    inlined_in: str = ""
    #: In a function that kernels were inlined into, the indexes of what the compiler vectorised beside them.
    fallback: tuple[int, ...] = ()

    @property
    def addresses(self) -> tuple[int, ...]:
        return tuple(self.function.start + offset for offset in self.offsets)

    def is_selected_by(self, globs: Sequence[str]) -> bool:
        return self.function.is_selected_by(globs, self.name)


@dataclass(frozen=True, kw_only=True)
class Contents:
    #: The `name` of its architecture. It is empty for an archive without members.
    architecture: str
    #: A program or shared library has the digest that its copies share. Objects and archives have none.
    identity: str = ""
    #: The position in the file, the size and the address of each loaded segment.
    layout: tuple[tuple[int, int, int], ...] = ()
    #: Whether the linker may still shorten the code of these objects, as it does on RISC-V.
    code_may_move: bool = False
    kernels: tuple[Kernel, ...] = ()
    #: The kernels that lie inside other functions. Only counts by instruction can tell whether they ran.
    inlined: tuple[Kernel, ...] = ()
    #: The number of instructions, by ISA set and then by function. Code that has no name is under "".
    sets: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    sources: tuple[str, ...] = ()
    #: The number of places in known code where the decoder gave up.
    undecoded: int = 0
    #: Whether the kernels of a static C library have been left out, although no symbols told them apart.
    lacks_toolchain: bool = False
    #: Whether that library was the very one that the image has, so that none of its kernels can be left.
    is_all_own: bool = False
    #: Whether such a program holds Rust's standard library.
    holds_rust: bool = False
    #: Why some names are missing, in words for the user.
    problem: str = ""

    @property
    def required_sets(self) -> list[str]:
        """Return the sets that `must_cover` asks for."""
        return sorted({name for kernel in self.kernels if not kernel.is_baseline for name in kernel.sets})


def named_apart(kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
    """Give each kernel a name of its own, so that one that ran can never stand for one that did not.

    Overloads share a name, and so do the static functions of one source that is compiled for several sets.
    """
    every = dict(enumerate(kernels))
    firsts = {position: kernel for position, kernel in every.items() if kernel.copy_of is None}
    taken: set[str] = set()
    # Whether these are found depends on the compiler's options, which must not rename the others in a lock.
    for kind in ("", "baseline", "inlined"):
        group = {position: kernel for position, kernel in firsts.items() if _kind(kernel) == kind}
        for position, kernel in zip(group, _told_apart(tuple(group.values())), strict=True):
            every[position] = (
                replace(kernel, name=f"{kernel.name} [{kind}]") if kernel.name in taken else kernel
            )
        taken.update(every[position].name for position in group)
    return tuple(
        kernel if kernel.copy_of is None else replace(kernel, name=every[kernel.copy_of].name)
        for kernel in every.values()
    )


def _kind(kernel: Kernel) -> str:
    if kernel.inlined_in:
        return "inlined"
    is_for_a_newer_set = not kernel.members[kernel.sets[-1]]
    return "baseline" if is_for_a_newer_set else ""


def _told_apart(kernels: tuple[Kernel, ...]) -> tuple[Kernel, ...]:
    seen: Counter[str] = Counter()

    def numbered(kernel: Kernel) -> str:
        seen[kernel.name] += 1
        return f"{kernel.name} #{seen[kernel.name]}"

    found = _renamed(kernels, lambda kernel: kernel.function.original_signature)
    found = _renamed(found, lambda kernel: f"{kernel.name} [{kernel.sets[0]}]")
    return _renamed(found, numbered)


def _renamed(kernels: tuple[Kernel, ...], longer_name: Callable[[Kernel], str]) -> tuple[Kernel, ...]:
    uses = Counter(kernel.name for kernel in kernels)
    return tuple(replace(each, name=longer_name(each)) if uses[each.name] > 1 else each for each in kernels)
