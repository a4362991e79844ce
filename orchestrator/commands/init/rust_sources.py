"""Find the functions in Rust sources that `#[target_feature]` marks as written for some hardware."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_FUNCTION = re.compile(
    r"^(?P<indent>[ \t]*)(?P<attributes>(?:#\[[^\]]*\]\s*)+)"
    r'(?:pub(?:\([^)]*\))?\s+)?(?:const\s+)?(?:unsafe\s+)?(?:extern\s+"\w+"\s+)?'
    # A function that has only lifetime parameters is compiled once, like any other.
    r"fn\s+(?P<name>\w+)\s*(?P<generic><(?!(?:\s*'\w+\s*,?)+\s*>))?"
    # The body ends on the same line, or at the first closing brace with the function's own indent.
    r"[^{]*\{(?P<body>[^\n]*\}[ \t]*$|(?s:.*?)^(?P=indent)\})",
    re.MULTILINE,
)
_FEATURES = re.compile(r'target_feature\s*\(\s*enable\s*=\s*"([^"]*)"')
_MAY_INLINE = re.compile(r"#\[\s*inline\s*(?:\]|\(\s*always)")
_MODULE = re.compile(r"^([ \t]*)(?:pub(?:\([^)]*\))?\s+)?mod\s+(\w+)\s*\{", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Kernel:
    #: This matches its demangled name, such as `*::neon*::dot`.
    glob: str
    features: frozenset[str]
    #: A generic or `#[inline]` function is compiled where it is used, so it may be absent from the library.
    is_compiled_by_callers: bool


def kernels_in(path: PurePosixPath, source: str) -> Iterator[Kernel]:
    """Yield the marked functions of a file, without the helpers that other marked functions call."""
    text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", source)
    marked = [found for found in _FUNCTION.finditer(text) if _FEATURES.search(found["attributes"])]
    # A call with a path, such as `scalar::dot(..)`, leads to another module's function.
    called = {
        (_module_of(found, path), name)
        for found in marked
        for name in re.findall(r"(?<![\w:])(?:Self::)?(\w+)\s*(?:\(|::<)", found["body"])
    }
    for function in marked:
        module, name, attributes = _module_of(function, path), function["name"], function["attributes"]
        if (module, name) not in called:
            yield Kernel(
                glob=f"*::{module}*::{name}" if module else f"*::{name}",
                features=frozenset(re.findall(r"[\w.-]+", ",".join(_FEATURES.findall(attributes)))),
                is_compiled_by_callers=bool(function["generic"] or _MAY_INLINE.search(attributes)),
            )


def _module_of(function: re.Match[str], path: PurePosixPath) -> str:
    """Return the innermost module, which tells a kernel from a dispatcher of the same name."""
    earlier = _MODULE.findall(function.string, 0, function.start())
    if around := [name for indent, name in earlier if len(indent) < len(function["indent"])]:
        return str(around[-1])
    return {"mod": path.parent.name, "lib": ""}.get(path.stem, path.stem)
