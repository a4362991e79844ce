"""Each form with its operands in every place that it allows, masked and not, encoded by iced-x86."""

import random
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import iced_x86 as iced

from tests.conformance.forms import Form
from tests.conformance.inputs import FLAVOURS, some_vector
from tests.conformance.state import DISPLACEMENT, RECORD_SIZE, State, join

ARITHMETIC_FLAGS, INTERRUPTS_ENABLED = 0x8D5, 0x202
EXCEPTIONS_MASKED, DENORMALS_ARE_ZERO, FLUSH_TO_ZERO, ROUNDING_SHIFT = 0x1F80, 0x40, 0x8000, 13
RETURN = b"\xc3"
INDEX_SCALE, INDEX_ORIGIN = 4, 32

FIELDS = {
    "vector": ("zmm1", "zmm10", "zmm3", "zmm0"),
    "mask": ("k2", "k3", "k4"),
    "general": ("rax", "rcx", "rdx"),
}
EVEX_FIELDS = FIELDS | {"vector": ("zmm17", "zmm10", "zmm27")}
IN_MEMORY = ("memory", "broadcast", "tail")
# A loop's last round relies on these not to touch the elements that are masked off.
SUPPRESSES_FAULTS = re.compile(
    r"VMOV(DQU|UP)|VP?(ADD|SUB|MUL(?!TI)|MAX|MIN|AND|OR|XOR|CMP|TEST|DP|EXPAND|COMPRESS)"
    r"|VFN?M|VPMOV|VCVT(?!NE2)"
)
# Where the immediate is a count, a fault hides at one value, which random immediates mostly miss.
COUNTS_BY_IMMEDIATE = re.compile(r"V?PS[LR][LA]|VPRO[LR]|VPSH[LR]D|V?P?ALIGN|KSHIFT|RORX")
EDGE_COUNTS = (*range(18), 31, 32, 33, 63, 64, 65, 127, 128, 255)


@dataclass
class Case:
    """One run of a form, with 64 bytes in `values` for each operand.

    `place` is a word for where the operands lie, or the source that shares the destination's register.
    """

    form: Form
    values: list
    immediate: int
    mxcsr: int
    place: str | int = "registers"
    masking: str | None = None
    mask: int = -1
    rounding: int = 0
    background: bytes = bytes(RECORD_SIZE)

    def field(self, position):
        operand = self.form.operands[position]
        if operand.may_be_memory and self.place in IN_MEMORY:
            return "memory"
        if "XMM0" in self.form.info.instruction_string and position == 2:
            return "zmm0"
        return (EVEX_FIELDS if self.form.is_evex else FIELDS)[operand.file][
            0 if position == self.place else position
        ]

    @property
    def effective_mxcsr(self):
        if self.place == "rounding" and self.form.info.can_use_rounding_control:
            return self.mxcsr & ~(3 << ROUNDING_SHIFT) | self.rounding << ROUNDING_SHIFT
        return self.mxcsr

    @property
    def memory_size(self):
        if self.place == "broadcast":
            return iced.MemorySizeExt.size(self.form.info.broadcast_memory_size)
        return self.form.memory_size // 2 if self.place == "tail" else self.form.memory_size

    @cached_property
    def instruction(self):
        form, made = self.form, iced.Instruction()
        made.code = form.info.code
        for position, operand in enumerate(form.operands):
            if self.field(position) == "memory":
                made.set_op_kind(position, iced.OpKind.MEMORY)
                self.address(made, operand)
            else:
                made.set_op_register(position, register(self.field(position), operand.size))
        if form.has_immediate:
            made.set_op_kind(len(form.operands), iced.OpKind.IMMEDIATE8)
            made.immediate8 = self.immediate
        if self.masking:
            made.op_mask, made.zeroing_masking = iced.Register.K5, self.masking == "zero"
        if self.place == "rounding" and form.info.can_use_rounding_control:
            made.rounding_control = self.rounding + 1
        elif self.place == "rounding":
            made.suppress_all_exceptions = True
        return made

    def address(self, made, operand):
        """Use a short displacement, since EVEX scales it by a factor that differs from form to form."""
        made.memory_base, made.memory_displ_size = iced.Register.RDI, 1
        made.memory_displacement = DISPLACEMENT + (INDEX_ORIGIN if self.form.index_size else 0)
        made.is_broadcast = self.place == "broadcast"
        if self.form.index_size:
            made.memory_index, made.memory_index_scale = register("zmm0", operand.size), INDEX_SCALE

    @cached_property
    def before(self):
        state = State(self.background)
        for position, value in enumerate(self.values):
            state.write(self.field(position), value)
        encoder = iced.Encoder(64)
        encoder.encode(self.instruction, 0)
        state.write("code", encoder.take_buffer() + RETURN)
        state.write("flags", state.number("flags") & ARITHMETIC_FLAGS | INTERRUPTS_ENABLED)
        state.write("k5", self.mask)
        state.write("mxcsr", self.mxcsr)
        state.write("signal", 0)
        state.write("memory_size", self.memory_size)
        return state


