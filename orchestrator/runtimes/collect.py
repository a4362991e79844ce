"""Copy files out of a sandbox.

Only regular files are written, so that no link can point out of the results.
"""

from __future__ import annotations

import posixpath
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from orchestrator.runtimes.archive import Member
from orchestrator.runtimes.base import WORKSPACE, Files
from orchestrator.support import globs

_MOST_LINKS_IN_A_ROW = 16
#: Python's own functions for paths recurse, and fail on a tree much deeper than this.
_MOST_FOLDERS = 200


@dataclass
class Collected:
    #: The matching paths that are links which lead to no file of the workspace.
    dangling: list[str] = field(default_factory=list)
    #: The header of the real file, for each path that leads through a symbolic link.
    linked: dict[str, tarfile.TarInfo] = field(default_factory=dict)


def collect(sandbox: Files, groups: Sequence[Sequence[str]], folder: Path) -> Collected:
    """Copy into `folder` what any list of globs matches in the workspace."""
    matchers, collected = [globs.matcher(group) for group in groups], Collected()
    links: dict[str, tarfile.TarInfo] = {}
    for place, real in places_to_look(sandbox, [glob for group in groups for glob in group]).items():
        if real is None:
            collected.dangling.append(place)
        for info, content in sandbox.get(real) if real else ():
            path = posixpath.join(place, info.name[len(real or "") + 1 :]).rstrip("/")
            if ".." in path.split("/") or not any(matches(path) for matches in matchers):
                continue
            if info.issym() or info.islnk():
                links[path] = info
            elif info.isreg():
                _write((info, content), folder, path)
                if info.name != f"{WORKSPACE}/{path}":
                    collected.linked[path] = info
    for path, link in links.items():
        target = link.linkname if link.islnk() else resolve(sandbox, link.name)
        if not (saved := _save_file(sandbox, target, folder, path) if target else None):
            collected.dangling.append(path)
        elif link.issym() or link.name != f"{WORKSPACE}/{path}":
            collected.linked[path] = saved
    return collected


def save(members: Iterable[Member], below: str, folder: Path) -> None:
    """Write the regular files that lie under `below`."""
    for info, content in members:
        path = PurePosixPath(info.name)
        is_inside = ".." not in path.parts and PurePosixPath(below) in path.parents
        if is_inside and info.isreg():
            _write((info, content), folder, str(path.relative_to(below)))


def places_to_look(files: Files, patterns: Sequence[str]) -> dict[str, str | None]:
    """Return the fewest paths that hold all that the globs can match, each with the path that it leads to.

    A built workspace may be gigabytes, so we do not fetch all of it.
    """
    prefixes = sorted({globs.literal_prefix(glob) for glob in patterns if not globs.excludes(glob)})
    places: dict[str, str | None] = {}
    for prefix in prefixes:
        real = resolve(files, f"{WORKSPACE}/{prefix}")
        outer = (place for place in places if not place or prefix.startswith(f"{place}/"))
        if not any(real == f"{places[place]}/{prefix[len(place) :].lstrip('/')}" for place in outer):
            places[prefix] = real
    return places


def resolve(files: Files, name: str) -> str | None:
    """Follow every link in a path. Return None if that leads out of the workspace, or in a circle."""
    for _ in range(_MOST_LINKS_IN_A_ROW):
        name = posixpath.normpath(name)
        if name.partition("/")[0] != WORKSPACE:
            return None
        link, target = next(
            ((part, to) for part in _leading(name) if (to := files.read_link(part))), ("", "")
        )
        if not link:
            return name
        whole = posixpath.normpath(posixpath.join(f"{files.root}/{posixpath.dirname(link)}", target))
        name = whole.removeprefix(f"{files.root}/") + name[len(link) :]
    return None


def _leading(name: str) -> Iterator[str]:
    parts = name.split("/")
    return ("/".join(parts[:count]) for count in range(2, len(parts) + 1))


def _save_file(sandbox: Files, name: str, folder: Path, path: str) -> tarfile.TarInfo | None:
    saved = None
    # Read to the end, since the container engine locks the container until its stream is done.
    for info, content in sandbox.get(name):
        if info.name == name and info.isreg():
            _write((info, content), folder, path)
            saved = info
    return saved


def _write(member: Member, folder: Path, path: str) -> None:
    info, content = member
    if path.count("/") > _MOST_FOLDERS:
        raise OSError(f"cannot keep {path[:60]}..., which lies more than {_MOST_FOLDERS} folders deep")
    destination = folder / path
    destination.parent.mkdir(parents=True, exist_ok=True)
    with destination.open("wb") as stream:
        stream.writelines(content)
    destination.chmod(0o755 if info.mode & 0o100 else 0o644)
