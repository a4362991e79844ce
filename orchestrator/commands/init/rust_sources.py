"""Find the functions in Rust sources that `#[target_feature]` marks as written for some hardware."""

from __future__ import annotations

import posixpath
import re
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
_BRACE = re.compile(r"\bmod\s+(?P<module>\w+)\s*\{|[{}]")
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


def kernels_of(crate: str, root: PurePosixPath, sources: Mapping[PurePosixPath, str]) -> Iterator[Kernel]:
    """Yield the kernels of a library, given the path of its `lib.rs` and the text of each of its files."""
    texts = {path: _LITERAL_OR_COMMENT.sub(_without_braces, source) for path, source in sources.items()}
    loaded = {
        posixpath.normpath(path.parent / (named or included)): module
        for path, text in texts.items()
        for named, module, included in _LOADED_FILE.findall(text)
    }
    for path, text in texts.items():
        *folders, last = path.relative_to(root.parent).with_suffix("").parts
        modules = [] if path == root else [*folders, *[last] * (last != "mod")]
        if loaded and modules and _TEST_MODULES.isdisjoint(modules):
            # The folders need not be modules then, so only the innermost module is known.
            yield from _kernels_in(text, ("*", *filter(None, [loaded.get(str(path), modules[-1])])))
        else:
            yield from _kernels_in(text, (crate, *modules))


def _without_braces(found: re.Match[str]) -> str:
    """Drop a comment. Keep a literal, but without the braces that would be taken for those of a block."""
    return re.sub("[{}]", "", found["literal"] or "")


def _kernels_in(text: str, file_modules: Modules) -> Iterator[Kernel]:
    """Yield the marked functions of a file, without the helpers that other marked functions call."""
    marked = [
        (found, _blocks_around(found))
        for found in _FUNCTION.finditer(text)
        if _FEATURES.search(found["attributes"])
    ]
    called = {
        (tuple(filter(None, blocks)), name)
        for found, blocks in marked
        for name in _CALL_WITHIN_MODULE.findall(found["body"])
        if name != found["name"] and _TEST_MODULES.isdisjoint(blocks)
    }
    for function, blocks in marked:
        name, attributes, modules = function["name"], function["attributes"], tuple(filter(None, blocks))
        if (modules, name) not in called and _TEST_MODULES.isdisjoint((*file_modules[1:], *modules)):
            yield Kernel(
                glob=name if "no_mangle" in attributes else _glob(file_modules, blocks, name),
                features=frozenset(re.findall(r"[\w.-]+", ",".join(_FEATURES.findall(attributes)))),
                is_compiled_by_callers=bool(function["generic"] or _MAY_INLINE.search(attributes)),
            )


def _blocks_around(function: re.Match[str]) -> list[str]:
    """Return the blocks that a function lies in. Each is a module's name, or "" for any other block."""
    blocks: list[str] = []
    for brace in _BRACE.finditer(function.string, 0, function.start()):
        blocks = blocks[:-1] if brace[0] == "}" else [*blocks, brace["module"] or ""]
    return blocks


def _glob(file_modules: Modules, blocks: list[str], name: str) -> str:
    """Return as narrow a glob as is safe, so that a live kernel cannot stand in for a discarded one."""
    if all(blocks):
        return "::".join([*file_modules, *blocks, name])
    # An `impl` or a function adds to the name, and a macro need not. `:*:` matches both `::` and `::Type::`.
    first_other = blocks.index("")
    outer = "::".join([*file_modules, *blocks[:first_other]]).removeprefix("*")
    return ":*:".join([f"*{outer}", *filter(None, blocks[first_other:]), name])
