"""Seeded blocks of instructions with arbitrary registers, for programs/blocks.c to run."""

import random
import re
import struct
from collections import defaultdict
from dataclasses import dataclass, field

import iced_x86 as iced

from tests.conformance.cases import IN_MEMORY, maskings, places
from tests.conformance.inputs import pool

PAGE, CODE_SIZE, POOL_SIZE = 4096, 256, 8192
DATA = 0x2000_0000_0000
CODE = DATA + 2 * PAGE
POOLS = [(1, False), (2, False), (4, False), (8, False), (2, True), (4, True), (8, True)]
GENERALS = [number for number in range(16) if number != 4]
FIRST_REGISTER = {
    "vector": {16: iced.Register.XMM0, 32: iced.Register.YMM0, 64: iced.Register.ZMM0},
    "general": {2: iced.Register.AX, 4: iced.Register.EAX, 8: iced.Register.RAX},
    "mask": {8: iced.Register.K0},
}
RETURN, JUMP_TO_NEXT, COMPARE, DENORMAL = b"\xc3", b"\xeb\x00", b"\x39\xc0", 0x02


def pools():
    flavours = ("ordinary", "edges", "few", "tiny", "some edges", "positive")
    return b"".join((pool(*kind, flavour) * 2)[:POOL_SIZE] for kind in POOLS for flavour in flavours)


@dataclass
class Block:
    """Its memory operands share one address, whose registers no instruction writes."""

    rng: random.Random
    instructions: list = field(default_factory=list)
    forms: list = field(default_factory=list)
    index_vector: int = 0
    share_relative_to_rip: float = 0.1

    def __post_init__(self):
        rng = self.rng
        self.seed, self.jumps = rng.getrandbits(32), rng.getrandbits(32) & rng.getrandbits(32)
        self.base, self.index = rng.sample(GENERALS, 2)
        self.scale, self.displacement = rng.choice((0, 0, 1, 8)), rng.choice((0, 64, -64, 4100))
        # With few registers, operands often coincide, and instructions read what earlier ones wrote.
        self.vectors = rng.sample(range(16), rng.choice((2, 2, 16))) + rng.sample(range(16, 32), 2)
        # The C library's string functions keep to the registers that only EVEX can name.
        self.lowest_evex_register = rng.choice((0, 0, 0, 16))

    def __str__(self):
        return "; ".join(map(str, self.instructions))

    def add(self, form, place, masking):
        rng, made = self.rng, iced.Instruction()
        made.code = form.info.code
        numbers = self.register_numbers(form)
        for position, operand in enumerate(form.operands):
            if operand.may_be_memory and place in IN_MEMORY:
                made.set_op_kind(position, iced.OpKind.MEMORY)
                self.address(made, form, operand.size, numbers[position])
                made.is_broadcast = place == "broadcast"
            else:
                made.set_op_register(position, FIRST_REGISTER[operand.file][operand.size] + numbers[position])
        if form.has_immediate:
            made.set_op_kind(len(form.operands), iced.OpKind.IMMEDIATE8)
            made.immediate8 = rng.randrange(rng.choice((16, 64, 256, 256)))
        if masking:
            made.op_mask, made.zeroing_masking = iced.Register.K0 + rng.randint(1, 7), masking == "zero"
        if place == "rounding" and form.info.can_use_rounding_control:
            made.rounding_control = rng.randint(1, 4)
        elif place == "rounding":
            made.suppress_all_exceptions = True
        self.instructions.append(made)
        self.forms.append(form)
        return self

    def register_numbers(self, form):
        allowed = range(self.lowest_evex_register, 32) if form.is_evex else range(16)
        vectors = [number for number in self.vectors if number in allowed]
        if form.info.requires_unique_dest_reg_num or form.index_size:
            return self.rng.sample(range(32 if form.is_evex else 16), len(form.operands))
        choices = {
            "general": [number for number in GENERALS if number not in (self.base, self.index)],
            "mask": range(8),
        }
        return [self.rng.choice(choices.get(operand.file, vectors)) for operand in form.operands]

    def address(self, made, form, size, number):
        made.memory_base, made.memory_displ_size = iced.Register.RAX + self.base, 1
        made.memory_displacement = self.displacement % 2**64
        if form.index_size:
            self.index_vector, self.scale = number, 0
            made.memory_index, made.memory_index_scale = (
                FIRST_REGISTER["vector"][size] + number,
                self.rng.choice((1, 2, 4, 8)),
            )
        elif self.rng.random() < self.share_relative_to_rip:
            made.memory_base, made.memory_displ_size, made.memory_displacement = (
                iced.Register.RIP,
                8,
                DATA + 64,
            )
        elif self.scale:
            made.memory_index, made.memory_index_scale = iced.Register.RAX + self.index, self.scale

    def record(self, position):
        """Return the block as the program reads it, when it is the one at `position` of its input."""
        code, encoder = b"", iced.Encoder(64)
        for at, instruction in enumerate(self.instructions):
            encoder.encode(instruction, CODE + position * CODE_SIZE + len(code))
            code += encoder.take_buffer() + (JUMP_TO_NEXT if self.jumps >> at & 1 else b"")
        # Inline code is shorter where the flags are about to be overwritten.
        overwrites_flags = self.seed % 2
        code += COMPARE * overwrites_flags
        first = self.forms[0]
        kind = (first.source_element, first.reads_floats)
        # Beside a NaN, AMD's fused multiply-add reports a denormal operand and Intel's does not.
        ignored = DENORMAL * any(re.match("VFN?M", form.mnemonic) for form in self.forms)
        fields = (
            POOLS.index(kind),
            self.base,
            self.index,
            self.scale,
            self.index_vector,
            first.index_size,
            ignored,
            len(self.instructions) + overwrites_flags,
        )
        return struct.pack(f"{CODE_SIZE}sI8Bi", code + RETURN, self.seed, *fields, self.displacement)


