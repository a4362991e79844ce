"""Read Go's table of functions, which a Go program keeps even when it is stripped, as test programs are."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from itertools import pairwise

from orchestrator.axes.tier.scan.image import ElfImage

_SECTIONS = (".gopclntab", ".data.rel.ro.gopclntab")
#: The table's first word since Go 1.18, and since Go 1.20. Both lay out the parts that are read here alike.
_MAGICS = (0xFFFFFFF0, 0xFFFFFFF1)


def functions(image: ElfImage) -> Iterator[tuple[int, int, str]]:
    """Yield the address, size and name of each Go function."""
    section, text = image.section_named(*_SECTIONS), image.section_named(".text")
    table = image.section_bytes(section) if section and text else b""
    if table[:4] not in (struct.pack(f"{image.order}I", magic) for magic in _MAGICS):
        return
    header = struct.unpack_from(image.order + ("8Q" if image.pointer_size == 8 else "8I"), table, 8)
    count, _, text_start, names_at, *_, entries_at = header
    # The start of the code is blank where the loader fills it in.
    base = text_start or text["sh_addr"]
    entries = struct.iter_unpack(f"{image.order}II", table[entries_at : entries_at + 8 * (count + 1)])
    for (start, details_at), (end, _) in pairwise(entries):
        name_at = names_at + struct.unpack_from(f"{image.order}i", table, entries_at + details_at + 4)[0]
        yield base + start, end - start, table[name_at : table.index(0, name_at)].decode(errors="replace")
