"""Find the kernels of the project's static libraries that the linker left out of every program."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from orchestrator.axes.tier.scan.files import members_of
from orchestrator.errors import UsageError
from orchestrator.model import Ask

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.kernels import Contents, Kernel

#: This is a test for `find`. Cargo's build scripts leave the libraries of all dependencies in `out`.
FIND = "-name '*.a' ! -path '*/build/*-*/out/*'"
#: A thin archive, as Meson makes, only names its members.
COPY_THIN_MEMBERS = """if [ "$(command -p head -c 7 "$path")" = '!<thin>' ]; then
      "${AR:-ar}" t "$path" | while read -r member; do copy "$member"; done
    fi"""
#: Link-time optimisation drops the symbols of code that does run, and Rust's archives hold its own library.
_UNTELLABLE = (b".gnu.lto_", b".llvm.lto", b"rust_eh_personality")


def left_out_of(
    scanned: Mapping[str, Contents], paths: Sequence[Path], archives: Mapping[str, Path], ask: Ask
) -> Iterator[tuple[str, Contents]]:
    """Yield each archive that the scanned files link a part of, with only the kernels that none holds."""
    from orchestrator.axes.tier.scan.cached import cached_contents

    linked = [kernel for contents in scanned.values() for kernel in contents.kernels]
    held = {(kernel.function.original_name, kernel.sets[0]) for kernel in linked}
    # A stripped function may be any kernel of its set.
    unknown = {kernel.sets[0] for kernel in linked if not kernel.function.symbols}
    symbols: set[str] | None = None
    for label, path in archives.items():
        # Nobody named this file, so it is no fault if it holds no machine code.
        with suppress(UsageError):
            contents = cached_contents(path, label, None, ask)
            absent = []
            for kernel in contents.kernels:
                is_held = (kernel.function.original_name, kernel.sets[0]) in held or kernel.sets[0] in unknown
                if not is_held and not kernel.incidental:
                    absent.append(kernel)
            if absent and symbols is None:
                symbols = set().union(*(_defined_in(each.read_bytes(), with_local=True) for each in paths))
            if absent and (kernels := _not_linked(absent, path, label, symbols or set())):
                yield label, replace(contents, kernels=kernels)


def _not_linked(kernels: Sequence[Kernel], path: Path, label: str, symbols: set[str]) -> tuple[Kernel, ...]:
    """Return the kernels of the members that were not linked whole, provided that any member was linked."""
    from orchestrator.axes.tier.scan.incidental import may_be_the_compilers
    from orchestrator.axes.tier.scan.lines import uses_no_vector_type

    by_member = defaultdict(list)
    for kernel in kernels:
        by_member[kernel.function.file].append(kernel)
    is_used, found = False, []
    for member in members_of(path, label):
        if any(sign in member.data for sign in _UNTELLABLE):
            return ()
        exported = _defined_in(member.data, with_local=False)
        is_used |= not symbols.isdisjoint(exported)
        if not exported <= symbols and (held := by_member.pop(PurePosixPath(member.label).name, None)):
            is_plain = uses_no_vector_type(member.data)
            found += [kernel for kernel in held if not (is_plain and may_be_the_compilers(kernel))]
    return tuple(found) if is_used else ()


def _defined_in(data: bytes, *, with_local: bool) -> set[str]:
    from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage
    from orchestrator.axes.tier.scan.names import code_symbols

    try:
        symbols = code_symbols(ElfImage(data))
    except DAMAGE:
        return set()
    # Any object may hold a weak symbol, such as a template's, so that says nothing about what was linked.
    return {each.name for each in symbols if with_local or not (each.is_local or each.is_weak)}