def variants(form):
    """List each kind of operand that the form allows, with each kind of masking."""
    named = [place for place in places(form) if isinstance(place, str) and place != "tail"]
    return [(place, masking) for place in named for masking in maskings(form, place)]


def single_instructions(forms, copies):
    for form in forms:
        rng = random.Random(form.name)
        for place, masking in variants(form) * copies * (3 if form.has_immediate else 1):
            yield Block(rng).add(form, place, masking)


def every_immediate(forms):
    """Yield each immediate of each mnemonic, in a seeded one of its forms."""
    by_mnemonic = defaultdict(list)
    for form in forms:
        if form.has_immediate:
            by_mnemonic[form.mnemonic].append(form)
    for mnemonic, alike in by_mnemonic.items():
        rng = random.Random(mnemonic)
        for immediate in range(256):
            form = rng.choice(alike)
            block = Block(rng).add(form, *rng.choice(variants(form)))
            block.instructions[0].immediate8 = immediate
            yield block


def in_memory(forms, share_relative_to_rip):
    for form in forms:
        rng = random.Random(form.name)
        if choices := [variant for variant in variants(form) if variant[0] in IN_MEMORY]:
            yield Block(rng, share_relative_to_rip=share_relative_to_rip).add(form, *rng.choice(choices))


def without_base(forms, data):
    """Yield blocks with only a scaled index, as in a gather of pointers. The data page is at `data`."""
    for block in in_memory(forms, share_relative_to_rip=0):
        (made,) = block.instructions
        made.memory_base, made.memory_displ_size = iced.Register.NONE, 8
        made.memory_displacement = data + 64 - 8 * block.scale
        yield block


def sequences(groups, count):
    """Yield blocks whose every instruction is from one of the groups of forms, chosen evenly."""
    rng = random.Random(count)
    for _ in range(count):
        block = Block(rng)
        for _ in range(rng.randint(2, 16)):
            form = rng.choice(rng.choice(groups))
            block.add(form, *rng.choice(variants(form)))
        yield block
