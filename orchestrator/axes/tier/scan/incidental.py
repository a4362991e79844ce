"""Tell the functions that hold vector code, but that nobody wrote as kernels."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from orchestrator.axes.tier import runtimes
from orchestrator.axes.tier.scan.kernels import Author, Kernel

#: Compilers use these sets in ordinary code without being asked to.
_COMPILERS_SETS = frozenset({"SSE", "SSE2", "NEON", "ALTIVEC", "VSX", "P8_VECTOR", "LSX"})
_WORD = re.compile(r"[A-Z]+[0-9]*(?![a-z])|[A-Z]?[a-z]+[0-9]*")
_SETS = r"s?sse|avx|amx|vnni|gfni|neon[a-z]*|(a|adv)simd|sve|sme|rvv|vsx|vmx|altivec|vxe|la?sx|dotprod"
_SET_WORD = re.compile(rf"({_SETS})[0-9]*")
_HARDWARE_WORD = re.compile(
    rf"({_SETS}|fma|simd|vx|power|arm|armv|aarch|x86|amd64|vec|vectori[sz]ed|intrin|asm|[xyz]mm"
    r"|p[89]|p10|pwr|ppc|powerpc|mma|s390|loongarch)[0-9]*"
)
_FALLBACK_WORDS = frozenset({"scalar", "fallback", "portable", "naive", "ref", "reference", "generic"})
_KERNEL_WORDS = frozenset({"kernel", "ukernel", "microkernel"})
_TEST = re.compile(
    r"main$|test_|.*_test$|.*::TestBody$|.*\btests?::|(CATCH2_INTERNAL_TEST|DOCTEST_ANON_FUNC)_\d"
)
_GO_TEST = re.compile(r".*\.(Test|Benchmark|Fuzz|Example)([A-Z_]\w*)?(\.func[\d.]+)?$")
_LIBRARIES = ("std", "__gnu_cxx", "testing", "Catch", "doctest", "core", "alloc")
#: Sources of dependencies lie in folders that have a version, and programs hold those paths for backtraces.
_CRATE_FOLDER = re.compile(rb"/([\w-]+?)-\d+\.\d+\.\d+[\w.+-]*/src/")
_GO_MODULE_FOLDER = re.compile(rb"/pkg/mod/([\w./!~-]+)@v")

FALLBACK = "a fallback that the compiler vectorised"
ORDINARY = "ordinary code that the compiler vectorised"
TEST = "a test's own loop"
DEPENDENCY = "the code of a dependency"


def words_of(name: str) -> list[str]:
    """Split `sumAVX2_tail` into `sum`, `avx2` and `tail`."""
    return [word.lower() for word in _WORD.findall(name)]


def names_a_set(name: str) -> bool:
    return any(map(_SET_WORD.fullmatch, words_of(name)))


def may_be_the_compilers(kernel: Kernel) -> bool:
    """Say whether neither a kernel's set nor its name shows that a person meant it as one."""
    return kernel.sets[0] in _COMPILERS_SETS and not kernel.is_baseline and not _is_for_hardware(kernel.name)


def is_a_test(name: str) -> bool:
    return bool(_TEST.match(name) or _GO_TEST.match(name))


def marked(kernels: Sequence[Kernel], data: bytes, file: str, *, is_program: bool) -> Iterator[Kernel]:
    """Yield the kernels of a file, each with what it is if it is plainly no kernel."""
    for_hardware = [kernel for kernel in kernels if _is_for_hardware(kernel.function.original_name)]
    around = _Surroundings(
        stems={_stem(kernel.function.original_name) for kernel in for_hardware},
        named_sets={each.sets[0] for each in for_hardware if each.sets[0].lower() in words_of(each.name)},
        dependencies=_dependencies(kernels, data, file),
        is_program=is_program,
    )
    for kernel in kernels:
        # A linker may have folded a kernel and a fallback into one function.
        found = [_what_is(name, kernel, around) for name in kernel.function.names]
        yield replace(kernel, incidental=found[0]) if found and all(found) else kernel


class _Surroundings(NamedTuple):
    #: What the names of the file's kernels say, apart from their hardware.
    stems: set[tuple[str, ...]]
    #: The sets that the project writes in its kernels' names.
    named_sets: set[str]
    dependencies: tuple[str, ...]
    is_program: bool


def _what_is(name: str, kernel: Kernel, around: _Surroundings) -> str:
    if name.lstrip("<").startswith(around.dependencies) and not _may_hold_callers_code(name, kernel):
        return DEPENDENCY
    # A test may be named after the kernel that it calls.
    if _GO_TEST.match(name) or name.endswith("::TestBody"):
        return TEST if kernel.author is Author.COMPILER or not _is_for_hardware(name) else ""
    if _is_for_hardware(name) or kernel.author is Author.PERSON:
        return ""
    words, is_compilers = words_of(name), kernel.sets[0] in _COMPILERS_SETS
    # `mul_scalar` may be a kernel. It is surely a fallback beside a twin such as `mul_avx2`.
    is_named_as_fallback = name.endswith("_c") or not _FALLBACK_WORDS.isdisjoint(words)
    if is_named_as_fallback and _stem(name) in around.stems:
        return FALLBACK
    if is_compilers and around.is_program and _TEST.match(name):
        return TEST
    # A name alone cannot tell a kernel from ordinary code.
    if not is_compilers or kernel.author is not Author.COMPILER:
        return ""
    if name.endswith("_c") or _FALLBACK_WORDS.intersection(words[-1:]):
        return FALLBACK
    # A project may leave its kernels to the compiler, unless it writes some by hand and names them so.
    return ORDINARY if kernel.sets[0] in around.named_sets and _KERNEL_WORDS.isdisjoint(words) else ""


def _may_hold_callers_code(name: str, kernel: Kernel) -> bool:
    """Say whether a standard library's template may have had one of the project's kernels inlined into it."""
    is_template = name.lstrip("<").partition("::")[0] in _LIBRARIES and not name.startswith("core::core_arch")
    return is_template and kernel.sets[0] not in _COMPILERS_SETS


def _is_for_hardware(name: str) -> bool:
    return not name.endswith("_c") and any(map(_HARDWARE_WORD.fullmatch, words_of(name)))


def _stem(name: str) -> tuple[str, ...]:
    """Return the words that a kernel's name shares with its fallback's."""
    words = [word for word in words_of(name) if word != "c" and word not in _FALLBACK_WORDS]
    return tuple(word for word in words if not _HARDWARE_WORD.fullmatch(word))


def _dependencies(kernels: Sequence[Kernel], data: bytes, file: str) -> tuple[str, ...]:
    """Return how the names of other people's functions start."""
    spaces = set(_LIBRARIES)
    if any(runtimes.is_rust(kernel.function.symbol) for kernel in kernels):
        crates = {folder.decode().replace("-", "_") for folder in _CRATE_FOLDER.findall(data)}
        # Cargo names a test program after its crate, which the standard library may hold a copy of.
        spaces |= crates - {file.rpartition("-")[0]}
    else:
        # In C++ these are no reserved names.
        spaces -= {"core", "alloc"}
    modules = {folder.decode().replace("!", "") for folder in _GO_MODULE_FOLDER.findall(data)}
    return (*(f"{space}::" for space in spaces), *(module + end for module in modules for end in "./"))
