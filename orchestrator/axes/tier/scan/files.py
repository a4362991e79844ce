"""Find the ELF images in a file: the file itself, or the members of a GNU, BSD or thin archive."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import UsageError

ELF_MAGIC = b"\x7fELF"
_ARCHIVE_MAGIC = b"!<arch>\n"
_THIN_MAGIC = b"!<thin>\n"
_MAGICS = (ELF_MAGIC, _ARCHIVE_MAGIC, _THIN_MAGIC)
_BITCODE_MAGIC = b"BC\xc0\xde"
_MEMBER_HEADER = re.compile(rb"(?P<name>.{16}).{32}(?=.{10}`\n)(?P<size>\d+) *`\n", re.DOTALL)
_SYMBOL_INDEXES = (b"/", b"/SYM64/")
_LONG_NAMES = b"//"
_WHAT_TO_GIVE = "name an ELF program, shared library, object or static archive"


@dataclass(frozen=True, slots=True)
class Member:
    #: The label reads like `libfoo.so` or `libfoo.a(gemm.o)`.
    label: str
    data: bytes


def damaged(label: str, detail: str) -> UsageError:
    return UsageError(f"{label}: cut short or damaged: {detail}", "build or copy it again")


def not_compiled_yet(label: str) -> UsageError:
    return UsageError(
        f"{label}: holds a compiler's link-time bytecode, and no machine code",
        "scan the linked program or library, or compile with -ffat-lto-objects",
    )


def is_binary(path: Path) -> bool:
    """Say whether a file starts as an ELF file or an archive does. One that cannot be read does not."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_ARCHIVE_MAGIC)).startswith(_MAGICS)
    except OSError:
        return False


def members_of(path: Path, label: str) -> Iterator[Member]:
    """Yield the ELF images of the file at `path`, which messages call `label`."""
    data = _read(path, label, _WHAT_TO_GIVE)
    if data.startswith(ELF_MAGIC):
        yield Member(label, data)
    elif data.startswith(_MAGICS):
        yield from _elf_members(path, label, data)
    else:
        raise UsageError(f"{label}: not an ELF file or a static archive", _WHAT_TO_GIVE)


def _read(path: Path, label: str, hint: str) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"{label}: not a regular file", hint)
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"{label}: cannot be read: {error.strerror}", hint) from None


def _elf_members(path: Path, label: str, data: bytes) -> Iterator[Member]:
    """Yield an archive's ELF members.

    Other members, such as a Rust library's metadata, are skipped, unless the archive holds nothing else.
    """
    seen = others = 0
    for member in _archive_members(path, label, data):
        if member.data.startswith(_BITCODE_MAGIC):
            raise not_compiled_yet(member.label)
        seen += 1
        if member.data.startswith(ELF_MAGIC):
            yield member
        else:
            others += 1
    if others and others == seen:
        raise UsageError(f"{label}: no member of this archive is an ELF object", _WHAT_TO_GIVE)


def _archive_members(path: Path, archive: str, data: bytes) -> Iterator[Member]:
    thin = data.startswith(_THIN_MAGIC)
    position, long_names, last_indexed = len(_ARCHIVE_MAGIC), b"", 0
    while position < len(data):
        if not (header := _MEMBER_HEADER.match(data, position)):
            raise damaged(archive, f"no member starts at byte {position}")
        field = header["name"].rstrip()
        elsewhere = thin and field not in (*_SYMBOL_INDEXES, _LONG_NAMES)
        size = 0 if elsewhere else int(header["size"])
        body = data[header.end() : header.end() + size]
        if len(body) < size:
            raise damaged(archive, f"the member at byte {position} runs past the end")
        position = header.end() + size + size % 2
        if field == _LONG_NAMES:
            long_names = body
        elif field in _SYMBOL_INDEXES:
            last_indexed = _last_indexed(body, 4 if field == b"/" else 8)
        else:
            name, body = _name_and_body(field, body, long_names)
            label = f"{archive}({name})"
            if elsewhere:
                hint = "a thin archive only points to its objects: keep them beside it, or build it again"
                body = _read(path.parent / name, label, hint)
            if not name.startswith("__.SYMDEF"):
                yield Member(label, body)
    if last_indexed >= len(data):
        raise damaged(archive, "its index lists a member past the end")


def _last_indexed(index: bytes, width: int) -> int:
    """Return the offset of the last member that has symbols, which shows a cut between two members."""
    end = min(width * (int.from_bytes(index[:width]) + 1), len(index))
    return max((int.from_bytes(index[at : at + width]) for at in range(width, end, width)), default=0)


def _name_and_body(field: bytes, body: bytes, long_names: bytes) -> tuple[str, bytes]:
    if bsd := re.fullmatch(rb"#1/(\d+)", field):
        field, body = body[: int(bsd[1])], body[int(bsd[1]) :]
    elif gnu := re.match(rb"/(\d+)", field):
        field = long_names[int(gnu[1]) :].partition(b"\n")[0]
    return os.fsdecode(field.partition(b"\0")[0].removesuffix(b"/")), body
