"""Decide which function is to blame where a register or a mode was changed across a call, if any is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from orchestrator.axes.tier.checks import REGISTERS, STATE, UPPER_HALVES
from orchestrator.axes.tier.constants import GENERATED
from orchestrator.axes.tier.emulators.code_rows import Breach, Position
from orchestrator.axes.tier.evidence.counts import CodeCounts, CodeFile, Site
from orchestrator.axes.tier.isa import Architecture
from orchestrator.support.names import selects

if TYPE_CHECKING:
    from orchestrator.axes.tier.scan.conventions import Conventions
    from orchestrator.axes.tier.scan.functions import Function


@dataclass(frozen=True, kw_only=True)
class Mode:
    check: str = STATE
    #: It completes "returned with".
    phrase: str
    #: Globs of sets. A caller that runs one shares the state with its callee, and must clear it itself.
    shared_by: tuple[str, ...] = ()
    #: Some functions exist in order to change it, so only a kernel is blamed.
    has_setters: bool = False


_STACK_POINTERS = ("rsp", "sp")
#: The key is the word in `code.tsv`. Any other word is a callee-saved register.
MODES = {
    **dict.fromkeys(_STACK_POINTERS, Mode(check=REGISTERS, phrase="the stack pointer changed")),
    "streaming": Mode(phrase="SME's streaming mode changed"),
    "direction": Mode(phrase="the direction flag set"),
    "mmx": Mode(phrase="MMX still in use, for want of EMMS", shared_by=("*MMX",)),
    "rounding": Mode(phrase="the rounding mode changed", has_setters=True),
    "flushing": Mode(phrase="the flushing of denormals changed", has_setters=True),
    "x87-control": Mode(phrase="x87's rounding or precision changed", has_setters=True),
    "upper-halves": Mode(
        check=UPPER_HALVES,
        phrase="dirty upper halves, for want of VZEROUPPER",
        shared_by=("AVX*", "FMA", "F16C"),
    ),
}
_TIDYING = ("EMMS", "VZERO*")
#: Compilers use these vector instructions in any function, to copy, clear and do scalar arithmetic.
_NO_SIGN_OF_A_KERNEL = (
    *("*MXCSR", "*MOV*", "*XOR*", "*S[SD]", "*2SI", "*UNPCK*", "*PINSR*", *_TIDYING),
    *("LD1", "ST1", "DUP", "INS", "EXT", "ZIP?", "MVNI"),
    *("VSET*", "V[LS]E[0-9]*.V", "V[LS][0-9]R*.V", "VLM.V", "VSM.V", "V*MV*"),
    *("LVX", "STVX", "LXV*", "STXV*", "XXSWAPD", "XXPERMDI", "XXSPLTIB", "VSPLTISW", "XXLOR"),
    *("VL", "VST", "VLD", "VLDI", "VREPLI.*", "VLD1.*", "VST1.*"),
)
#: A function whose symbol starts so has its own convention: OCaml, Swift, LLVM's outlined code,
#: the routines that save and restore registers on POWER, and greenlet's switch, which returns twice.
_OWN_CONVENTIONS = ("caml[A-Z_]*", "$s*", "OUTLINED_FUNCTION_*", "_rest[gfv]*r*_[1-3][0-9]", "slp_switch*")


def mode_of(what: str) -> Mode:
    return MODES.get(what) or Mode(check=REGISTERS, phrase=f"the callee-saved register {what} changed")


class Code(NamedTuple):
    """A function, and the file that holds it."""

    file: CodeFile
    function: Function

    @property
    def counts(self) -> bool:
        linked = self.file.linked_runtime
        return self.file.is_evidence and not (linked.name and linked(self.function, ()))


class Blame:
    def __init__(self, counts: CodeCounts, architecture: Architecture, *, names_generated: bool) -> None:
        """`names_generated` says that `code` claims the generated code, whoever calls it."""
        self._architecture, self._names_generated = architecture, names_generated
        self._files = {file.ran: file for file in counts.files}
        self._all_sites = counts.sites
        self._sites: dict[CodeFile, dict[Function, list[Site]]] = {}
        self._conventions: dict[CodeFile, Conventions] = {}

    def code_at(self, position: Position) -> Code:
        file = self._files[position.file]
        return Code(file, file.function_at(position.offset))

    def of(self, breaches: Iterable[Breach]) -> Iterator[tuple[Breach, Code]]:
        """Yield the breaches that somebody must answer for. An inner call must come before the outer ones."""
        # A change spreads to each caller that does not undo it, and these callers only passed one on.
        carriers: set[tuple[str, Code]] = set()
        helpers: set[tuple[str, Code]] = set()
        for breach in breaches:
            caller = self.code_at(breach.call)
            callees = [self.code_at(breach.ret), self.code_at(breach.entry)]
            if any((breach.what, callee) in carriers for callee in callees):
                carriers.add((breach.what, caller))
                continue
            suspects = [(at, self.code_at(at)) for at in (breach.culprit.position, breach.ret, breach.entry)]
            suspects = [(at, code) for at, code in suspects if self._is_ours(code, caller)]
            # Other people's code is not the caller's fault. But whoever calls fesetround means to.
            if not suspects and not mode_of(breach.what).has_setters:
                carriers.add((breach.what, caller))
            if not suspects or self._is_shared(breach, caller):
                continue
            if self._is_private(breach, caller) or self._is_agreed(breach, caller):
                helpers.update((breach.what, callee) for callee in callees)
                continue
            for position, code in suspects:
                is_helper = (breach.what, code) in helpers and code not in callees
                if not is_helper and not self._is_setter(breach, position, code, caller):
                    carriers.add((breach.what, caller))
                    yield breach, code
                    break

    def _is_ours(self, code: Code, caller: Code) -> bool:
        """Generated code has no owner, so its caller decides. py-cpuinfo's, under ctypes, clobbers RBX."""
        if code.file.path == GENERATED and not (caller.counts or self._names_generated):
            return False
        return code.counts

    def _is_shared(self, breach: Breach, caller: Code) -> bool:
        if not (sets := mode_of(breach.what).shared_by):
            return False
        work = (site for site in self._sites_of(caller) if not selects(_TIDYING, [site.mnemonic]))
        return not caller.file.runtime and any(selects(sets, site.sets) for site in work)

    def _is_private(self, breach: Breach, caller: Code) -> bool:
        """Say whether the caller and the callee may have agreed on a convention of their own."""
        callee = self.code_at(breach.entry)
        if mode_of(breach.what).check == REGISTERS and selects(_OWN_CONVENTIONS, callee.function.symbols):
            return True
        if breach.is_direct and callee.file is caller.file:
            may_be_helper = self._conventions_of(callee.file).may_be_helper(breach.entry.offset)
            return may_be_helper or not self._is_compiled(breach.call, caller)
        is_public = self._conventions_of(callee.file).is_public(breach.entry.offset)
        return not is_public and not self._is_compiled(breach.call, caller)

    def _is_agreed(self, breach: Breach, caller: Code) -> bool:
        """Say whether the compiler was told, on both sides of the call, that the register may change."""
        if mode_of(breach.what).check != REGISTERS:
            return False
        callee = self.code_at(breach.entry)
        agreement = self._conventions_of(callee.file).agreement(breach.entry.offset)
        if breach.what in _STACK_POINTERS:
            return agreement.pops_arguments
        if agreement.has_own_convention:
            return True
        if breach.what not in agreement.reserved:
            return False
        # The C library only exits after `main`.
        if callee.function.symbol == "main":
            return True
        return breach.what in self._conventions_of(caller.file).agreement(breach.call.offset).reserved

    def _is_setter(self, breach: Breach, position: Position, code: Code, caller: Code) -> bool:
        if not mode_of(breach.what).has_setters:
            return False
        # A program or a thread may keep a mode for its whole life.
        if code.function.symbol == "main" or (caller.file.runtime and caller.file.label.startswith("libc.")):
            return True
        return self._is_compiled(position, code) and not any(map(self._is_vector_work, self._sites_of(code)))

    def _is_vector_work(self, site: Site) -> bool:
        sets = map(self._architecture.without_width, site.sets)
        is_vector = any(map(self._architecture.is_vector, sets))
        return is_vector and not selects(_NO_SIGN_OF_A_KERNEL, [site.mnemonic])

    def _is_compiled(self, position: Position, code: Code) -> bool:
        if code.file.path == GENERATED:
            return False
        if code.file.runtime and not code.file.is_evidence:
            return True
        return self._conventions_of(code.file).is_compiled(position.offset, code.function.start)

    def _conventions_of(self, file: CodeFile) -> Conventions:
        # The ELF reader is slow to import, and most cells have no breach.
        from orchestrator.axes.tier.scan.conventions import Conventions

        if file not in self._conventions:
            self._conventions[file] = Conventions(file.kept, file.debug)
        return self._conventions[file]

    def _sites_of(self, code: Code) -> list[Site]:
        if code.file not in self._sites:
            by_function = self._sites[code.file] = defaultdict(list)
            for site in self._all_sites:
                if site.file is code.file:
                    by_function[site.function].append(site)
        return self._sites[code.file][code.function]
