"""Walk through 32-bit Arm code, which mixes two encodings, and keeps constants among its instructions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.axes.tier.isa.words import WORD, Step


class _Pattern(NamedTuple):
    mask: int
    value: int

    def fits(self, instruction: int) -> bool:
        return instruction & self.mask == self.value


class _Load(NamedTuple):
    """A load of a constant that lies further on in the code."""

    pattern: _Pattern
    offset_mask: int
    scale: int
    size: int


class _Encoding(NamedTuple):
    """The patterns of one encoding. A Thumb instruction always has its first half on top."""

    vectors: tuple[_Pattern, ...]
    jumps: tuple[_Pattern, ...]
    returns: tuple[_Pattern, ...]
    loads: tuple[_Load, ...]
    #: How far ahead of an instruction the program counter reads.
    lead: int


_FUSED = (_Pattern(0x0FB00E10, 0x0EA00A00), _Pattern(0x0FB00E10, 0x0E900A00))
#: Moves between a lane and a general register.
_LANE_MOVE = _Pattern(0x0F000F10, 0x0E000B10)
_FLOAT_LOADS = (
    _Load(_Pattern(0x0FBF0F00, 0x0D9F0A00), 0xFF, 4, 4),
    _Load(_Pattern(0x0FBF0F00, 0x0D9F0B00), 0xFF, 4, 8),
)
_ARM = _Encoding(
    vectors=(_Pattern(0xFE000000, 0xF2000000), _Pattern(0xFF100000, 0xF4000000), _LANE_MOVE, *_FUSED),
    jumps=(
        _Pattern(0xFE000000, 0xEA000000),  # B and BL
        _Pattern(0xFFFFFFD0, 0xE12FFF10),  # BX and BLX
    ),
    returns=(
        _Pattern(0xFFFFFFFF, 0xE12FFF1E),  # BX LR
        _Pattern(0xFE108000, 0xE8108000),  # LDM with the program counter
        _Pattern(0xFC10F000, 0xE410F000),  # LDR to it
        _Pattern(0xFFFFFFF0, 0xE1A0F000),  # MOV to it
    ),
    loads=(_Load(_Pattern(0x0FFF0000, 0x059F0000), 0xFFF, 1, 4), *_FLOAT_LOADS),
    lead=8,
)
_THUMB = _Encoding(
    vectors=(
        _Pattern(0xEF000000, 0xEF000000),
        _Pattern(0xFF100000, 0xF9000000),
        *(_Pattern(each.mask | 0xF0000000, each.value | 0xE0000000) for each in (_LANE_MOVE, *_FUSED)),
    ),
    jumps=(
        _Pattern(0xF8000000, 0xE0000000),  # B
        _Pattern(0xF8009000, 0xF0009000),  # B.W and BL
        _Pattern(0xFF000000, 0x47000000),  # BX and BLX
    ),
    returns=(
        _Pattern(0xFFFF0000, 0x47700000),  # BX LR
        _Pattern(0xFF000000, 0xBD000000),  # POP with the program counter
        _Pattern(0xFFFF8000, 0xE8BD8000),  # POP.W with it
        _Pattern(0xFFFFF000, 0xF85DF000),  # LDR to it from the stack
    ),
    loads=(
        _Load(_Pattern(0xF8000000, 0x48000000), 0xFF0000, 4, 4),
        _Load(_Pattern(0xFFFF0000, 0xF8DF0000), 0xFFF, 1, 4),
        *(
            load._replace(pattern=_Pattern(0xFFBF0F00, load.pattern.value | 0xE0000000))
            for load in _FLOAT_LOADS
        ),
    ),
    lead=4,
)
_FIRST_LONG_THUMB = 0xE800
_THUMB_NOP = (0xBF00).to_bytes(2, "little")
#: The top bytes of most Arm instructions: those without a condition, and NEON's.
_USUAL_ARM_TOPS = frozenset([*range(0xE0, 0xEF), *range(0xF2, 0xF6)])
_SAMPLE_WORDS = 5
#: The second byte of the instruction with which most Thumb functions start.
_THUMB_PUSH = (0xB4, 0xB5)


def steps(data: bytes, start: int, end: int, is_thumb: bool | None) -> Iterator[Step]:
    """Yield the vector words and the jumps. Where the file does not say which encoding it is, guess."""
    position, constants = start + start % 2, set[int]()
    encoding = None if is_thumb is None else _THUMB if is_thumb else _ARM
    while position + 2 <= end:
        if position in constants:
            position += 2
            continue
        encoding = encoding or _guess(data, position, end)
        instruction, size = _read(data, position, encoding)
        if any(each.fits(instruction) for each in encoding.vectors):
            word = int.from_bytes(data[position : position + size], "little")
            yield Step(position, word, int(encoding is _THUMB))
        elif any(each.fits(instruction) for each in encoding.jumps + encoding.returns):
            is_last = is_thumb is None and any(each.fits(instruction) for each in encoding.returns)
            following = position + size
            while following in constants or data[following : following + 2] == _THUMB_NOP:
                following += 2
            yield Step(position, None, entry=following if is_last else None)
            if is_thumb is None:
                encoding, size = _guess(data, following, end), following - position
        else:
            constants.update(_loaded_by(instruction, position, encoding))
        position += size


def _read(data: bytes, position: int, encoding: _Encoding) -> tuple[int, int]:
    """Return an instruction and its size."""
    first = int.from_bytes(data[position : position + 2], "little")
    second = int.from_bytes(data[position + 2 : position + 4], "little")
    if encoding is _ARM:
        return second << 16 | first, WORD
    return (first << 16 | second, WORD) if first >= _FIRST_LONG_THUMB else (first << 16, 2)


def _loaded_by(instruction: int, position: int, encoding: _Encoding) -> range:
    for load in encoding.loads:
        if load.pattern.fits(instruction):
            lowest_bit = load.offset_mask & -load.offset_mask
            offset = (instruction & load.offset_mask) // lowest_bit * load.scale
            constant = (position + encoding.lead) // WORD * WORD + offset
            return range(constant, constant + load.size, 2)
    return range(0)


def _guess(data: bytes, position: int, end: int) -> _Encoding:
    """Take code for Arm if it starts with several usual Arm words, and not with Thumb's PUSH."""
    tops = data[position + WORD - 1 : min(end, position + WORD * _SAMPLE_WORDS) : WORD]
    if position % WORD or not tops or tops[0] not in _USUAL_ARM_TOPS or data[position + 1] in _THUMB_PUSH:
        return _THUMB
    usual = sum(top in _USUAL_ARM_TOPS for top in tops)
    return _ARM if usual >= len(tops) - 1 else _THUMB
