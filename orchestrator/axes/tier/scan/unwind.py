"""Read function bounds from `.eh_frame`.

We do not use pyelftools for this, because it also decodes every unwind rule, which takes seconds.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

#: The key is the low half of a DW_EH_PE encoding. Key 0 means a pointer of the machine's size.
_FORMATS = {2: "H", 3: "I", 4: "Q", 10: "h", 11: "i", 12: "q"}
_ABSOLUTE, _PC_RELATIVE = 0x00, 0x10
_UNREADABLE = (struct.error, LookupError, ValueError)


class Form(NamedTuple):
    """How a file writes its numbers."""

    #: The first character of a format for `struct`.
    order: str
    pointer_size: int

    def of(self, encoding: int) -> str:
        return self.order + _FORMATS[encoding & 0x0F or (4 if self.pointer_size == 8 else 3)]


def _pointer(data: bytes, at: int, address: int, encoding: int, form: Form) -> int:
    value: int = struct.unpack_from(form.of(encoding), data, at)[0]
    return value + {_ABSOLUTE: 0, _PC_RELATIVE: address + at}[encoding & 0xF0]


def frames_address(header: bytes, address: int, form: Form) -> int | None:
    """Return the address of `.eh_frame`, as stated by the `.eh_frame_hdr` at `address`."""
    try:
        return _pointer(header, 4, address, header[1], form)
    except _UNREADABLE:
        return None


def function_bounds(frames: bytes, address: int, form: Form) -> Iterator[tuple[int, int]]:
    """Yield the start and size of each function.

    What cannot be read is left to the search for unmarked code.
    """
    encodings: dict[int, int] = {}
    at = 0
    while at + 8 <= len(frames):
        length, back = struct.unpack_from(f"{form.order}II", frames, at)
        if not length:
            return
        with suppress(*_UNREADABLE):
            if back:
                encoding = encodings[at + 4 - back]
                field = form.of(encoding)
                (size,) = struct.unpack_from(field, frames, at + 8 + struct.calcsize(field))
                yield _pointer(frames, at + 8, address, encoding, form), size
            else:
                encodings[at] = _address_encoding(frames[at + 8 : at + 4 + length], form)
        at += 4 + length


def _address_encoding(common_entry: bytes, form: Form) -> int:
    at = common_entry.index(0, 1) + 1
    augmentation = common_entry[1 : at - 1].decode()
    if not augmentation.startswith("z"):
        return _ABSOLUTE
    # Four LEB128 numbers: two alignments, the return register and the length of what follows.
    for _ in range(4):
        while common_entry[at] & 0x80:
            at += 1
        at += 1
    for letter in augmentation:
        if letter == "R":
            return common_entry[at]
        if letter == "P":
            at += 1 + struct.calcsize(form.of(common_entry[at]))
        elif letter == "L":
            at += 1
    return _ABSOLUTE
