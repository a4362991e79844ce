"""Encode every vector instruction form that the translator may emulate, for work/forms.c to time."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import iced_x86 as iced

from tests.conformance.blocks import FIRST_REGISTER, RETURN, variants
from tests.conformance.cases import IN_MEMORY
from tests.conformance.forms import Form, vector_forms
from tests.conformance.suite import chip_of

CODE_SIZE, REPEATS = 256, 16
BASELINE = "EVEX_VPMULUDQ_ZMM_K1Z_ZMM_ZMMM512B64 registers"
#: The letter of each size of float for `struct`. The values are ordinary, and so are their sums and products.
FLOATS = {2: "e", 4: "f", 8: "d"}
IMMEDIATE = 0x11
SOURCES = {"vector": (2, 3, 0), "mask": (2, 3), "general": (0, 2, 0)}
DESTINATIONS = {"vector": range(8, 16), "mask": (4, 6), "general": range(8, 12)}
INDICES = {4: 4, 8: 5}
#: Consecutive instructions would share one call of their handlers, which they seldom can in real code.
APART = iced.Instruction.create(iced.Code.NOPD)


@dataclass(frozen=True, kw_only=True, slots=True)
class Timed:
    name: str
    mnemonic: str
    chip: str
    record: bytes


def instruction(form: Form, place: str, masking: str | None, turn: int) -> iced.Instruction:
    made = iced.Instruction()
    made.code = form.info.code
    for position, operand in enumerate(form.operands):
        if operand.may_be_memory and place in IN_MEMORY:
            made.set_op_kind(position, iced.OpKind.MEMORY)
            made.memory_base, made.is_broadcast = iced.Register.RDI, place == "broadcast"
            if form.index_size:
                made.memory_index = FIRST_REGISTER["vector"][operand.size] + INDICES[form.index_size]
                made.memory_index_scale = 8
            continue
        destinations = DESTINATIONS[operand.file]
        number = SOURCES[operand.file][position - 1] if position else destinations[turn % len(destinations)]
        if "XMM0" in form.info.instruction_string and position == 2:
            number = 0
        made.set_op_register(position, FIRST_REGISTER[operand.file][operand.size] + number)
    if form.has_immediate:
        made.set_op_kind(len(form.operands), iced.OpKind.IMMEDIATE8)
        made.immediate8 = IMMEDIATE & 15 if "XMM0" in form.info.instruction_string else IMMEDIATE
    if masking:
        made.op_mask = iced.Register.K7 if form.index_size else iced.Register.K1
        made.zeroing_masking = masking == "zero"
    if place == "rounding" and form.info.can_use_rounding_control:
        made.rounding_control = iced.RoundingControl.ROUND_TO_NEAREST
    elif place == "rounding":
        made.suppress_all_exceptions = True
    return made


def record(form: Form, instructions: list[iced.Instruction]) -> bytes:
    encoder = iced.Encoder(64)
    for one in instructions:
        # A gather or a scatter clears its mask.
        if form.index_size and form.is_evex:
            refill = iced.Code.VEX_KMOVW_KR_KM16, iced.Register.K7, iced.Register.K1
            encoder.encode(iced.Instruction.create_reg_reg(*refill), 0)
        encoder.encode(one, 0)
        encoder.encode(APART, 0)
    value = bytes(range(3, 3 + 64))
    if form.reads_floats and form.source_element in FLOATS:
        count = 64 // form.source_element
        value = struct.pack(f"{count}{FLOATS[form.source_element]}", *(1.1 + at / 97 for at in range(count)))
    return struct.pack(f"{CODE_SIZE}s64s", encoder.take_buffer() + RETURN, value)


def tile_forms() -> Iterator[Timed]:
    """Yield the instructions on tiles, apart from the products and those that change the shapes."""
    tile, rows = iced.Register.TMM1, iced.MemoryOperand(iced.Register.RDI, iced.Register.RSI)
    for mnemonic, one in {
        "TILEZERO": iced.Instruction.create_reg(iced.Code.VEX_TILEZERO_TMM, tile),
        "TILELOADD": iced.Instruction.create_reg_mem(iced.Code.VEX_TILELOADD_TMM_SIBMEM, tile, rows),
        "TILELOADDT1": iced.Instruction.create_reg_mem(iced.Code.VEX_TILELOADDT1_TMM_SIBMEM, tile, rows),
        "TILESTORED": iced.Instruction.create_mem_reg(iced.Code.VEX_TILESTORED_SIBMEM_TMM, rows, tile),
    }.items():
        encoder = iced.Encoder(64)
        encoder.encode(one, 0)
        encoder.encode(APART, 0)
        code = encoder.take_buffer() * REPEATS + RETURN
        yield Timed(name=mnemonic, mnemonic=mnemonic, chip="spr", record=code.ljust(CODE_SIZE + 64, b"\0"))


def all_forms() -> Iterator[Timed]:
    """Yield each form with each kind of operand and of masking."""
    yield from tile_forms()
    for form in vector_forms():
        if any(feature.startswith("AMX") for feature in form.features):
            continue
        for place, masking in variants(form):
            instructions = [instruction(form, place, masking, turn) for turn in range(REPEATS)]
            name = " ".join(filter(None, (form.name, place, masking)))
            yield Timed(
                name=name, mnemonic=form.mnemonic, chip=chip_of(form), record=record(form, instructions)
            )


def input_of(forms: list[Timed]) -> bytes:
    return RETURN.ljust(CODE_SIZE + 64, b"\0") + b"".join(form.record for form in forms)
