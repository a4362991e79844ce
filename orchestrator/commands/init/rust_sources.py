"""Find the functions in Rust sources that `#[target_feature]` marks as written for some hardware."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

_LITERAL_OR_COMMENT = re.compile(
    r"""(?P<literal>\bb?r(?P<fence>#*)".*?"(?P=fence)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')"""
    r"|//[^\n]*|/\*.*?\*/",
    re.DOTALL,
)
_FUNCTION = re.compile(
    r"^(?P<indent>[ \t]*)(?P<attributes>(?:#\[[^\]]*\]\s*)+)"
    r'(?:pub(?:\([^)]*\))?\s+)?(?:const\s+)?(?:unsafe\s+)?(?:extern\s+"\w+"\s+)?'
    # A function that has only lifetime parameters is compiled once, like any other.
    r"fn\s+(?P<name>\w+)\s*(?P<generic><(?!(?:\s*'\w+\s*,?)+\s*>))?"
    # The body ends on the same line, or at the first closing brace with the function's own indent.
    r"[^{]*\{(?P<body>[^\n]*\}[ \t]*$|(?s:.*?)^(?P=indent)\})",
    re.MULTILINE,
)
# `scalar::dot(..)` and `pointer.add(..)` call functions of other modules, which may have a kernel's name.
_CALL_WITHIN_MODULE = re.compile(r"(?<![\w:.])(?:Self::|self\.|self::)?(\w+)\s*(?:\(|::<)")
_FEATURES = re.compile(r'target_feature\s*\(\s*enable\s*=\s*"([^"]*)"')
_MAY_INLINE = re.compile(r"#\[\s*inline\s*(?:\]|\(\s*always)")
_BRACE = re.compile(
    r"\bmod\s+(?P<module>\w+)\s*\{|^[ \t]*(?:unsafe\s+)?impl\b(?P<impl>[^{;]*)\{|[{}]", re.MULTILINE
)
_TYPE = re.compile(r"\b(?:struct|enum|union)\s+(\w+)")
#: This finds `Avx2` in `impl Avx2`, and in `impl<T> Dot<T> for x86::Avx2<T> where T: Copy`.
_IMPLEMENTED_TYPE = re.compile(r"(?<![\w$])(\w+)\s*(?:<(?:(?!\bfor\b).)*>)?\s*(?:\bwhere\b.*)?$", re.DOTALL)
#: The intrinsics in a function's body imply these features. They tell x86's `aes` from Arm's.
_IMPLIED_BY_INTRINSICS = {
    "sse2": re.compile(r"\b_mm\d*_\w+"),
    "neon": re.compile(r"\bv\w+_[usfp](?:8|16|32|64)(?:\(|::<)"),
}
#: These two load a file whose path says nothing about its module.
_LOADED_FILE = re.compile(r'#\[\s*path\s*=\s*"([^"]+)"\s*\][^;{]*?\bmod\s+(\w+)|\binclude!\s*\(\s*"([^"]+)"')
#: By convention, modules with these names are compiled only into test programs.
_TEST_MODULES = frozenset(("test", "tests"))

Modules = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Kernel:
    #: This matches its demangled name, such as `my_crate::neon::dot`.
    glob: str
    features: frozenset[str]
    #: A generic or `#[inline]` function is compiled where it is used, so it may be absent from the library.
    is_compiled_by_callers: bool


@dataclass(frozen=True)
class _Block:
    """A pair of braces. Where it is a module or an `impl`, it has the name of that module or of that type."""

    module: str = ""
    implemented_type: str = ""


def kernels_of(crate: str, root: PurePosixPath, sources: Mapping[PurePosixPath, str]) -> Iterator[Kernel]:
    """Yield the kernels of a library, given the path of its `lib.rs` and the text of each of its files."""
    texts = {path: _LITERAL_OR_COMMENT.sub(_without_braces, source) for path, source in sources.items()}
    loaded = {
        posixpath.normpath(path.parent / (named or included)): module
        for path, text in texts.items()
        for named, module, included in _LOADED_FILE.findall(text)
    }
    types = Counter(name for text in texts.values() for name in _TYPE.findall(text))
    for path, text in texts.items():
        *folders, last = path.relative_to(root.parent).with_suffix("").parts
        modules = [] if path == root else [*folders, *[last] * (last != "mod")]
        if loaded and modules and _TEST_MODULES.isdisjoint(modules):
            # The folders need not be modules then, so only the innermost module is known.
            yield from _kernels_in(text, ("*", *filter(None, [loaded.get(str(path), modules[-1])])), types)
        else:
            yield from _kernels_in(text, (crate, *modules), types)


def _without_braces(found: re.Match[str]) -> str:
    """Drop a comment. Keep a literal, but without the braces that would be taken for those of a block."""
    return re.sub("[{}]", "", found["literal"] or "")


def _kernels_in(text: str, file_modules: Modules, types: Counter[str]) -> Iterator[Kernel]:
    """Yield the marked functions of a file, without the helpers that other marked functions call."""
    marked = [
        (found, _blocks_around(found))
        for found in _FUNCTION.finditer(text)
        if _FEATURES.search(found["attributes"])
    ]
    called = {
        (_modules(blocks), name)
        for found, blocks in marked
        for name in _CALL_WITHIN_MODULE.findall(found["body"])
        if name != found["name"] and _TEST_MODULES.isdisjoint(_modules(blocks))
    }
    for function, blocks in marked:
        name, attributes, modules = function["name"], function["attributes"], _modules(blocks)
        if (modules, name) not in called and _TEST_MODULES.isdisjoint((*file_modules[1:], *modules)):
            yield Kernel(
                glob=name if "no_mangle" in attributes else _glob(file_modules, blocks, name, types),
                features=_features(function),
                is_compiled_by_callers=bool(function["generic"] or _MAY_INLINE.search(attributes)),
            )


def _features(function: re.Match[str]) -> frozenset[str]:
    enabled = re.findall(r"[\w.-]+", ",".join(_FEATURES.findall(function["attributes"])))
    implied = [
        name for name, intrinsic in _IMPLIED_BY_INTRINSICS.items() if intrinsic.search(function["body"])
    ]
    return frozenset([*enabled, *implied])


def _blocks_around(function: re.Match[str]) -> list[_Block]:
    """Return the blocks that a function lies in, from the outermost to the innermost."""
    blocks: list[_Block] = []
    for brace in _BRACE.finditer(function.string, 0, function.start()):
        implemented = _IMPLEMENTED_TYPE.search(brace["impl"] or "")
        opened = _Block(brace["module"] or "", implemented[1] if implemented else "")
        blocks = blocks[:-1] if brace[0] == "}" else [*blocks, opened]
    return blocks


def _modules(blocks: list[_Block]) -> Modules:
    return tuple(block.module for block in blocks if block.module)


def _glob(file_modules: Modules, blocks: list[_Block], name: str, types: Counter[str]) -> str:
    """Return as narrow a glob as is safe, so that a live kernel cannot stand in for a discarded one.

    `types` says how often the crate declares a type of each name. Any other name may be an alias, which
    no symbol holds.
    """
    names = [block.module for block in blocks]
    if all(names):
        return "::".join([*file_modules, *names, name])
    first_other = names.index("")
    outer = "::".join([*file_modules, *names[:first_other]]).removeprefix("*")
    owner = next((block.implemented_type for block in blocks if types[block.implemented_type]), "")
    if owner:
        # A symbol has the module that declares the type, which need not be that of the `impl`.
        module = outer if types[owner] > 1 else ""
        # The type's name may be followed by `::`, by `>`, by its arguments, or by ` as Trait`.
        return f"*{module}::{owner}[ :<>]*:{name}"
    # An `impl` or a function adds to the name, and a macro need not. `:*:` matches both `::` and `::Type::`.
    return ":*:".join([f"*{outer}", *filter(None, names[first_other:]), name])
