"""Classify each instruction form by what it means for following control flow."""

from __future__ import annotations

from enum import Enum, auto
from functools import cache

from iced_x86 import Code, FlowControl, OpCodeInfo

from orchestrator.axes.tier.isa.x86.naming import MNEMONICS, forms, instruction_of, names_in


class Role(Enum):
    PLAIN = auto()
    PADDING = auto()
    #: The instruction takes an address of code or of data.
    ADDRESS = auto()
    CALL = auto()
    BRANCH = auto()
    JUMP = auto()
    #: Control does not pass to the next instruction, or to any that this one names.
    END = auto()
    #: The instruction is valid, but its bytes are far likelier to be data than part of a user's program.
    ODD = auto()
    INVALID = auto()


_ODD_MNEMONICS = """
    AAA AAD AAM AAS ARPL BOUND CLI CMC DAA DAS ENTER FBLD FBSTP FIADD FICOM FICOMP FIDIV FIDIVR FIMUL FISUB
    FISUBR IN INSB INSD INSW INT1 INTO IRET IRETD IRETQ LAHF LDS LES LOOPE LOOPNE OUT OUTSB OUTSD OUTSW
    RESERVEDNOP RETF SAHF SALC STI XLATB"""
_BY_MNEMONIC = {
    **dict.fromkeys(_ODD_MNEMONICS.split(), Role.ODD),
    "NOP": Role.PADDING,
    "INT3": Role.PADDING,
    "LEA": Role.ADDRESS,
    "HLT": Role.END,
    "INVALID": Role.INVALID,
}
#: Parts of iced's names for far transfers, segment registers and 64-bit absolute addresses.
_ODD_FORMS = ("_M16", "_PTR16", "SREG", "MOFFS8")
_BY_FLOW = {
    FlowControl.CALL: Role.CALL,
    FlowControl.INDIRECT_CALL: Role.CALL,
    FlowControl.CONDITIONAL_BRANCH: Role.BRANCH,
    FlowControl.UNCONDITIONAL_BRANCH: Role.JUMP,
    FlowControl.INDIRECT_BRANCH: Role.END,
    FlowControl.RETURN: Role.END,
    FlowControl.EXCEPTION: Role.END,
}


@cache
def roles_by_code() -> dict[int, Role]:
    names = names_in(Code)
    return {info.code: _role(info, names[info.code]) for info in forms()}


def _role(info: OpCodeInfo, form: str) -> Role:
    if role := _BY_MNEMONIC.get(MNEMONICS[info.mnemonic]):
        return role
    if not info.cpl3 or (
        form.startswith(("CALL", "JMP", "MOV_")) and any(part in form for part in _ODD_FORMS)
    ):
        return Role.ODD
    return _BY_FLOW.get(instruction_of(info).flow_control, Role.PLAIN)
