"""Bring files back from a sandbox. Only regular files are written, so none leads outside their folder."""

from __future__ import annotations

import posixpath
import tarfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE, Files
from orchestrator.support import globs

_MOST_LINKS_IN_A_ROW = 8


def collect(sandbox: Files, groups: Sequence[Sequence[str]], folder: Path) -> tuple[str, ...]:
    """Copy what any list of globs matches in the workspace. Returns the links that lead to no file of it."""
    matchers = [globs.matcher(group) for group in groups]
    links: list[tarfile.TarInfo] = []
    for path in _places_to_look(groups):
        members = sandbox.get(str(WORKSPACE / path))
        links += save(members, WORKSPACE, lambda name: any(matches(name) for matches in matchers), folder)
    names = {link.name.removeprefix(f"{WORKSPACE}/"): link for link in links}
    return tuple(name for name, link in names.items() if not _save_target(sandbox, link, folder / name))


def save(
    members: Iterable[Member], below: str, wanted: Callable[[str], bool], folder: Path
) -> list[tarfile.TarInfo]:
    """Write the wanted files, and return the wanted links."""
    links = []
    for info, content in members:
        path = PurePosixPath(info.name)
        if ".." in path.parts or PurePosixPath(below) not in path.parents:
            continue
        relative = path.relative_to(below)
        if info.isreg() and wanted(str(relative)):
            _write((info, content), folder / relative)
        elif (info.issym() or info.islnk()) and wanted(str(relative)):
            links.append(info)
    return links


def _places_to_look(groups: Sequence[Sequence[str]]) -> list[PurePosixPath]:
    """The fewest paths that hold all that the globs can match: a built workspace may be gigabytes."""
    paths = {
        PurePosixPath(globs.literal_prefix(g)) for group in groups for g in group if not globs.excludes(g)
    }
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def _save_target(sandbox: Files, link: tarfile.TarInfo, destination: Path) -> bool:
    """`libfoo.so` is usually a link to a link to the library."""
    for _ in range(_MOST_LINKS_IN_A_ROW):
        start = f"{sandbox.root}/" if link.islnk() else f"{sandbox.root}/{posixpath.dirname(link.name)}"
        target = posixpath.normpath(posixpath.join(start, link.linkname))
        if not target.startswith(f"{sandbox.root}/{WORKSPACE}/"):
            return False
        # Read to the end, since the engine holds the container until its stream is done.
        found = [_write_if_file(member, destination) for member in _first(sandbox, target)]
        if not found or not found[0].issym():
            return bool(found) and found[0].isreg()
        link = found[0]
    return False


def _first(sandbox: Files, target: str) -> Iterable[Member]:
    name = target.removeprefix(f"{sandbox.root}/")
    return (member for member in sandbox.get(name) if member[0].name == name)


def _write_if_file(member: Member, destination: Path) -> tarfile.TarInfo:
    if member[0].isreg():
        _write(member, destination)
    return member[0]


def _write(member: Member, destination: Path) -> None:
    info, content = member
    destination.parent.mkdir(parents=True, exist_ok=True)
    with destination.open("wb") as stream:
        stream.writelines(content)
    destination.chmod(0o755 if info.mode & 0o100 else 0o644)
