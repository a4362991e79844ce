"""Fetch the separate debug file of a binary from a cell's image or workspace.

The emulator keeps one only for a file that ran, and every cell must give a file's kernels the same names.
"""

from __future__ import annotations

import os
import posixpath
import shlex
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrator.axes.tier.scan.image import DAMAGE, ElfImage
from orchestrator.model import Ask
from orchestrator.support.files import remove_tree

_SYSTEM_FOLDER = "/usr/lib/debug"


class _Link(NamedTuple):
    """What a binary says of its debug file."""

    build_id: str
    name: str
    checksum: int


def fetch_debug_file(path: Path, label: str, ask: Ask, folder: Path) -> Path | None:
    """Return a copy in `folder` of the debug file of `label`, where gdb would find one."""
    link, in_workspace = _link_of(path), not label.startswith("/")
    if link is None or (in_workspace and not link.name):
        return None
    remove_tree(folder)
    copies = [f'command -p cp -L {place} "$made/{n}"' for n, place in enumerate(_places(label, link))]
    ask("\n".join(copies), {}, in_workspace=in_workspace, fetch=folder)
    return next((found for found in sorted(folder.glob("*")) if _belongs(found.read_bytes(), link)), None)


def _link_of(path: Path) -> _Link | None:
    """Return None for a file that needs no debug file, or that cannot be read."""
    try:
        image = ElfImage(path.read_bytes())
        if image.section_named(".debug_info"):
            return None
        section = image.section_named(".gnu_debuglink")
        stated = image.section_bytes(section) if section else b""
        checksum = int.from_bytes(stated[-4:], "little" if image.elf.little_endian else "big")
        return _Link(image.build_id(), os.fsdecode(stated.partition(b"\0")[0]), checksum)
    except DAMAGE:
        return None


def _places(label: str, link: _Link) -> Iterator[str]:
    """Yield the paths to try, as words of the shell. A foreign chip's files may lie in its sysroot."""
    beside = posixpath.dirname(label) or "."
    folders = [beside, f"{beside}/.debug", *[_SYSTEM_FOLDER + beside] * label.startswith("/")]
    paths = [posixpath.join(folder, link.name) for folder in folders if link.name]
    if link.build_id:
        paths.append(f"{_SYSTEM_FOLDER}/.build-id/{link.build_id[:2]}/{link.build_id[2:]}.debug")
    for path in paths:
        if path.startswith("/"):
            yield from (shlex.quote(path), f'"${{MATRIX_SYSROOT:-/.}}"{shlex.quote(path)}')
        else:
            yield shlex.quote(f"./{path}")


def _belongs(data: bytes, link: _Link) -> bool:
    """Say whether the debug file belongs to this build. That of another build would give the wrong names."""
    try:
        return (
            ElfImage(data).build_id() == link.build_id if link.build_id else zlib.crc32(data) == link.checksum
        )
    except DAMAGE:
        return False
