"""Spell a function's name as people write it, and match the globs that select it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from multi_demangle import DemangleOptions, demangle_symbol  # type: ignore[import-untyped]

from orchestrator.support.names import name_matcher

#: A C++ or Rust symbol, and what the compiler added to name a copy. Older Rust symbols have dots inside.
_MANGLED = re.compile(r"(_ZN.*17h[0-9a-f]{16}E|_[ZR][^.]*)(.*)", re.DOTALL)
#: These endings name a specialised copy or a part of a function.
_COPY = re.compile(r"(\.(cold|part|constprop|isra|specialized)(\.\d+)?)+$")
#: These endings name the versions that `target_clones` makes. Each is a kernel, since each has its own chips.
_VERSION = re.compile(
    r"\.(default|arch_\w+|_M\w+|(s?sse|avx|amx|fma|f16c|bmi|popcnt|v?aes|v?pclmul|gfni|sha|cpu_)[a-z0-9_.]*)"
    r"(\.\d+)?$"
)
#: Rust's newer symbols end in a generic function's arguments, which its older ones leave out.
_RUST_ARGUMENTS = re.compile(r"::<.*>$")
#: These endings tell people nothing: symbol versions, the Go calling convention and serial numbers.
_NOISE = re.compile(r"@@?[\w.]+$|\.abi0$|\.(llvm|lto_priv|__uniq)\.\d+")


@dataclass(frozen=True, kw_only=True)
class Function:
    #: Its address in the file, which is what `objdump` and `addr2line` take.
    start: int
    #: Every symbol that it has, the plainest first. A stripped function has none.
    symbols: tuple[str, ...] = ()
    #: The name of the file that holds it, without the folder.
    file: str = ""

    @property
    def symbol(self) -> str:
        return self.symbols[0] if self.symbols else ""

    @cached_property
    def name(self) -> str:
        """Return the demangled name without parameters, like `mlas::gemm<16>`, or `libfoo.so+0x1a40`."""
        return _demangled(self.symbol) if self.symbols else f"{self.file}+{self.start:#x}"

    @property
    def original_name(self) -> str:
        """Return the name of the function that this is a specialised copy of, or else its own."""
        return _COPY.sub("", self.name)

    @property
    def original_symbol(self) -> str:
        return _COPY.sub("", self.symbol)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Return the original name of each symbol. A linker may fold functions that have the same code."""
        return tuple(dict.fromkeys(_COPY.sub("", _demangled(symbol)) for symbol in self.symbols))

    @cached_property
    def original_signature(self) -> str:
        return _COPY.sub("", self.signature)

    @cached_property
    def signature(self) -> str:
        """Return the name with its parameters, which tells overloads apart."""
        return _demangled(self.symbol, with_parameters=True) if self.symbols else self.name

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """Return all the names that a glob is tried on. `gemm` also selects the copy `gemm.constprop.0`."""
        names = [spelling for symbol in self.symbols for spelling in _plain_spellings(symbol)]
        signatures = [self.signature, self.original_signature]
        return tuple(dict.fromkeys([self.name, *names, *signatures, *self.symbols]))

    def matches(self, glob: str) -> bool:
        return any(map(name_matcher(glob), self.spellings))

    def is_selected_by(self, globs: Sequence[str], shown: str = "") -> bool:
        """Say whether the globs select the function, or any twin that the linker has folded into it.

        `shown` is a further name, which tells it from others of the same name.
        """
        twins = defaultdict(list)
        for symbol in self.symbols or ("",):
            # `_hash` is only another system's spelling of `hash`.
            twins[_demangled(symbol).lstrip("_")].append(symbol)
        for symbols in twins.values():
            twin = replace(self, symbols=tuple(filter(None, symbols)))
            own = [shown] if shown and twin.symbol == self.symbol else []
            if twin._is_selected_by(globs, own):
                return True
        return False

    def _is_selected_by(self, globs: Sequence[str], shown: Sequence[str]) -> bool:
        names = [self.name, *(spelling for symbol in self.symbols for spelling in _plain_spellings(symbol))]
        for glob in reversed(globs):
            pattern = glob.removeprefix("!")
            # A symbol holds the types of the parameters. An exclusion sees them only if it spells them out.
            sees_all = pattern == glob or pattern.startswith(("_Z", "_R")) or set(pattern) & set("([#")
            if any(map(name_matcher(pattern), [*shown, *self.spellings] if sees_all else names)):
                return pattern == glob
        return False


def function_named(symbol: str, start: int = 0) -> Function:
    """Return a function of which only the symbol is known."""
    return Function(start=start, symbols=(symbol,))


def plainest_first(symbols: Sequence[str]) -> tuple[str, ...]:
    """Order the symbols of one address so that `hash` comes before `_hash` and `__hash_alias`."""
    return tuple(sorted(set(symbols), key=lambda name: (len(name) - len(name.lstrip("_")), len(name), name)))


def _plain_spellings(symbol: str) -> tuple[str, ...]:
    """Return a symbol's name without parameters, and the name that its source has for it."""
    name = _demangled(symbol)
    original = _COPY.sub("", name)
    return name, original, _RUST_ARGUMENTS.sub("", _VERSION.sub("", original))


def _demangled(symbol: str, *, with_parameters: bool = False) -> str:
    symbol = _NOISE.sub("", symbol)
    # The library also knows older schemes, which would take a C name such as `add__Fast` for one of theirs.
    if not (mangled := _MANGLED.fullmatch(symbol)):
        return symbol
    options = DemangleOptions(return_type=False, parameters=with_parameters)
    return f"{demangle_symbol(mangled[1], options)}{mangled[2]}"
