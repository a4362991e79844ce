"""Find the kernels that a compiler inlined into other functions, where debug information shows them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from orchestrator.axes.tier.scan import authors, incidental
from orchestrator.axes.tier.scan.code import Code, Functions
from orchestrator.axes.tier.scan.functions import Function
from orchestrator.axes.tier.scan.kernels import Author, Kernel
from orchestrator.axes.tier.scan.lines import Origin

#: A function with less than either only wraps an intrinsic or two, which a compiler may fold away.
_FEWEST_INSTRUCTIONS, _FEWEST_BYTES = 3, 32
_ARITHMETIC_OPERATOR = re.compile(r"\boperator[^\w(]| as core::ops::(arith|bit)::")


@dataclass
class _Instance:
    """One of the project's functions, in one place where it was compiled."""

    function: Function
    source: str
    size: int = 0
    #: Its vector instructions, with those of the functions that were inlined into it.
    addresses: list[int] = field(default_factory=list)
    inlined: dict[int, _Instance] = field(default_factory=dict)
    #: Whether a person wrote vector code in it or in what it calls, and whether that is in its own text.
    holds_hand_work: bool = False
    is_hand_work: bool = False


def added_to(outlined: Sequence[Kernel], hosts: Functions, code: Code) -> list[Kernel]:
    """Return the file's own kernels, and then the inlined ones and the inlined copies of any."""
    trees = {host: _tree(host, addresses, code.origins) for host, addresses in hosts.items()}
    originals = defaultdict(set)
    for position, kernel in enumerate(outlined):
        first = position if kernel.copy_of is None else kernel.copy_of
        # GCC's debug information gives a static C++ function its name, and no symbol.
        for name in (kernel.function.original_symbol, kernel.function.original_name):
            originals[name, trees[kernel.function].source, _level(kernel)].add(first)
    outlined_names = {name for name, _, _ in originals}
    copies: dict[tuple[str, str, str], list[Kernel]] = defaultdict(list)
    for host, tree in trees.items():
        for instance, is_kernel in _walk(tree) if host.symbols and tree.inlined else ():
            symbol = instance.function.symbol
            if not (is_kernel or symbol in outlined_names):
                continue
            if made := code.kernel(instance.function, instance.addresses):
                key = symbol, instance.source, _level(made)
                if is_kernel or key in originals:
                    copies[key].append(replace(made, inlined_in=host.symbol))
    found: list[Kernel] = []
    for key, group in copies.items():
        original = min(originals[key]) if len(originals.get(key, ())) == 1 else None
        found += _as_copies(group, outlined, original, position=len(outlined) + len(found))
    by_host = defaultdict(list)
    for kernel in found:
        by_host[kernel.function.start].append(kernel)
    return [_marked(kernel, by_host[kernel.function.start], code.origins) for kernel in (*outlined, *found)]


def _marked(kernel: Kernel, in_its_host: Sequence[Kernel], origins: Mapping[int, Origin]) -> Kernel:
    """Leave a dispatcher's vectorised fallback out of its share."""
    if incidental.names_a_set(kernel.name):
        return kernel
    own = set(kernel.addresses)
    written = [each for each in in_its_host if each.author is Author.PERSON]
    inside = [each.addresses for each in written if own > set(each.addresses)]
    rest = own.difference(*inside)
    if not inside or not authors.looks_compiled([origins.get(address) for address in rest]):
        return kernel
    return replace(kernel, fallback=tuple(n for n, address in enumerate(kernel.addresses) if address in rest))


def _level(kernel: Kernel) -> str:
    """Return what tells apart the builds of one source. A compiler mixes the baseline's sets at will."""
    return "" if kernel.is_baseline else kernel.sets[0]


def _as_copies(
    group: Sequence[Kernel], outlined: Sequence[Kernel], original: int | None, position: int
) -> list[Kernel]:
    whole = max(group, key=lambda kernel: len(kernel.offsets)) if original is None else outlined[original]
    # Constant arguments may leave only a remnant of a kernel, which must not speak for all of it.
    copies = [each for each in group if each is not whole and 2 * len(each.offsets) >= len(whole.offsets)]
    if original is None:
        return [whole, *(replace(each, copy_of=position) for each in copies)]
    return [replace(each, copy_of=original) for each in copies]


def _tree(host: Function, addresses: Iterable[int], origins: Mapping[int, Origin]) -> _Instance:
    root = _Instance(host, "")
    for address in addresses:
        if address not in origins:
            continue
        frames = origins[address].frames
        own = [n for n, frame in enumerate(frames) if not n or authors.is_the_projects(frame)]
        instance = root
        for depth, end in zip(own, [*own[1:], len(frames)], strict=False):
            frame = frames[depth]
            if depth:
                inner = _Instance(replace(host, symbols=(frame.symbol,)), "", frame.size)
                instance = instance.inlined.setdefault(frame.instance, inner)
            if frame.line.number:
                instance.source = instance.source or f"{frame.line.path}:{frame.declared}"
            instance.addresses.append(address)
            instance.holds_hand_work |= authors.is_by_hand(frames[depth:])
            instance.is_hand_work |= authors.handles_vectors(frames[depth:end])
    return root


def _walk(
    caller: _Instance, *, is_in_named: bool = False, is_in_written: bool = False, listed: int = 0
) -> Iterator[tuple[_Instance, bool]]:
    """Yield all that was inlined into a function, and whether each is a kernel and not a kernel's helper.

    A caller is a kernel if it names a set or is written with vectors. `listed` is the last kernel's size.
    """
    # A test may well be named after the kernel that it calls, or hold vectors.
    if not incidental.is_a_test(caller.function.original_name):
        is_in_named |= incidental.names_a_set(caller.function.original_name)
        is_in_written |= caller.is_hand_work
    for instance in caller.inlined.values():
        name, size = instance.function.name, len(instance.addresses)
        # Of a chain of functions that only call the next, the first stands for all.
        is_kernel = instance.holds_hand_work and not is_in_written and size != listed
        is_kernel &= size >= _FEWEST_INSTRUCTIONS or instance.size >= _FEWEST_BYTES
        is_kernel &= not _ARITHMETIC_OPERATOR.search(name)
        is_kernel |= incidental.names_a_set(name)
        is_kernel &= not is_in_named and not incidental.is_a_test(name)
        yield instance, is_kernel
        yield from _walk(
            instance,
            is_in_named=is_in_named,
            is_in_written=is_in_written,
            listed=size if is_kernel else listed,
        )