def register(field, size):
    if field.startswith("zmm"):
        field = "xyz"[size // 32] + field[1:]
    elif size < 8:
        field = ("e" if size == 4 else "") + field[1:]
    return getattr(iced.Register, field.upper())


def places(form):
    info, operands = form.info, form.operands
    if all(operand.file for operand in operands):
        yield "registers"
        if info.can_use_rounding_control or info.can_suppress_all_exceptions:
            yield "rounding"
        if not (info.requires_unique_dest_reg_num or "XMM0" in info.instruction_string):
            yield from (at for at in range(1, len(operands)) if operands[at].file == operands[0].file)
    if any(operand.may_be_memory for operand in operands):
        yield "memory"
        if info.can_broadcast:
            yield "broadcast"
        if info.can_use_op_mask_register and form.count > 1 and SUPPRESSES_FAULTS.match(form.mnemonic):
            yield "tail"


def maskings(form, place):
    if not (form.info.require_op_mask_register or place == "tail"):
        yield None
    if form.info.can_use_op_mask_register:
        yield "merge"
    if form.info.can_use_zeroing_masking and not (place in IN_MEMORY and form.operands[0].may_be_memory):
        yield "zero"


def some_values(rng, form):
    flavour = rng.choice(FLAVOURS)
    values = [some_vector(rng, form.source_element, form.reads_floats, flavour) for _ in form.operands]
    if values and rng.random() < 0.3:
        # Shift counts, selectors and accumulators are not of the type that the mnemonic names.
        values[rng.choice((0, -1))] = some_vector(rng, rng.choice((1, 2, 4, 8, 8)), False, "edges")
    return values


def some_case(rng, form, place, masking, flush):
    mxcsr = EXCEPTIONS_MASKED | rng.randrange(4) << ROUNDING_SHIFT
    if flush:
        mxcsr |= rng.choice((0, 0, DENORMALS_ARE_ZERO)) | rng.choice((0, 0, FLUSH_TO_ZERO))
    immediate = rng.randrange(rng.choice((32, 256, 256)))
    case = Case(form, some_values(rng, form), immediate, mxcsr, place, masking, rounding=rng.randrange(4))
    case.background = rng.randbytes(RECORD_SIZE)
    if masking:
        case.mask = rng.choice((0, -1, *[rng.getrandbits(64)] * 10))
    if place == "tail":
        case.mask &= (1 << form.count // 2) - 1
    elif place == "broadcast":
        case.values[-1] = case.values[-1][: case.memory_size] * (64 // case.memory_size)
    elif isinstance(place, int):
        case.values[0] = case.values[place]
    if form.index_size:
        indices = [rng.randint(-8, 6) for _ in range(64 // form.index_size)]
        case.background = join(indices, form.index_size) + case.background[64:]
    return case


def edge_count_cases(rng, form):
    """Try edge counts on random bits and on their complement, so that each surviving bit is set once."""
    for count, masking in product(EDGE_COUNTS, maskings(form, "registers")):
        if masking != "zero":
            values = [rng.randbytes(64) for _ in form.operands]
            complement = [bytes(byte ^ 0xFF for byte in value) for value in values]
            yield Case(form, values, count, EXCEPTIONS_MASKED, masking=masking)
            yield Case(form, complement, count, EXCEPTIONS_MASKED, masking=masking)


def cases_of(form, rounds, flush):
    """Yield the cases of a form, in which MXCSR may flush denormals if `flush` is set.

    A form without masks has fewer variants, so it gets more rounds.
    """
    rng = random.Random(form.name)
    rounds *= 1 if form.info.can_use_op_mask_register else 3
    for place, _ in product(places(form), range(rounds)):
        for masking in maskings(form, place):
            yield some_case(rng, form, place, masking, flush)
    if form.has_immediate and COUNTS_BY_IMMEDIATE.match(form.mnemonic):
        yield from edge_count_cases(rng, form)
